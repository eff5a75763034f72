"""Changes to collections. Each goes to the store and to the next snapshot in one transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cfgdb.engine.collection import CODEBOOK, Collection, View, check_features
from cfgdb.engine.columns import kind_of
from cfgdb.engine.table import StoredField, Table
from cfgdb.errors import Error
from cfgdb.formats.objects import to_value
from cfgdb.graph import MAX_ID_BYTES, Graph, MoleculeOptions, Value
from cfgdb.index.arrays import Counts
from cfgdb.index.snapshot import Index
from cfgdb.storage.records import Descriptor, Head
from cfgdb.storage.transaction import Transaction

_FEW_DEAD_ROWS = 256


class Writer(View):
    """A view that also writes. Readers see none of it until the catalog commits."""

    collections: dict[str, Collection]

    def __init__(self, transaction: Transaction, collections: Mapping[str, Collection]) -> None:
        super().__init__(transaction, dict(collections))

    def create(self, name: str, molecules: MoleculeOptions) -> None:
        try:
            to_value(name)
        except ValueError as cause:
            raise Error("invalid_request", f"The collection's name is unusable: {cause}") from None
        if not 0 < len(name.encode()) <= MAX_ID_BYTES:
            raise Error("invalid_request", f"A collection's name takes 1 to {MAX_ID_BYTES} bytes.")
        descriptor = Descriptor(name, self.transaction.increment("collections"), molecules)
        self._publish(Collection(descriptor, Table.of([], [])))

    def drop(self, name: str) -> None:
        self.transaction.drop(self.collections.pop(name).descriptor)

    def describe(self, descriptor: Descriptor) -> None:
        self._publish(replace(self.collections[descriptor.name], descriptor=descriptor))

    def put(self, name: str, graphs: Sequence[Graph]) -> int:
        """Store graphs with distinct ids, and count those that replaced a stored one."""
        first = self.collections[name].descriptor.next_key
        return self.put_at(name, range(first, first + len(graphs)), graphs)

    def put_at(self, name: str, keys: Sequence[int], graphs: Sequence[Graph]) -> int:
        """The same, under row keys that ascend from past every earlier one."""
        collection = self.collections[name]
        found = (self.row_of(collection, str(graph.id)) for graph in graphs)
        replaced = [row for row in found if row is not None]
        self.delete(name, replaced)
        self._admit_features(name, graphs, len(self.collections[name].table))

        collection = self.collections[name]
        descriptor, index = collection.descriptor, collection.index
        number, next_key = descriptor.number, keys[-1] + 1 if keys else descriptor.next_key
        heads = [
            self.transaction.put_graph(number, *keyed) for keyed in zip(keys, graphs, strict=True)
        ]
        if index is not None:
            known = len(index.vectors)
            index, rows = index.encoded([graph.structure for graph in graphs])
            self._put_index(number, index, known, dict(zip(keys, rows, strict=True)))
            index = index.with_graphs(rows)
        descriptor = replace(catalogued(descriptor, heads), next_key=next_key)
        self._publish(Collection(descriptor, collection.table.appended(keys, heads), index))
        return len(replaced)

    def update(self, name: str, heads: Mapping[int, Head], changed: Sequence[StoredField]) -> None:
        collection = self.collections[name]
        for row, head in heads.items():
            self.transaction.put_head(collection.descriptor.number, collection.table.key(row), head)
        descriptor = catalogued(collection.descriptor, heads.values())
        table = collection.table.updated(heads, changed)
        self._publish(Collection(descriptor, table, collection.index))

    def assign(self, name: str, values: Mapping[str, Mapping[StoredField, Value]]) -> None:
        """Set fields of stored graphs, by id."""
        collection, heads = self.collections[name], {}
        for graph_id, fields in values.items():
            row = self.row_of(collection, graph_id)
            assert row is not None
            heads[row] = collection.table.head(row)
            for field, value in fields.items():
                heads[row] = field.set(heads[row], value)
        self.update(name, heads, list({field for fields in values.values() for field in fields}))

    def delete(self, name: str, rows: Sequence[int]) -> None:
        if not rows:
            return
        collection = self.collections[name]
        number, table = collection.descriptor.number, collection.table
        for row in rows:
            self.transaction.delete_graph(number, table.key(row), str(table.head(row).id))
        table = table.without(rows)
        self.collections[name] = collection = replace(collection, table=table)
        if len(table.alive) - len(table) > max(len(table), _FEW_DEAD_ROWS):
            self.compact(collection)

    def install(self, descriptor: Descriptor, index: Index, rows: Mapping[int, Counts]) -> None:
        """Replace the index, given the entries of every stored graph by its key."""
        used = np.zeros(len(index.vectors), np.bool_)
        for entries in rows.values():
            used[entries] = True
        renumbered = (used.cumsum() - 1).astype(np.int32)
        index = Index.empty(index.codebook).with_entries(index.vectors[used], index.concepts[used])
        self.transaction.clear_index(descriptor.number)
        self.transaction.put_model(descriptor.number, CODEBOOK, index.codebook.to_bytes())
        self._put_index(descriptor.number, index, 0, {k: renumbered[e] for k, e in rows.items()})
        self._publish(Collection.open(self.transaction, descriptor))

    def drop_index(self, descriptor: Descriptor) -> None:
        """Leave the index to be fitted, with the descriptor's options, when it is next needed."""
        self.transaction.clear_index(descriptor.number)
        table = self.collections[descriptor.name].table
        self._publish(Collection(replace(descriptor, fitted_on=0, automatic_index=True), table))

    def compact(self, collection: Collection) -> None:
        """Forget deleted rows, and the embeddings that only they had."""
        descriptor, table = collection.descriptor, collection.table
        if collection.index is None:
            self._publish(Collection.open(self.transaction, descriptor))
        else:
            rows = {table.key(row): self.node_entries(collection, row) for row in table.live_rows}
            self.install(descriptor, collection.index, rows)

    def _admit_features(self, name: str, graphs: Sequence[Graph], staying: int) -> None:
        collection = self.collections[name]
        width = _feature_width(collection.descriptor.feature_width, staying, graphs)
        for graph in graphs:
            check_features(graph, width, name)
        if width != collection.descriptor.feature_width:
            # The encoder has no weights for these features.
            self.drop_index(replace(collection.descriptor, feature_width=width))

    def _put_index(self, number: int, index: Index, first: int, rows: Mapping[int, Counts]) -> None:
        self.transaction.put_entries(number, first, index.vectors[first:], index.concepts[first:])
        for key, entries in rows.items():
            self.transaction.put_index_row(number, key, entries)

    def _publish(self, collection: Collection) -> None:
        self.transaction.put_descriptor(collection.descriptor)
        self.collections[collection.name] = collection


def _feature_width(stored: int, staying: int, arriving: Iterable[Graph]) -> int:
    """The first graph with features sets their number, for as long as any graph is stored."""
    if stored and staying:
        return stored
    return next(filter(None, (graph.structure.features.shape[1] for graph in arriving)), stored)


def catalogued(descriptor: Descriptor, heads: Iterable[Head]) -> Descriptor:
    """The descriptor, with the fields and the kinds of value that the heads add to it."""
    labels = set(descriptor.label_kinds)
    properties = {name: set(kinds) for name, kinds in descriptor.property_kinds.items()}
    for head in heads:
        if head.label is not None:
            labels.add(kind_of(head.label))
        for name, value in head.properties.items():
            properties.setdefault(name, set()).add(kind_of(value))
    return replace(
        descriptor,
        label_kinds=sorted(labels),
        property_kinds={name: sorted(kinds) for name, kinds in properties.items()},
    )
