"""The heads of a collection's graphs in memory, as one commit left them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cfgdb.engine.columns import Column, Mask, objects
from cfgdb.graph import Value
from cfgdb.growing import Growing
from cfgdb.index.arrays import Positions
from cfgdb.storage.records import Head

BUILT_IN = ("id", "label", "smiles", "node_count", "edge_count")

_BUCKETS = 8


class StoredField(NamedTuple):
    name: str
    is_property: bool = False

    def of(self, head: Head) -> Value:
        if self.is_property:
            return head.properties.get(self.name)
        value: Value = getattr(head, self.name)
        return value

    def set(self, head: Head, value: Value) -> Head:
        """The head with another label, or another value of a property."""
        if not self.is_property:
            return head._replace(label=value)
        properties = head.properties | {self.name: value}
        if value is None:
            del properties[self.name]
        return head._replace(properties=properties)


@dataclass(frozen=True)
class Table:
    """Immutable. A graph keeps its row, which is also its row in the index, until it is deleted."""

    _keys: Growing
    _heads: Growing
    alive: Mask
    _columns: dict[StoredField, Column] = field(default_factory=dict)

    @classmethod
    def of(cls, keys: Sequence[int], heads: Sequence[Head]) -> Self:
        alive = np.ones(len(keys), np.bool_)
        return cls(Growing.of(np.array(keys, np.int64)), Growing.of(objects(heads)), alive)

    @cached_property
    def live_rows(self) -> Positions:
        return np.flatnonzero(self.alive)

    def __len__(self) -> int:
        return len(self.live_rows)

    def key(self, row: int) -> int:
        return int(self._keys.array[row])

    def row_of(self, key: int) -> int:
        return int(self._keys.array.searchsorted(key))

    def find(self, keys: Sequence[int]) -> Positions:
        """The row of each key, or −1 where its graph is no longer stored."""
        if not len(self.alive):
            return np.full(len(keys), -1)
        rows = self._keys.array.searchsorted(keys).clip(max=len(self.alive) - 1)
        return np.where((self._keys.array[rows] == keys) & self.alive[rows], rows, -1)

    def head(self, row: int) -> Head:
        head: Head = self._heads.array[row]
        return head

    def any_value(self, stored: StoredField) -> Value:
        """The first that a graph has, for a message to give as an example."""
        values = (stored.of(self.head(row)) for row in self.live_rows)
        return next((value for value in values if value is not None), None)

    def column(self, stored: StoredField) -> Column:
        """Built when first asked for, and carried along by appends from then on."""
        if stored not in self._columns:
            self._columns[stored] = Column.of([stored.of(head) for head in self._heads.array])
        return self._columns[stored]

    def bucket(self, key: Hashable, find: Callable[[], Mask]) -> Positions:
        """The live rows that `find` marks. The first few keys' are kept until the next write."""
        rows = self._buckets.get(key)
        if rows is None:
            rows = np.flatnonzero(find() & self.alive)
            if len(self._buckets) < _BUCKETS:
                self._buckets[key] = rows
        return rows

    @cached_property
    def _buckets(self) -> dict[Hashable, Positions]:
        return {}

    def appended(self, keys: Sequence[int], heads: Sequence[Head]) -> Self:
        return type(self)(
            self._keys.extended(np.array(keys, np.int64)),
            self._heads.extended(objects(heads)),
            np.concatenate([self.alive, np.ones(len(keys), np.bool_)]),
            {
                stored: column.followed_by(Column.of([stored.of(head) for head in heads]))
                for stored, column in self._columns.copy().items()
            },
        )

    def without(self, rows: Sequence[int]) -> Self:
        alive = self.alive.copy()
        alive[rows] = False
        return replace(self, alive=alive, _columns=self._columns.copy())

    def updated(self, heads: Mapping[int, Head], changed: Sequence[StoredField]) -> Self:
        all_heads = self._heads.array.copy()
        all_heads[list(heads)] = objects(heads.values())
        kept = {name: col for name, col in self._columns.copy().items() if name not in changed}
        return replace(self, _heads=Growing.of(all_heads), _columns=kept)
