"""The database: a statement's way from text to an answer."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

from cfgdb.cfql import parse, syntax
from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.explainers import Explainers
from cfgdb.engine.frames import Output
from cfgdb.engine.indexer import Indexer, wants_fit
from cfgdb.engine.operators.base import Context, Models
from cfgdb.engine.parameters import Parameters
from cfgdb.engine.planning.planner import WRITES, Planner
from cfgdb.errors import Error
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport, Progress
from cfgdb.settings import Settings
from cfgdb.storage.store import Store


class Database:
    """One folder's collections. Every method blocks, and may be called from any thread."""

    def __init__(self, folder: Path, settings: Settings, address: str | None = None) -> None:
        self._settings = settings
        self._store = Store(folder, address)
        try:
            self._catalog = Catalog(self._store)
        except BaseException:
            self._store.close()
            raise
        self._models = Models(
            Indexer(self._catalog, settings.device), Explainers(self._catalog, settings.device)
        )
        self._running: set[Control] = set()
        self._activity = threading.Condition()
        self._closed = False

    def execute(
        self,
        text: str,
        params: Mapping[str, Any] | None = None,
        collection: str | None = None,
        progress: Progress | None = None,
    ) -> Answer:
        started = perf_counter()
        with self._admitted(progress) as control:
            statement = parse(text, self._settings)
            output, context = self._run(statement, Parameters(params or {}), collection, control)
        notes = context.notes
        if not output.rows and not notes and context.empty_because:
            notes = [context.empty_because]
        elapsed_ms = round((perf_counter() - started) * 1000, 3)
        stats = {**context.stats, "elapsed_ms": elapsed_ms, "notes": notes}
        return Answer(output.columns, output.rows, stats)

    def load(
        self,
        path: Path,
        collection: str | None,
        options: ReadOptions,
        progress: Progress | None = None,
    ) -> LoadReport:
        from cfgdb.engine.loading import load  # The file readers import much that queries do not.

        with self._admitted(progress) as control:
            return load(self._catalog, path, collection, options, self._settings, control)

    def close(self) -> None:
        """Cancel what is running, wait for it to stop, and release the folder."""
        with self._activity:
            self._closed = True
            for control in self._running:
                control.cancel()
            self._activity.wait_for(lambda: not self._running)
            self._store.close()

    def _run(
        self,
        statement: syntax.Statement,
        parameters: Parameters,
        collection: str | None,
        control: Control,
    ) -> tuple[Output, Context]:
        command = statement.command if isinstance(statement, syntax.Plan) else statement
        runs = not isinstance(statement, syntax.Plan) or statement.run
        begin = self._catalog.write if runs and isinstance(command, WRITES) else self._catalog.read
        refreshed = False
        while True:
            with begin() as view:
                plan = Planner(view, parameters, collection, self._settings).plan(command)
                context, needed = Context(view, self._models, control), plan.indexed
                if not runs:
                    return plan.show(), context
                if needed is None or not wants_fit(needed) or (refreshed and needed.index):
                    output = plan.run(context)
                    return (output if command is statement else plan.show(context.tally)), context
            # Fitting commits, so it happens outside the view, and the statement is planned anew.
            self._models.indexer.refresh(needed, control)
            refreshed = True

    @contextmanager
    def _admitted(self, progress: Progress | None) -> Iterator[Control]:
        control = Control(progress)
        with self._activity:
            if self._closed:
                raise Error("closed", "The database has been closed.")
            self._running.add(control)
        try:
            yield control
        finally:
            with self._activity:
                self._running.remove(control)
                self._activity.notify_all()
