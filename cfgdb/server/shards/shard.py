"""One shard: an ordinary store and its catalog, behind one method from bytes to bytes."""

import threading
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import numpy as np

from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.check import check
from cfgdb.engine.collection import View
from cfgdb.engine.explainers import Explainers
from cfgdb.engine.indexer import Indexer
from cfgdb.engine.operators.base import Context, Models
from cfgdb.engine.stoppable import StoppableView
from cfgdb.errors import Error, as_error
from cfgdb.index.arrays import Reals
from cfgdb.server.shards.changes import Changes, Staged
from cfgdb.server.shards.reads import Memo, Reads
from cfgdb.server.shards.wire import pack, unpack
from cfgdb.settings import Settings
from cfgdb.storage.backup_file import Record
from cfgdb.storage.environment import reporting
from cfgdb.storage.folder import DATA
from cfgdb.storage.store import Store

_SUCCESSION_SECONDS = 10
"""How long a shard waits for the process before it to let go of the folder."""


@dataclass
class _Running:
    control: Control = field(default_factory=Control)
    thresholds: Reals | None = None


class Shard:
    """`step`, in its store, counts the changes that it has applied. It is 0 during a restore."""

    def __init__(self, identity: bytes) -> None:
        given = unpack(identity)
        self._folder = Path(given["folder"], "shards", str(given["number"]))
        self._marks = {"database": given["database"], "shards": given["count"]}
        self._marks["shard"] = given["number"]
        self._settings = Settings(**given["settings"])
        self._store: Store | None = None
        self._catalog: Catalog | None = None
        self._views: dict[int, View] = {}
        self._staged, self._memo = Staged(), Memo()
        self._running: dict[str, _Running] = {}
        self._cancelled = deque[str](maxlen=1024)  # A cancel may overtake its request.
        self._changing = threading.RLock()

    def serve(self, request: bytes) -> bytes:
        """Any number of threads may call this at once."""
        call, task, arguments = unpack(request)
        reply = {}
        if task == "cancel":
            self._cancelled.append(call)
            (running := self._running.get(call, _Running())).control.cancel()
        elif task == "poll":
            running = self._running.get(call, _Running())
            if running.thresholds is not None:
                # A search may lower one meanwhile and be overwritten, which only prunes less.
                np.minimum(running.thresholds, arguments["thresholds"], out=running.thresholds)
        else:
            running = self._running[call] = _Running(thresholds=arguments.get("thresholds"))
            if call in self._cancelled:
                running.control.cancel()
            try:
                reply["answer"] = self._run(task, arguments, running.control)
            except Exception as fault:
                reply["error"] = as_error(fault).args
            finally:
                self._running.pop(call, None)
        return pack(reply | {"reached": running.control.reached, "thresholds": running.thresholds})

    def close(self) -> None:
        with self._changing:
            if self._store:
                self._store.close()
            self._store, self._catalog, self._views = None, None, {}

    def _run(self, task: str, arguments: dict[str, Any], control: Control) -> Any:
        match task:
            case "apply":
                return self._apply(**arguments)
            case "found":
                return self._found()
            case "fill":
                return self._fill(**arguments)
            case "check":
                return tuple(check(self._opened(), control))
        catalog, view = self._opened(), self._view(arguments.pop("step"))
        context = self._context(catalog, StoppableView(view, control), control)
        reads = Reads(context, arguments.pop("name"), self._settings, self._staged, self._memo)
        with reporting(self._folder, writing=False):
            return getattr(reads, task)(**arguments)

    def _context(self, catalog: Catalog, view: View, control: Control) -> Context:
        device = self._settings.device
        return Context(view, Models(Indexer(catalog, device), Explainers(catalog, device)), control)

    def _view(self, step: int) -> View:
        views = self._views
        if step > max(views):
            raise self._outdated()
        if step not in views:
            raise Error("unreachable", "It restarted, and lost the commit that was being read.")
        return views[step]

    def _apply(self, step: int, changes: bytes, keep: list[int]) -> None:
        """Exactly once, however often it is sent: the step commits with the changes."""
        with self._changing:
            catalog, reached = self._opened(), max(self._views)
            if step > reached + 1:
                raise self._outdated()
            if step == reached + 1:
                with catalog.write() as writer:
                    changing = Changes(self._context(catalog, writer, Control()), self._staged)
                    for kind, arguments in unpack(changes):
                        getattr(changing, kind)(**arguments)
                    writer.transaction.set_counter("step", step)
                self._pin(catalog, keep)

    def _pin(self, catalog: Catalog, keep: list[int]) -> None:
        assert self._store is not None
        with catalog.read() as latest:
            view = View(self._store.snapshot(), latest.collections)
        kept = {step: held for step, held in self._views.items() if step in keep}
        self._views = kept | {view.transaction.counter("step"): view}

    def _opened(self) -> Catalog:
        if self._catalog is None:
            with self._changing:
                if self._catalog is None:
                    catalog = Catalog(self._own_store())
                    self._pin(catalog, [])
                    self._catalog = catalog
        return self._catalog

    def _own_store(self) -> Store:
        if not (self._folder / DATA).exists():
            message = f"Its store is missing from {self._folder}. Put it back, or restore a backup."
            raise Error("storage_error", message)
        store = self._any_store()
        with store.transaction() as transaction:
            if any(transaction.counter(name) != mark for name, mark in self._marks.items()):
                raise Error("incompatible_store", f"{self._folder} holds another shard's store.")
        return store

    def _any_store(self) -> Store:
        deadline = monotonic() + _SUCCESSION_SECONDS
        while self._store is None:
            try:
                self._store = Store(self._folder)
            except Error as refusal:
                if refusal.code != "locked" or monotonic() > deadline:
                    raise
                sleep(0.1)
        return self._store

    def _found(self) -> None:
        """Start an empty store. Only what an unfinished restore has left is ever replaced."""
        with self._changing:
            with self._any_store().transaction() as transaction:
                used = transaction.counter("commit")
            if used:
                raise Error(
                    "incompatible_store",
                    f"{self._folder} holds another database's graphs. Move it, or choose another "
                    "folder.",
                )
            self.close()
            (self._folder / DATA).unlink()
            with self._any_store().transaction(write=True) as transaction:
                for name, mark in self._marks.items():
                    transaction.set_counter(name, mark)

    def _fill(self, records: list[list[Any]]) -> None:
        with self._changing, self._own_store().transaction(write=True) as transaction:
            for record in records:
                transaction.put_record(Record(*record))

    def _outdated(self) -> Error:
        return Error(
            "storage_error",
            f"The store in {self._folder} is an old copy, which lacks acknowledged writes. "
            "Put the current one back, or restore a backup.",
        )
