"""Commits across shards.

The coordinator's store holds each collection's descriptor and models, and the last changes to each
shard. A write has happened once that store commits: shards then apply it, at once or when they are
back, and answer nothing from an earlier state. So no shard ever has to undo anything.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.collection import Collection
from cfgdb.engine.jobs import holding
from cfgdb.errors import Error
from cfgdb.server.shards.cluster import Cluster, Version
from cfgdb.server.shards.views import ShardedView, Shards
from cfgdb.server.shards.wire import pack
from cfgdb.server.shards.writer import ShardedWriter, sized
from cfgdb.storage.store import Store
from cfgdb.storage.transaction import Transaction

OWN = 0
"""No collection has this number, so the coordinator files its own records under it."""


class Ledger(Catalog):
    def __init__(self, store: Store, cluster: Cluster) -> None:
        super().__init__(store)
        self._cluster = cluster
        with super().read() as view:
            stored = view.transaction
            steps = [stored.counter(f"step {shard}") for shard in cluster.all]
            # Whether these were applied before the last stop, only the shards know.
            last = {shard: stored.model(OWN, f"changes {shard}") or b"" for shard in cluster.all}
            collections = {name: sized(stored, each) for name, each in view.collections.items()}
        self._publish(collections, cluster.commit(steps, last))

    @contextmanager
    def read(self) -> Iterator[ShardedView]:
        yield self.latest

    @contextmanager
    def write(self, control: Control | None = None) -> Iterator[ShardedWriter]:
        control = control or Control()
        with holding(self._writing, control):
            before = self.latest.under(control)
            steps = list(before.shards.version.steps)
            with self._store.transaction(write=True) as transaction:
                writer = ShardedWriter(transaction, before.collections, before.shards)
                yield writer
                changes = {shard: pack(listed) for shard, listed in writer.changes.items()}
                # Only the last changes are kept, so a shard must have all those before.
                self._cluster.deliver(before.shards.version, changes, control)
                for shard, packed in changes.items():
                    steps[shard] += 1
                    record(transaction, shard, steps[shard], packed)
                control.check()
            version = self._cluster.commit(steps, changes)
            try:
                with suppress(Error):  # They stay owed.
                    self._cluster.deliver(version, changes, control)
            finally:
                self._publish(writer.collections, version)

    def _publish(self, collections: Mapping[str, Collection], version: Version) -> None:
        shards = Shards(self._cluster, version, Control())
        self.latest = ShardedView(self._store.snapshot(), collections, shards)


def record(transaction: Transaction, shard: int, step: int, changes: bytes) -> None:
    transaction.set_counter(f"step {shard}", step)
    transaction.put_model(OWN, f"changes {shard}", changes)
