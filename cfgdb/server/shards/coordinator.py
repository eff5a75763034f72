"""A `Database` whose graphs are on shards, and the making of a new one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from time import sleep
from typing import Any

from cfgdb.cfql import only_reads, syntax
from cfgdb.engine.audit import Problem
from cfgdb.engine.backup import reported
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.check import CheckReport
from cfgdb.engine.collection import View
from cfgdb.engine.database import Database
from cfgdb.engine.explainers import Explainers
from cfgdb.engine.jobs import Job
from cfgdb.engine.operators.base import Models
from cfgdb.engine.planning.plan import Plan
from cfgdb.engine.planning.planner import Planner
from cfgdb.errors import Error
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport, Sink
from cfgdb.server.shards.cluster import SnapshotLostError, Transport
from cfgdb.server.shards.fitting import ShardedIndexer
from cfgdb.server.shards.layout import Layout
from cfgdb.server.shards.ledger import Ledger
from cfgdb.server.shards.planning import ShardedPlanner
from cfgdb.server.shards.reads import index_stamp
from cfgdb.server.shards.transfer import merged_records
from cfgdb.server.shards.views import ShardedView
from cfgdb.settings import Settings
from cfgdb.storage import backup_file

_PAUSES = (0.0, 0.1, 0.5, 2.0)
"""Before each new start of a statement whose commit a restarted shard has lost."""


class Coordinator(Database):
    def __init__(
        self,
        folder: Path,
        settings: Settings,
        address: str | None = None,
        *,
        transport: Transport,
        count: int,
    ) -> None:
        """Open the folder's `count` shards, or make them if it is new."""
        self._layout = Layout(transport, count, settings)
        super().__init__(folder, settings, address)

    def execute(
        self,
        job: Job,
        statement: syntax.Statement,
        params: Mapping[str, Any],
        collection: str | None,
    ) -> Answer:
        pauses = iter(_PAUSES)
        while True:
            try:
                answer = super().execute(job, statement, params, collection)
                break
            except Error as error:
                if isinstance(error, SnapshotLostError) and (pause := next(pauses, -1)) >= 0:
                    sleep(pause)
                elif error.code == "unreachable" and not only_reads(statement):
                    advice = "Nothing was changed, and the statement can be sent again."
                    raise Error(error.code, f"{error.message} {advice}") from None
                else:
                    raise
        if not only_reads(statement):
            answer.stats["notes"] += self._delays()
        return answer

    def load(
        self, job: Job, path: Path, collection: str | None, options: ReadOptions
    ) -> LoadReport:
        try:
            report = super().load(job, path, collection, options)
        except Error as error:
            if error.code != "unreachable":
                raise
            advice = "The file may be partly loaded. Loading it again completes it."
            raise Error(error.code, f"{error.message} {advice}") from None
        return replace(report, notes=report.notes + self._delays())

    def backup(self, job: Job, write: Sink) -> None:
        records = merged_records(self._ledger.latest.under(job.control))
        for chunk in backup_file.encode(reported(records, "Backing up", None, job.control)):
            write(chunk)

    def check(self, job: Job) -> Answer:
        """Each shard's own check, and then whether they all agree with the coordinator."""
        view = self._ledger.latest.under(job.control)
        problems = list(self._disagreements(view))
        reports = self.cluster.ask("check", {shard: {} for shard in self.cluster.all}, job.control)
        for shard, (_, _, found) in reports.items():
            problems += (
                Problem(name, graph, f"Shard {shard}: {what}") for name, graph, what in found
            )
        graphs = sum(graphs for _, graphs, _ in reports.values())
        return CheckReport(len(view.collections), graphs, problems).answer()

    def close(self) -> None:
        super().close()
        self.cluster.close()

    def _open(self) -> tuple[Catalog, Models]:
        self.cluster = self._layout.open(self._store)
        try:
            self._ledger = ledger = Ledger(self._store, self.cluster)
            ledger.latest.shards.ask_all("ready", "")
        except BaseException:
            self.cluster.close()
            raise
        # The cards that CFGDB_DEVICE=cuda insists on are the shards'.
        device = "cpu" if self.settings.device == "cpu" else "auto"
        return ledger, Models(ShardedIndexer(ledger, device), Explainers(ledger, device))

    def _plan(self, view: View, planner: Planner, command: syntax.Command) -> Plan:
        assert isinstance(view, ShardedView)
        view = view.under(planner.job.control)
        return ShardedPlanner(planner, view, self._ledger, self._models.explainers).plan(command)

    def _delays(self) -> list[str]:
        return [
            f"{self.cluster.name(shard)} has yet to apply its last write. That write is committed, "
            "and the shard will apply it before it answers anything else."
            for shard in self.cluster.behind(self._ledger.latest.shards.version)
        ]

    def _disagreements(self, view: ShardedView) -> Iterator[Problem]:
        count = view.shards.count
        asked = {shard: {"number": shard, "count": count} for shard in range(count)}
        inventories = view.shards.ask("inventory", "", asked)
        for shard, held in inventories.items():
            for name in sorted(held.keys() ^ view.collections.keys()):
                yield Problem(name, None, f"Only one of shard {shard} and the coordinator has it.")
        for name, collection in sorted(view.collections.items()):
            parts = {shard: held[name] for shard, held in inventories.items() if name in held}
            if sum(part["graphs"] for part in parts.values()) != len(collection.table):
                yield Problem(name, None, "The shards do not hold the number of graphs on record.")
            for shard, part in parts.items():
                if part["index"] != index_stamp(view, collection):
                    yield Problem(name, None, f"Shard {shard} has another codebook.")
                for graph_id in part["strays"]:
                    yield Problem(name, graph_id, f"It does not belong on shard {shard}.")
