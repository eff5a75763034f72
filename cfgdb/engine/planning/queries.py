"""The graphs that a statement starts from: stored ones by id, and those that it brings."""

from cfgdb.cfql import syntax
from cfgdb.engine.collection import Collection, View, check_features
from cfgdb.engine.frames import Query
from cfgdb.engine.parameters import Parameters, checked
from cfgdb.engine.planning.clauses import located
from cfgdb.errors import Error
from cfgdb.formats.objects import to_graph
from cfgdb.settings import Settings
from cfgdb.storage.records import Head


def resolve_queries(
    written: syntax.GraphSource,
    view: View,
    collection: Collection,
    parameters: Parameters,
    settings: Settings,
) -> tuple[list[Query], bool]:
    """The queries, and whether they came as a batch."""
    given, is_batch = sources(written, parameters)
    queries = []
    for position, source in enumerate(given):
        parameters.control.check()
        with located(written, f"Query {position}: " if is_batch else ""):
            queries.append(_query(source, position, written, view, collection, settings))
    return queries, is_batch


def sources(source: syntax.GraphSource, parameters: Parameters) -> tuple[list[object], bool]:
    """Graph objects and stored ids, and whether they came as a batch."""
    match source:
        case syntax.SmilesGraph():
            return [{"smiles": parameters.text(source.smiles, "SMILES")}], False
        case syntax.StoredGraph():
            return [parameters.value(source.id)], False
        case syntax.Parameter():
            given = parameters.raw(source)
            return (list(given), True) if isinstance(given, list | tuple) else ([given], False)


def _query(
    source: object,
    position: int,
    written: syntax.GraphSource,
    view: View,
    collection: Collection,
    settings: Settings,
) -> Query:
    if isinstance(source, str | int) and not isinstance(source, bool):
        graph_id = str(
            checked(source, written) if isinstance(written, syntax.Parameter) else source
        )
        row = view.row_of(collection, graph_id)
        if row is None:
            message = f"There is no graph {graph_id[:100]!r} in {collection.name!r}."
            if isinstance(written, syntax.Parameter):
                message += ' Text is taken as an id; give a molecule as {"smiles": "…"}.'
            raise Error("not_found", message)
        return Query(graph_id, collection.table.head(row), row)
    graph = to_graph(source, collection.descriptor.molecules, settings)
    if len(collection.table):
        check_features(graph, collection.descriptor.feature_width, collection.name)
    if graph.id is None:
        return Query(position, Head.of(graph), None, graph)
    return Query(graph.id, Head.of(graph), view.row_of(collection, graph.id), graph)
