"""The database: a statement's way from text to an answer."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from cfgdb.cfql import syntax
from cfgdb.engine.backup import backup_chunks
from cfgdb.engine.catalog import Catalog, refuse_sharded
from cfgdb.engine.check import check
from cfgdb.engine.collection import View
from cfgdb.engine.explainers import Explainers
from cfgdb.engine.frames import Output
from cfgdb.engine.indexer import Indexer, wants_fit
from cfgdb.engine.jobs import Job, Jobs
from cfgdb.engine.operators.base import Context, Models
from cfgdb.engine.parameters import Parameters, check_batches
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.planning.planner import WRITES, Planner
from cfgdb.engine.stoppable import StoppableView
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport, Sink
from cfgdb.settings import Settings, variable
from cfgdb.storage.store import Store

_TIMEOUT = variable("timeout_seconds")


class Database:
    """One folder's collections. Every method blocks, and may be called from any thread.

    Work is done inside a job: `with database.jobs.start(…) as job: database.execute(job, …)`.
    """

    def __init__(self, folder: Path, settings: Settings, address: str | None = None) -> None:
        self.settings = settings
        self._store = Store(folder, address)
        try:
            self._catalog, self._models = self._open()
        except BaseException:
            self._store.close()
            raise
        self.jobs = Jobs(settings)

    def execute(
        self,
        job: Job,
        statement: syntax.Statement,
        params: Mapping[str, Any],
        collection: str | None,
    ) -> Answer:
        check_batches(params, self.settings)
        output, context = self._run(job, statement, Parameters(params, job.control), collection)
        notes = context.notes
        if not output.rows and not notes and context.empty_because:
            notes = [context.empty_because]
        elapsed_ms = round(job.seconds * 1000, 3)
        stats = {**context.stats, "elapsed_ms": elapsed_ms, "notes": notes}
        return Answer(output.columns, output.rows, stats)

    def load(
        self, job: Job, path: Path, collection: str | None, options: ReadOptions
    ) -> LoadReport:
        from cfgdb.engine.loading import load  # The file readers import much that queries do not.

        return load(self._catalog, path, collection, options, self.settings, job.control)

    def backup(self, job: Job, write: Sink) -> None:
        with closing(backup_chunks(self._store, job.control)) as chunks:
            for chunk in chunks:
                write(chunk)

    def check(self, job: Job) -> Answer:
        """A row for each problem."""
        return check(self._catalog, job.control).answer()

    def close(self) -> None:
        """Cancel what is running, wait for it to stop, and release the folder."""
        self.jobs.close()
        self._store.close()

    def _open(self) -> tuple[Catalog, Models]:
        refuse_sharded(self._store)
        catalog, device = Catalog(self._store), self.settings.device
        return catalog, Models(Indexer(catalog, device), Explainers(catalog, device))

    def _plan(self, view: View, planner: Planner, command: syntax.Command) -> Plan:
        return planner.plan(command)

    def _run(
        self,
        job: Job,
        statement: syntax.Statement,
        parameters: Parameters,
        collection: str | None,
    ) -> tuple[Output, Context]:
        command = statement.command if isinstance(statement, syntax.Plan) else statement
        runs = not isinstance(statement, syntax.Plan) or statement.run
        writes = runs and isinstance(command, WRITES)
        refreshed = False
        while True:
            with self._catalog.write(job.control) if writes else self._catalog.read() as opened:
                view = opened if writes else StoppableView(opened, job.control)
                planner = Planner(view, parameters, collection, self.settings, job)
                plan = self._plan(opened, planner, command)
                context, needed = Context(view, self._models, job.control), plan.indexed
                if not runs:
                    return plan.show(), context
                if needed is None or not wants_fit(needed) or (refreshed and needed.index):
                    if not job.background and (queries := _queries(command, parameters)):
                        job.limit(queries * self.settings.timeout_seconds, _TIMEOUT)
                    output = plan.run(context, self.settings)
                    return (output if command is statement else plan.show(context.tally)), context
            # Fitting commits, so it happens outside the view, and the statement is planned anew.
            self._models.indexer.refresh(needed, job.control)
            refreshed = True


def _queries(command: syntax.Command, parameters: Parameters) -> int:
    """How many times the default deadline a statement gets. Work that is long by nature, or that
    writes, is no query and has none."""
    if isinstance(command, syntax.Search | syntax.Explain):
        source = command.source
        given = parameters.raw(source) if isinstance(source, syntax.Parameter) else None
        return len(given) if isinstance(given, list | tuple) else 1
    return int(isinstance(command, syntax.Select))
