"""The ordinary plan, cut where the work moves to the shards."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from cfgdb.cfql import syntax, walk
from cfgdb.cfql.defaults import COMPUTED
from cfgdb.engine.collection import Collection
from cfgdb.engine.explainers import Explainers
from cfgdb.engine.operators.base import Operator
from cfgdb.engine.operators.explain import Queries, TrainExplainer
from cfgdb.engine.operators.pairs import ClosestPairs
from cfgdb.engine.operators.relational import Group, Project
from cfgdb.engine.operators.search import EachQuery
from cfgdb.engine.operators.writes import Delete, Update
from cfgdb.engine.planning.clauses import expanded
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.planning.planner import Planner
from cfgdb.engine.planning.queries import sources
from cfgdb.engine.planning.search import reach
from cfgdb.engine.scope import Scope
from cfgdb.errors import Error
from cfgdb.formats.values import to_graph_id
from cfgdb.server.shards.excerpts import Parts
from cfgdb.server.shards.ledger import Ledger
from cfgdb.server.shards.operators import others
from cfgdb.server.shards.operators.base import Gather
from cfgdb.server.shards.operators.pairs import ScatterPairs
from cfgdb.server.shards.operators.rows import ScatterExamples, ScatterGroups, ScatterRows
from cfgdb.server.shards.operators.search import ScatterSearch
from cfgdb.server.shards.trees import find, replaced
from cfgdb.server.shards.views import ShardedView
from cfgdb.server.shards.wire import pack_statement
from cfgdb.settings import Settings

_NEED_MORE_THAN_HEADS = COMPUTED - {"properties", "query", "distance"}

_UNCHANGED = (
    syntax.Insert
    | syntax.UpdateFrom
    | syntax.CreateCollection
    | syntax.DropCollection
    | syntax.ShowCollections
    | syntax.ShowExplainer
    | syntax.ShowJobs
    | syntax.CancelJob
)
"""These need only descriptors, or go through the writer. Any other would see no graphs."""

_NO_SOURCE = syntax.StoredGraph(syntax.Literal(None))
"""Shards are sent their queries already encoded."""


@dataclass(frozen=True)
class ShardedPlanner:
    planner: Planner
    view: ShardedView
    ledger: Ledger
    explainers: Explainers

    def plan(self, command: syntax.Command) -> Plan:
        if isinstance(command, syntax.Search | syntax.Explain):
            return self._from_queries(command)
        plan = self.planner.plan(command)
        root = plan.root
        match command:
            case syntax.Select() if isinstance(root, Project):
                return self._select(plan, root, command)
            case syntax.Pairs() | syntax.Rules() if pairs := find(root, ClosestPairs):
                outputs = command.outputs if isinstance(command, syntax.Pairs) else None
                gather = Gather(ScatterPairs(pairs, *self._scattered(command)), _parts(outputs))
                return _cut(plan, pairs, gather)
            case syntax.TrainExplainer() if isinstance(root, TrainExplainer):
                scattered, seed = self._scattered(command), root.options.seed
                examples = ScatterExamples(root.source, *scattered, root.target, seed)
                gather = Gather(examples, Parts.STRUCTURES, in_stored_order=True)
                return _cut(plan, root.source, gather)
            case syntax.Update() | syntax.Delete() if isinstance(root, Update | Delete):
                _, name, statement, _ = self._scattered(command)
                return replace(plan, root=others.ScatterChange(root, name, statement))
            case syntax.CreateIndex(collection=written) | syntax.ShowIndex(collection=written):
                return replace(plan, root=others.CountEntries(root, written.text, self.ledger))
            case syntax.ShowConcepts(collection=written):
                collection = self.planner.collection(written)
                return replace(plan, root=others.ScatterConcepts(collection, self.view.shards))
        if not isinstance(command, _UNCHANGED):
            raise command.error("invalid_query", "This statement does not run on shards.")
        return plan

    def _from_queries(self, command: syntax.Search | syntax.Explain) -> Plan:
        collection = self.planner.collection(command.collection)
        explains = isinstance(command, syntax.Explain) or command.explained
        cited = self._cited(collection) if explains else []
        if isinstance(command, syntax.Explain):
            excerpt = self.view.excerpt(
                collection.name, Parts.STRUCTURES, self._ids(command), cited
            )
            plan = replace(self.planner, view=excerpt).plan(command)
            queries = find(plan.root, Queries)
            assert queries is not None
            return _cut(plan, queries, others.GatherQueries(**vars(queries), excerpt=excerpt))

        excerpt = self.view.excerpt(collection.name, Parts.EMBEDDINGS, self._ids(command))
        # Each shard decides for itself whether its card is worth using.
        on_cpu = self.planner.settings.model_copy(update={"device": "cpu"})
        plan = replace(self.planner, view=excerpt, settings=on_cpu).plan(command)
        each = find(plan.root, EachQuery)
        assert each is not None
        assert plan.candidates is not None
        limit, _ = reach(command.limit, command.within, self.planner.parameters)
        scattered = self._scattered(replace(command, source=_NO_SOURCE, outputs=None))
        search = ScatterSearch(each, *scattered, excerpt, plan.candidates, limit)
        parts = Parts.ALL if explains else _parts(command.outputs)
        return _cut(plan, each, Gather(search, parts, cited))

    def _select(self, plan: Plan, root: Project, select: syntax.Select) -> Plan:
        # ORDER BY may count the outputs, and only the coordinator knows all that `*` stands for.
        scope = Scope(self.planner.collection(select.collection), self.planner.parameters)
        select = replace(select, outputs=tuple(expanded(select.outputs, scope)))
        scattered = self._scattered(select)
        if group := find(root, Group):
            parts = _parts(select.outputs, [by.expression for by in select.order_by])
            return _cut(plan, group, Gather(ScatterGroups(group, *scattered), parts))
        rows = ScatterRows(root.source, *scattered, len(root.outputs))
        return _cut(plan, root.source, Gather(rows, _parts(select.outputs)))

    def _scattered(self, command: Any) -> tuple[ShardedView, str, bytes, Settings]:
        planner = self.planner
        name = planner.collection(command.collection).name
        return self.view, name, pack_statement(command, planner.parameters), planner.settings

    def _ids(self, command: syntax.Search | syntax.Explain) -> Iterator[str]:
        """Those that the queries may have. What is wrong with them is for the planner to say."""
        with suppress(Error, ValueError):
            for source in sources(command.source, self.planner.parameters)[0]:
                graph_id = to_graph_id(source.get("id")) if isinstance(source, Mapping) else source
                if isinstance(graph_id, str | int):
                    yield str(graph_id)

    def _cited(self, collection: Collection) -> list[int]:
        if collection.descriptor.explainer_target is None:
            return []
        return [key for key, _ in self.explainers.of(self.view, collection).members]


def _cut(plan: Plan, old: Operator[Any], new: Operator[Any]) -> Plan:
    return replace(plan, root=replaced(plan.root, old, new))


def _parts(outputs: syntax.Outputs | None, more: Sequence[syntax.Expression] = ()) -> Parts:
    """What must be fetched of a graph to compute the outputs. The default ones have `change`."""
    if outputs is None:
        return Parts.ALL
    listed = [output.expression for output in outputs if isinstance(output, syntax.Output)]
    needs_more = any(
        isinstance(node, syntax.HasConcept)
        or (isinstance(node, syntax.Field) and node.name in _NEED_MORE_THAN_HEADS)
        for expression in (*listed, *more)
        for node in walk(expression)
    )
    return Parts.ALL if needs_more else Parts.NONE
