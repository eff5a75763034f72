"""What flows between operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from cfgdb.cfql import syntax
from cfgdb.control import Control
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.columns import Column, Mask
from cfgdb.engine.table import StoredField, Table
from cfgdb.explainer.explanation import Explanation
from cfgdb.graph import Graph, Value
from cfgdb.index.arrays import Positions, Reals, Vectors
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
    embeddings: Vectors | None = None
    """Those of its nodes, for a shard, which is sent no graph."""
    threshold: Reals | None = None
    """Its search's threshold, where searches elsewhere share it."""


class Explained(NamedTuple):
    graph: Graph
    explanation: Explanation
    cited: list[tuple[str | None, Value]]
    """The id and the outcome of each graph in the explanation's evidence."""


class StoredQueries:
    """Every row of a table as a query, which is what the first graph of a pair is."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def __getitem__(self, row: int) -> Query:
        head = self.table.head(row)
        return Query(str(head.id), head, row)


@dataclass(frozen=True)
class Frame:
    """Rows of a collection. In a search each has a query and, in time, a distance from it."""

    view: View
    control: Control
    collection: Collection
    rows: Positions
    queries: Sequence[Query] | StoredQueries = ()
    owners: Positions = field(default_factory=lambda: np.zeros(1, np.int64))
    """Each row's position in `queries`, or one position for all of them."""
    distances: Reals | None = None
    """Lower bounds after a bound operator, and Δ itself after a rerank."""
    aggregates: Mapping[syntax.Aggregate, Column] = field(default_factory=dict)
    """After grouping, a row stands for its group."""
    explained_queries: Sequence[Explained] = ()
    explained_hits: Sequence[Explained] = ()
    """One of each for each row, once the rows are final and have been explained."""
    memo: dict[str, Any] = field(default_factory=dict, init=False)
    """What several fields of these very rows share."""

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

    def without(self, row: int | None) -> Self:
        """For rows in ascending order, which have nothing else to them yet."""
        at = len(self) if row is None else int(self.rows.searchsorted(row))
        if at == len(self) or self.rows[at] != row:
            return self
        return replace(self, rows=np.concatenate([self.rows[:at], self.rows[at + 1 :]]))

    def query_column(self, stored: StoredField) -> Column:
        if isinstance(self.queries, StoredQueries):
            return self.queries.table.column(stored).take(self.owners)
        return Column.of([stored.of(self.queries[owner].head) for owner in self.owners])

    def query_graph(self, query: Query) -> Graph:
        if query.given:
            return query.given
        assert query.row is not None
        return self.view.graph(self.collection, query.row)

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
