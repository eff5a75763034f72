"""A few graphs away from their shards, as a collection that the ordinary operators can read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from typing import Any

import numpy as np

from cfgdb.engine.collection import Collection, View
from cfgdb.engine.table import StoredField, Table
from cfgdb.graph import Structure, Value
from cfgdb.index.arrays import Counts, Positions
from cfgdb.index.codebook import Codebook
from cfgdb.index.lookup import distinct
from cfgdb.index.snapshot import Index
from cfgdb.storage.records import Head, pack_structure, unpack_structure

Parcel = dict[str, Any]
"""Some graphs of one shard, as plain data."""


class Parts(IntFlag):
    """What a parcel holds besides heads."""

    NONE = 0
    STRUCTURES = 1
    EMBEDDINGS = 2
    ALL = 3


@dataclass(frozen=True)
class Spread(Table):
    """The table of a sharded collection: as long as all of it, but holding few rows or none."""

    size: int = 0
    ask_for_value: Callable[[StoredField], Value] | None = None

    def __len__(self) -> int:
        return self.size

    def any_value(self, stored: StoredField) -> Value:
        return self.ask_for_value(stored) if self.ask_for_value else None


def parcel(view: View, collection: Collection, rows: Sequence[int], parts: Parts) -> Parcel:
    table = collection.table
    packed: Parcel = {"keys": list(map(table.key, rows)), "heads": list(map(table.head, rows))}
    if Parts.STRUCTURES in parts:
        packed["structures"] = [pack_structure(view.structure(collection, row)) for row in rows]
    if Parts.EMBEDDINGS in parts and collection.index and rows:
        nodes = np.concatenate([view.node_entries(collection, row) for row in rows])
        used, entries = np.unique(nodes, return_inverse=True)
        packed["entries"] = entries.astype("<i4")
        packed["vectors"] = collection.index.vectors[used].astype("<f2")
    return packed


class Excerpt(View):
    """`view`, with one collection's rows replaced by those of the parcels, in stored order."""

    def __init__(
        self,
        view: View,
        collection: Collection,
        parcels: Iterable[Parcel],
        ask_for_value: Callable[[StoredField], Value] | None = None,
    ) -> None:
        parcels = [each for each in parcels if each["keys"]]
        keys, heads, structures = (
            [item for each in parcels for item in each.get(part, ())]
            for part in ("keys", "heads", "structures")
        )
        heads, order = list(map(Head._make, heads)), np.argsort(keys).tolist()
        table = Spread.of(sorted(keys), [heads[at] for at in order])
        self._rows = {heads[at].id: row for row, at in enumerate(order)}
        self._structures = [structures[at] for at in order] if structures else []
        index = collection.index
        if index and parcels and "vectors" in parcels[0]:
            index, nodes = _dictionary(index.codebook, parcels)
            graphs = np.split(nodes, np.cumsum([head.node_count for head in heads[:-1]], dtype=int))
            self._entries: list[Counts] = [graphs[at] for at in order]
            index = index.with_graphs(self._entries)
        table = replace(table, size=len(collection.table), ask_for_value=ask_for_value)
        self.part = Collection(collection.descriptor, table, index)
        super().__init__(view.transaction, {**view.collections, collection.name: self.part})

    def rows(self, ids: Iterable[str]) -> Positions:
        return np.fromiter(map(self._rows.__getitem__, ids), np.int64)

    def row_of(self, collection: Collection, graph_id: str) -> int | None:
        return self._rows.get(graph_id)

    def structure(self, collection: Collection, row: int) -> Structure:
        return unpack_structure(self._structures[row])

    def node_entries(self, collection: Collection, row: int) -> Counts:
        return self._entries[row]


def _dictionary(codebook: Codebook, parcels: Sequence[Parcel]) -> tuple[Index, Counts]:
    """An index of the parcels' distinct embeddings, and the entry of each of their nodes."""
    merged, vectors = distinct(np.concatenate([p["vectors"] for p in parcels], dtype=np.float32))
    own = np.split(merged, np.cumsum([len(each["vectors"]) for each in parcels]))
    nodes = [entries[each["entries"]] for entries, each in zip(own, parcels, strict=False)]
    index = Index.empty(codebook).with_entries(vectors, codebook.concepts_of(vectors))
    return index, np.concatenate(nodes)
