"""Which shards a folder has and where they are: decided once, for a new database or a restore."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from secrets import randbits

from cfgdb.control import Control
from cfgdb.engine.backup import opened_backup, reported
from cfgdb.errors import Error
from cfgdb.server.shards.cluster import Cluster, Transport
from cfgdb.server.shards.ledger import OWN, Ledger
from cfgdb.server.shards.transfer import Dealer
from cfgdb.server.shards.wire import pack, unpack
from cfgdb.settings import Settings
from cfgdb.storage.backup_file import Record
from cfgdb.storage.store import Store

MOST_SHARDS = 1024

_MOVE = "Back it up, and restore that into a new folder with --ray ADDRESS --shards {count}."


@dataclass(frozen=True)
class Layout:
    transport: Transport
    count: int
    settings: Settings

    def __post_init__(self) -> None:
        if not 1 <= self.count <= MOST_SHARDS:
            raise Error("invalid_option", f"--shards takes a number from 1 to {MOST_SHARDS:,}.")

    def open(self, store: Store) -> Cluster:
        """The store's shards. One without collections is given new ones."""
        if _is_unused(store):
            return self._found(store, (), "", Control())
        with store.transaction() as stored:
            count, database = stored.counter("shards"), stored.counter("database")
            nodes = stored.model(OWN, "nodes")
        if count != self.count or nodes is None:
            has = (
                f"has {count} shards, not {self.count}" if count else "is a single node's database"
            )
            advice = _MOVE.format(count=self.count)
            raise Error("invalid_option", f"{store.folder} {has}. {advice}")
        return self._connect(store, unpack(nodes), database)

    def restore(self, path: Path, folder: Path, control: Control) -> None:
        """The folder becomes a database only once every shard has all of its graphs."""
        with opened_backup(path, str(path)) as backup, closing(Store(folder)) as store:
            if not _is_unused(store):
                message = f"{folder} holds a database. A backup is restored only into a new folder."
                raise Error("already_exists", message)
            records = reported(backup.records(), "Restoring", None, control)
            with closing(self._found(store, records, str(path), control)) as cluster:
                Ledger(store, cluster).latest.under(control).shards.ask_all("ready", "")

    def _found(
        self, store: Store, records: Iterable[Record], source: str, control: Control
    ) -> Cluster:
        available, database = self.transport.nodes(), randbits(63)
        nodes = [available[shard % len(available)] for shard in range(self.count)]
        cluster = self._connect(store, nodes, database)
        try:
            dealer = Dealer(cluster, source, control)
            dealer.deal(records)
            with store.transaction(write=True) as transaction:
                dealer.commit(transaction)
                transaction.set_counter("shards", self.count)
                transaction.set_counter("database", database)
                transaction.put_model(OWN, "nodes", pack(nodes))
        except BaseException:
            cluster.close()
            raise
        return cluster

    def _connect(self, store: Store, nodes: Sequence[str], database: int) -> Cluster:
        identity = {
            "folder": str(store.folder.absolute()),
            "database": database,
            "count": self.count,
            "settings": self.settings.model_dump(exclude={"api_key", "read_key"}),
        }
        return Cluster(self.transport, nodes, identity)


def _is_unused(store: Store) -> bool:
    with store.transaction() as stored:
        return not (stored.counter("shards") or stored.counter("collections"))
