"""What flows between operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from cfgdb.cfql import syntax
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.columns import Column, Mask
from cfgdb.graph import Graph
from cfgdb.index.arrays import Positions, Reals
from cfgdb.results import Row
from cfgdb.storage.records import Head


@dataclass(frozen=True)
class Query:
    """A graph to search from."""

    name: str | int
    """Its id, or else its position in the batch."""
    head: Head
    row: int | None
    """The stored graph with its id, which is never its hit."""
    given: Graph | None = None
    """Present when the statement brought the graph, and did not name a stored one."""


@dataclass(frozen=True)
class Frame:
    """Rows of a collection. In a search each has a query and, in time, a distance from it."""

    view: View
    collection: Collection
    rows: Positions
    queries: Sequence[Query] = ()
    owners: Positions = field(default_factory=lambda: np.zeros(1, np.int64))
    """Each row's position in `queries`, or one position for all of them."""
    distances: Reals | None = None
    """Lower bounds after a bound operator, and Δ itself after a rerank."""
    aggregates: Mapping[syntax.Aggregate, Column] = field(default_factory=dict)
    """After grouping, a row stands for its group."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Positions) -> Self:
        return replace(
            self,
            rows=self.rows[positions],
            owners=self.owners if len(self.owners) == 1 else self.owners[positions],
            distances=None if self.distances is None else self.distances[positions],
            aggregates={key: column.take(positions) for key, column in self.aggregates.items()},
        )

    def where(self, mask: Mask) -> Self:
        return self.take(np.flatnonzero(np.broadcast_to(mask, len(self))))

    def row_queries(self) -> list[Query]:
        return [self.queries[owner] for owner in np.broadcast_to(self.owners, len(self))]


@dataclass(frozen=True)
class Output:
    columns: list[str]
    rows: list[Row]

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def single(cls, **row: object) -> Self:
        return cls(list(row), [row])
