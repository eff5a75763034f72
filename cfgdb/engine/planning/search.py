"""COUNTERFACTUAL OF and SIMILAR TO, in each of the three modes."""

from dataclasses import replace

from cfgdb.cfql import syntax, unparse, walk
from cfgdb.engine.collection import Collection, View, check_features
from cfgdb.engine.expressions import Compiler
from cfgdb.engine.fields import GRAPH_DETAILS, HIT_DETAILS
from cfgdb.engine.frames import Frame, Query
from cfgdb.engine.operators.base import Operator
from cfgdb.engine.operators.relational import Limit, Project, Scan
from cfgdb.engine.operators.search import (
    Bound,
    CdiScan,
    CsiScan,
    EachQuery,
    LabelBuckets,
    Rerank,
    Sinkhorn,
)
from cfgdb.engine.parameters import Parameters, checked
from cfgdb.engine.planning.clauses import expanded, field_output, filtered, located, projected
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.scope import TEXT, Scope, stored_field
from cfgdb.engine.table import StoredField
from cfgdb.errors import Error
from cfgdb.formats.objects import to_graph
from cfgdb.settings import Settings
from cfgdb.storage.records import Head

DEFAULT_LIMIT = 10

# The paper's funnel keeps αM graphs by CDI, and then M by CSI.
_ALPHA, _LEAST_M = 3, 10

_SIZE_WINDOW = 64
"""For each hit wanted, how many graphs an exact search looks through for its first threshold."""


def plan_search(
    search: syntax.Search,
    view: View,
    collection: Collection,
    parameters: Parameters,
    settings: Settings,
) -> Plan:
    given, is_batch = _sources(search.source, parameters)
    queries = []
    for position, source in enumerate(given):
        with located(search.source, f"Query {position}: " if is_batch else ""):
            queries.append(_query(source, position, search.source, view, collection, settings))
    scope = Scope(collection, parameters, queries)
    limit, within = reach(search.limit, search.within, parameters)

    candidates: Operator[Frame] = Scan(collection)
    if search.outcome:
        candidates = _buckets(candidates, search.outcome, search.where, scope)
    candidates = filtered(candidates, search.where, scope)
    hits = _nearest(candidates, search.mode, limit, within, settings)

    outputs = search.outputs or _default_outputs(search, is_batch)
    each = EachQuery(hits, collection, queries, within)
    notes = [
        f"The stored graph {query.name!r} has the query's id, so it cannot be a hit."
        for query in queries
        if query.given and query.row is not None and not is_batch
    ]
    return Plan(
        returned(each, outputs, scope, with_query=is_batch),
        collection,
        {"mode": search.mode, "exact": search.mode != "funnel"},
        notes,
        candidates,
    )


def reach(
    limit: syntax.Constant | None, within: syntax.Constant | None, parameters: Parameters
) -> tuple[int | None, float | None]:
    """LIMIT and WITHIN. There is a default limit only where there is no WITHIN."""
    distance = parameters.amount(within, "WITHIN") if within else None
    if limit:
        return parameters.count(limit, "LIMIT"), distance
    return (DEFAULT_LIMIT if distance is None else None), distance


def outcome_and_gap(outcome: syntax.Outcome, scope: Scope) -> tuple[StoredField, float | None]:
    stored = scope.stored(outcome.field)
    gap = scope.parameters.amount(outcome.gap, "BY") if outcome.gap else None
    if gap is not None and TEXT in (scope.kinds(stored), scope.query_kinds(stored)):
        message = f"BY needs a number, and {unparse(outcome.field)} is text."
        raise outcome.error("type_mismatch", message)
    return stored, gap


def outcome_output(field: syntax.Field) -> syntax.Field:
    """The outcome as RETURN must name it, where a result's own field would win over a property."""
    shadowed = field.name in {"distance", *GRAPH_DETAILS, *HIT_DETAILS}
    return replace(field, in_properties=True) if shadowed else field


def returned(
    hits: Operator[Frame], outputs: syntax.Outputs, scope: Scope, *, with_query: bool
) -> Project:
    listed = expanded(outputs, scope, ["query"] * with_query + ["distance"])
    return projected(hits, listed, scope, Compiler(scope, "hits"))


def _nearest(
    candidates: Operator[Frame],
    mode: syntax.Mode,
    limit: int | None,
    within: float | None,
    settings: Settings,
) -> Operator[Frame]:
    if limit == 0:
        return Limit(candidates, 0, 0)
    if mode == "scan":
        return Rerank(candidates, limit, within, prune=False)
    shortlist = max(limit or 0, _LEAST_M)
    if mode == "funnel":
        funnel = CsiScan(CdiScan(candidates, _ALPHA * shortlist), shortlist)
        return Rerank(Sinkhorn(funnel, settings.device), limit, within)
    first_hits = None
    if limit is not None:
        by_histogram = CdiScan(candidates, _ALPHA * shortlist, _SIZE_WINDOW * shortlist)
        first_hits = Rerank(CsiScan(by_histogram, shortlist), limit, within)
    return Rerank(Bound(candidates, first_hits), limit, within)


def _sources(source: syntax.GraphSource, parameters: Parameters) -> tuple[list[object], bool]:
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


def _buckets(
    source: Operator[Frame], outcome: syntax.Outcome, where: syntax.Expression | None, scope: Scope
) -> LabelBuckets:
    field, name = outcome.field, unparse(outcome.field)
    stored, gap = outcome_and_gap(outcome, scope)
    theirs, own = scope.kinds(stored), scope.query_kinds(stored)
    if theirs and not own <= theirs:
        given, held = ("a number", "text") if theirs == TEXT else ("text", "numbers")
        raise field.error(
            "type_mismatch",
            f"The query's {name} is {given}, but the stored ones are {held}, so it would differ "
            "from them all.",
        )

    mentioned = where is not None and any(
        isinstance(node, syntax.Field) and not node.of_query and stored_field(node) == stored
        for node in walk(where)
    )
    for query in scope.queries or ():
        if stored.of(query.head) is None and (gap is not None or not mentioned):
            which = "The query" if query.head.id is None else f"The query {query.name!r}"
            raise outcome.error(
                "invalid_query",
                f"{which} has no {name} to differ from. Give it one, or say which outcomes you "
                f"want{' in place of BY' * (gap is not None)}, as in WHERE {name} != "
                f"{_example(scope, field)}.",
            )
    return LabelBuckets(source, stored, gap)


def _example(scope: Scope, field: syntax.Field) -> str:
    table = scope.collection.table
    values = (stored_field(field).of(table.head(row)) for row in table.live_rows)
    return unparse(syntax.Literal(next((value for value in values if value is not None), 1)))


def _default_outputs(search: syntax.Search, is_batch: bool) -> syntax.Outputs:
    outcome = outcome_output(search.outcome.field) if search.outcome else syntax.Field("label")
    fields = [syntax.Field("id"), outcome, syntax.Field("distance"), syntax.Field("change")]
    return tuple(map(field_output, dict.fromkeys([syntax.Field("query")] * is_batch + fields)))
