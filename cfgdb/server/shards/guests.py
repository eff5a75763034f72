"""A shard's part in PAIRS: searching from graphs of any shard among its own."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cfgdb.engine.columns import Column, Mask, compare
from cfgdb.engine.frames import Frame, StoredQueries
from cfgdb.engine.operators.base import Context
from cfgdb.engine.operators.pairs import ClosestPairs
from cfgdb.engine.operators.search import far_enough
from cfgdb.graph import Value
from cfgdb.index.arrays import Positions, Probe
from cfgdb.server.shards.excerpts import Excerpt
from cfgdb.storage.records import Head


@dataclass(frozen=True, eq=False)
class GuestPairs(ClosestPairs):
    """Outcomes are in sorting order but for `last`, so that every pair comes up once in all.

    Where a guest's row stands beside the shard's own, it is written ~row, which is negative.
    """

    guests: Excerpt
    last: Value
    """The commonest outcome, which is never searched from."""

    def id_of(self, frame: Frame, row: int) -> str:
        return str((frame.collection.table.head(row) if row >= 0 else self._head(~row)).id)

    def _head(self, row: int) -> Head:
        return self.guests.part.table.head(row)

    def _partners(self, frame: Frame, context: Context) -> Iterator[tuple[int, Positions]]:
        outcomes = frame.collection.table.column(self.outcome).take(frame.rows)
        is_last = compare("=", outcomes, Column.of([self.last])).true
        by_outcome = defaultdict(list)
        for row in self.guests.part.table.live_rows.tolist():
            by_outcome[self.outcome.of(self._head(row))].append(row)
        for value, bucket in by_outcome.items():
            own = Column.of([value])
            later = is_last | _sorts_after(outcomes, own)
            others = frame.rows[later & far_enough(outcomes, own, self.gap)]
            for row in bucket:
                passing = self._passing(frame, row, others)
                context.stats["candidates"] += len(passing)
                yield ~row, passing

    def _passing(self, frame: Frame, row: int, others: Positions) -> Positions:
        guests = self.guests.part
        as_query = replace(frame, queries=StoredQueries(guests.table))
        as_hit = replace(frame, view=self.guests, collection=guests)
        for condition in self.conditions:
            own = np.full(len(others), row)
            forward = condition.evaluate(replace(as_query, rows=others, owners=own)).true
            backward = condition.evaluate(replace(as_hit, rows=own, owners=others)).true
            others = others[forward & backward]
        return others

    def _origin(self, frame: Frame, row: int) -> tuple[str, Probe]:
        return self.id_of(frame, row), self.guests.part.fitted_index.stored_probe(~row)


def _sorts_after(theirs: Column, own: Column) -> Mask:
    return compare(">", theirs, own).true | (theirs.text & ~own.text)
