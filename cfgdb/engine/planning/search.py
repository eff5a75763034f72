"""COUNTERFACTUAL OF and SIMILAR TO, in each of the three modes."""

from collections.abc import Mapping

from cfgdb.cfql import syntax, unparse, walk
from cfgdb.cfql.defaults import default_outputs
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.expressions import Compiler
from cfgdb.engine.fields import HIT_DETAILS, Detail
from cfgdb.engine.frames import Frame
from cfgdb.engine.operators.base import Operator
from cfgdb.engine.operators.gpu import GpuBatch, GpuBound, SharedFilters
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
from cfgdb.engine.parameters import Parameters
from cfgdb.engine.planning.clauses import expanded, filtered, projected
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.planning.queries import resolve_queries
from cfgdb.engine.scope import TEXT, Scope, stored_field
from cfgdb.engine.table import StoredField
from cfgdb.index.device import gpu_for_search
from cfgdb.settings import Settings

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
    details: Mapping[str, Detail] = HIT_DETAILS,
) -> Plan:
    queries, is_batch = resolve_queries(search.source, view, collection, parameters, settings)
    scope = Scope(collection, parameters, queries, details)
    each, candidates = search_operators(search, scope, settings)
    outputs = search.outputs or default_outputs(search, is_batch)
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


def search_operators(
    search: syntax.Search, scope: Scope, settings: Settings
) -> tuple[EachQuery, Operator[Frame]]:
    """What finds the hits of the scope's queries, and the part of it that gives the candidates."""
    collection, queries = scope.collection, scope.queries or ()
    limit, within = reach(search.limit, search.within, scope.parameters)

    if not (search.outcome or search.where or search.mode == "funnel") and within is None:
        # Nothing can rule a hit out, so the answer's size is known before any is solved.
        least = len(queries) * min(limit or 0, len(collection.table) - 1)
        settings.enforce("max_result_rows", least, "or more rows in the answer")

    candidates: Operator[Frame] = Scan(collection)
    if search.outcome:
        candidates = _buckets(candidates, search.outcome, search.where, scope)
    candidates = filtered(candidates, search.where, scope)

    each: EachQuery
    bounded = search.mode == "exact" and limit != 0
    if bounded and (gpu := gpu_for_search(settings.device, len(queries), len(collection.table))):
        candidates = SharedFilters(candidates, _query_fields(search))
        bound = GpuBound(candidates, collection, limit, within, gpu)
        each = GpuBatch(Rerank(bound, limit, within), collection, queries, within, bound.prepare)
    else:
        hits = _nearest(candidates, search.mode, limit, within, settings)
        each = EachQuery(hits, collection, queries, within)
    return each, candidates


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


def _query_fields(search: syntax.Search) -> list[StoredField]:
    """All that the choice of candidates reads of a query."""
    read = [search.outcome.field] if search.outcome else []
    if search.where:
        read += (
            node for node in walk(search.where) if isinstance(node, syntax.Field) and node.of_query
        )
    return list(dict.fromkeys(map(stored_field, read)))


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
    value = scope.collection.table.any_value(stored_field(field))
    return unparse(syntax.Literal(1 if value is None else value))
