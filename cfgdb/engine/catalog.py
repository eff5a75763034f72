"""Snapshot isolation: any number of readers that never wait, and one writer at a time."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cfgdb.engine.collection import Collection, View
from cfgdb.engine.writer import Writer
from cfgdb.storage.store import Store


class Catalog:
    """Pairs each LMDB commit with the collections in memory that mirror it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writing = threading.Lock()
        with store.transaction() as transaction:
            collections = {
                descriptor.name: Collection.open(transaction, descriptor)
                for descriptor in transaction.descriptors()
            }
            self._snapshots: dict[int, Mapping[str, Collection]] = {
                transaction.counter("commit"): collections
            }

    @contextmanager
    def read(self) -> Iterator[View]:
        while True:
            with self._store.transaction() as transaction:
                # Absent only if a commit has overtaken the transaction since it began.
                collections = self._snapshots.get(transaction.counter("commit"))
                if collections is not None:
                    yield View(transaction, collections)
                    return

    @contextmanager
    def write(self) -> Iterator[Writer]:
        """All of the writer's changes commit on leaving, or none of them on an exception."""
        with self._writing:
            with self._store.transaction(write=True) as transaction:
                commit = transaction.increment("commit")
                before = self._snapshots[commit - 1]
                writer = Writer(transaction, before)
                yield writer
                # While the commit is in flight a reader may see either side of it.
                self._snapshots = {commit - 1: before, commit: writer.collections}
            self._snapshots = {commit: writer.collections}
