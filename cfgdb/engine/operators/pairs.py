"""The closest pairs with different outcomes: a join of a collection with itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cfgdb.cfql import unparse
from cfgdb.engine.columns import Column
from cfgdb.engine.cores import in_parallel
from cfgdb.engine.expressions import Compiled
from cfgdb.engine.frames import Frame, StoredQueries
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.engine.operators.search import far_enough
from cfgdb.engine.table import StoredField
from cfgdb.index import bounds, distance
from cfgdb.index.arrays import Positions, Probe
from cfgdb.index.options import Penalties
from cfgdb.index.rerank import rerank
from cfgdb.settings import Settings


class _Pair(NamedTuple):
    """In the order of an answer."""

    distance: float
    query_id: str
    hit_id: str
    query: int
    hit: int


@dataclass(frozen=True, eq=False)
class ClosestPairs(Operator[Frame]):
    """Searches from each graph among those of later outcomes, under one falling threshold.

    Outcomes are ordered from rare to common, so the commonest is never searched from. Only the
    pairs within the threshold are ever held.
    """

    source: Operator[Frame]
    outcome: StoredField
    gap: float | None
    conditions: Sequence[Compiled]
    """Each graph must pass these with the other as its `query`."""
    limit: int | None
    within: float | None
    settings: Settings

    def describe(self) -> str:
        parts = [
            "all" if self.limit is None else f"nearest {self.limit:,}",
            "" if self.within is None else f" within {self.within:g}",
            f" whose {self.outcome.name} differs",
            "" if self.gap is None else f" by at least {self.gap:g}",
            *(f", {unparse(condition.source)}" for condition in self.conditions),
        ]
        return "".join(parts)

    def why_empty(self, context: Context) -> str:
        if self.limit == 0:
            return "LIMIT is 0."
        if context.stats["candidates"]:
            return f"No pair with different outcomes is within {self.within:g}."
        by = f" by at least {self.gap:g}" if self.gap else ""
        return f"No two graphs that pass WHERE differ in {self.outcome.name}{by}."

    def run(self, context: Context) -> Frame:
        frame = context.pull(self.source)
        frame = replace(frame, queries=StoredQueries(frame.collection.table))
        context.stats |= {"candidates": 0, "solved": 0}
        pairs: list[_Pair] = []
        threshold = np.inf if self.within is None else float(self.within)

        def search(partners: tuple[int, Positions]) -> tuple[list[_Pair], int]:
            return self._near(frame, *partners, threshold)

        searches = self._partners(frame, context) if self.limit != 0 else ()
        for found, solved in in_parallel(search, searches, frame.collection):
            context.stats["solved"] += solved
            if found:
                pairs += found
                if self.limit is not None and len(pairs) >= self.limit:
                    pairs = sorted(pairs)[: self.limit]
                    threshold = pairs[-1].distance
                self.settings.enforce("max_pairs", len(pairs), "pairs or more")
        pairs.sort()
        return replace(
            frame,
            rows=np.array([pair.hit for pair in pairs], np.int64),
            owners=np.array([pair.query for pair in pairs], np.int64),
            distances=np.array([pair.distance for pair in pairs]),
        )

    def _partners(self, frame: Frame, context: Context) -> Iterator[tuple[int, Positions]]:
        """Each graph with those that it may pair with, so that every pair comes up once."""
        outcomes: Column = frame.collection.table.column(self.outcome)
        by_outcome = defaultdict(list)
        for row in frame.rows[outcomes.known[frame.rows]].tolist():
            by_outcome[outcomes.values[row]].append(row)
        buckets = sorted(by_outcome.values(), key=len)
        later, done = np.zeros(len(outcomes.known), np.bool_), 0
        for bucket in buckets:
            later[bucket] = True
        total = sum(map(len, buckets[:-1]))
        for bucket in buckets[:-1]:
            later[bucket] = False
            own = outcomes.take(np.array(bucket[:1]))
            others = np.flatnonzero(later & far_enough(outcomes, own, self.gap))
            for row in bucket:
                context.control.report("Pairing", done := done + 1, total)
                passing = self._passing(frame, row, others)
                context.stats["candidates"] += len(passing)
                yield row, passing

    def _passing(self, frame: Frame, row: int, others: Positions) -> Positions:
        for condition in self.conditions:
            own = np.full(len(others), row)
            forward = condition.evaluate(replace(frame, rows=others, owners=own)).true
            backward = condition.evaluate(replace(frame, rows=own, owners=others)).true
            others = others[forward & backward]
        return others

    def _origin(self, frame: Frame, row: int) -> tuple[str, Probe]:
        """The id and the probe of a graph that is searched from."""
        collection = frame.collection
        return str(collection.table.head(row).id), collection.fitted_index.stored_probe(row)

    def _near(
        self, frame: Frame, row: int, others: Positions, threshold: float
    ) -> tuple[list[_Pair], int]:
        """The pairs within the threshold, and how many were solved.

        Each is in its shorter direction, or else in order of id.
        """
        index, head = frame.collection.fitted_index, frame.collection.table.head
        (ours, probe), forward = self._origin(frame, row), frame.collection.index_penalties
        # Δ from the other graph is Δ to it, with the prices of deleting and inserting exchanged.
        backward = tuple(Penalties(p.substitute, p.insert, p.delete) for p in forward)
        directions, solved = defaultdict(list), 0
        for node, factor in dict.fromkeys([forward, backward]):
            ceiling = distance.with_slack(threshold)
            rows, lower = bounds.survivors(
                index, probe, node, factor, others, ceiling, frame.control
            )
            rows, found, count = rerank(
                index,
                probe,
                node,
                factor,
                rows,
                lower,
                self.limit,
                np.array([threshold]),
                frame.control,
            )
            solved += count
            near = found <= threshold
            for other, value in zip(rows[near].tolist(), found[near].tolist(), strict=True):
                theirs = str(head(other).id)
                if (node, factor) == forward:
                    directions[other].append(_Pair(value, ours, theirs, row, other))
                if (node, factor) == backward:
                    directions[other].append(_Pair(value, theirs, ours, other, row))
        return [min(both) for both in directions.values()], solved
