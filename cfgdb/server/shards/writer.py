"""The coordinator's writer. It checks a write, and turns it into each shard's `Changes`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from cfgdb.engine.collection import CODEBOOK, Collection
from cfgdb.engine.table import StoredField
from cfgdb.engine.writer import Writer, catalogued
from cfgdb.graph import Graph, MoleculeOptions, Value
from cfgdb.index.arrays import Counts
from cfgdb.index.snapshot import Index
from cfgdb.server.shards.changes import INDEX_FIELDS
from cfgdb.server.shards.excerpts import Spread
from cfgdb.server.shards.placement import by_shard, shard_of
from cfgdb.server.shards.views import ShardedView, Shards
from cfgdb.storage.records import Descriptor, Head, pack_structure
from cfgdb.storage.transaction import Transaction


class ShardedWriter(ShardedView, Writer):
    """Shards are only read from here, as the last commit left them."""

    def __init__(
        self, transaction: Transaction, collections: Mapping[str, Collection], shards: Shards
    ) -> None:
        super().__init__(transaction, collections, shards)
        self.changes = defaultdict[int, list[tuple[str, dict[str, Any]]]](list)

    def create(self, name: str, molecules: MoleculeOptions) -> None:
        super().create(name, molecules)
        self._tell_all("create", name=name, molecules=asdict(molecules))

    def drop(self, name: str) -> None:
        super().drop(name)
        self._tell_all("drop", name=name)

    def put(self, name: str, graphs: Sequence[Graph]) -> int:
        collection = self.collections[name]
        replaced = len(self.stored_ids(collection, (str(graph.id) for graph in graphs)))
        self._admit_features(name, graphs, len(collection.table) - replaced)
        descriptor, heads = self.collections[name].descriptor, list(map(Head.of, graphs))
        placed = defaultdict(list)
        for key, (head, graph) in enumerate(zip(heads, graphs, strict=True), descriptor.next_key):
            record = key, head, pack_structure(graph.structure)
            placed[shard_of(str(graph.id), self.shards.count)].append(record)
        for shard, records in placed.items():
            self.tell(shard, "put", name=name, graphs=records)
        next_key = descriptor.next_key + len(graphs)
        self.describe(replace(catalogued(descriptor, heads), next_key=next_key))
        self.resize(name, len(graphs) - replaced)
        return replaced

    def assign(self, name: str, values: Mapping[str, Mapping[StoredField, Value]]) -> None:
        for shard, ids in by_shard(values, self.shards.count).items():
            own = {graph_id: list(values[graph_id].items()) for graph_id in ids}
            self.tell(shard, "assign", name=name, values=own)
        self.catalogue(name, (pair for fields in values.values() for pair in fields.items()))

    def install(self, descriptor: Descriptor, index: Index, rows: Mapping[int, Counts]) -> None:
        super().install(descriptor, index, rows)
        self._tell_index(descriptor.name, self.transaction.model(descriptor.number, CODEBOOK))

    def drop_index(self, descriptor: Descriptor) -> None:
        super().drop_index(descriptor)
        self._tell_index(descriptor.name, None)

    def catalogue(self, name: str, values: Iterable[tuple[StoredField, Value]]) -> None:
        """List the fields and the kinds of values that are being set."""
        blank = Head(None, None, {}, None, 0, 0)
        heads = (field.set(blank, value) for field, value in values)
        self.describe(catalogued(self.collections[name].descriptor, heads))

    def resize(self, name: str, added: int) -> None:
        collection = self.collections[name]
        set_size(self.transaction, collection.descriptor, len(collection.table) + added)
        self._publish(collection)

    def tell(self, shard: int, kind: str, **arguments: Any) -> None:
        """For a shard that has answered during this write, and so is likely to take the change."""
        self.changes[shard].append((kind, arguments))

    def _tell_all(self, kind: str, **arguments: Any) -> None:
        self.shards.ask_all("ready", "")
        for shard in self.shards.cluster.all:
            self.tell(shard, kind, **arguments)

    def _tell_index(self, name: str, codebook: bytes | None) -> None:
        descriptor = self.collections[name].descriptor
        fields = {field: getattr(descriptor, field) for field in INDEX_FIELDS}
        self._tell_all("index", name=name, fields=fields, codebook=codebook)

    def _publish(self, collection: Collection) -> None:
        super()._publish(sized(self.transaction, collection))


def sized(transaction: Transaction, collection: Collection) -> Collection:
    size = transaction.counter(f"graphs {collection.descriptor.number}")
    return replace(collection, table=replace(Spread.of([], []), size=size))


def set_size(transaction: Transaction, descriptor: Descriptor, size: int) -> None:
    transaction.set_counter(f"graphs {descriptor.number}", size)
