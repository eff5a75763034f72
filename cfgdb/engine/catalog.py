"""Snapshot isolation: any number of readers that never wait, and one writer at a time."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cfgdb.control import Control
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.jobs import holding
from cfgdb.engine.writer import Writer
from cfgdb.errors import Error
from cfgdb.storage.environment import NoRoomError
from cfgdb.storage.inspection import UNREADABLE, Inspection
from cfgdb.storage.store import Store


class Catalog:
    """Pairs each LMDB commit with the collections in memory that mirror it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._writing = threading.Lock()
        self._out_of_room = False
        try:
            with store.transaction() as transaction:
                self._snapshots: dict[int, Mapping[str, Collection]] = {
                    transaction.counter("commit"): dict(_opened(Inspection.of(transaction)))
                }
        except UNREADABLE as failure:
            raise Error(
                "storage_error",
                f"The database in {store.folder} has damaged records, which `cfgdb check` lists. "
                "Restore it from a backup.",
            ) from failure

    @property
    def is_ready_to_write(self) -> bool:
        """Whether a write is likely to neither wait nor fail. For work that can be put off."""
        return not (self._writing.locked() or self._out_of_room)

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
    def write(self, control: Control | None = None) -> Iterator[Writer]:
        """All of the writer's changes commit on leaving, or none of them on an exception.

        `control` can stop the write until the last moment at which it can be undone.
        """
        with holding(self._writing, control or Control()):
            try:
                with self._store.transaction(write=True) as transaction:
                    commit = transaction.increment("commit")
                    before = self._snapshots[commit - 1]
                    writer = Writer(transaction, before)
                    yield writer
                    if control:
                        control.check()
                    # While the commit is in flight a reader may see either side of it.
                    self._snapshots = {commit - 1: before, commit: writer.collections}
            except NoRoomError:
                self._out_of_room = True
                raise
            self._snapshots, self._out_of_room = {commit: writer.collections}, False


def refuse_sharded(store: Store) -> None:
    """Opened on its own, a coordinator's or a shard's store would give partial answers."""
    with store.transaction() as transaction:
        if count := transaction.counter("shards"):
            raise Error(
                "incompatible_store",
                f"{store.folder} is part of a sharded database. Serve that with --ray ADDRESS "
                f"--shards {count}, and connect by URL.",
            )


def _opened(stored: Inspection) -> Iterator[tuple[str, Collection]]:
    for descriptor in stored.descriptors():
        if not stored.index_is_in_range(descriptor.number):  # Kernels check no bounds.
            raise IndexError("An index row points outside the dictionary.")
        yield descriptor.name, Collection.open(stored, descriptor)
