"""The same molecules and statements on one node, and then on 1, 2 and 4 shards.

Work is CPU time and counts, which do not depend on how many cores the shards have to share.
"""

import csv
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import Any, NamedTuple

import cfgdb
from benchmarks.harness import arguments, print_row, sample
from benchmarks.shards import cluster
from benchmarks.speed.scale import _library
from cfgdb.cfql import parse
from cfgdb.control import Control
from cfgdb.engine.database import Database
from cfgdb.results import Answer
from cfgdb.server.shards.coordinator import Coordinator
from cfgdb.server.shards.layout import Layout
from cfgdb.settings import Settings

SEARCH = "SIMILAR TO $g LIMIT 10 RETURN id, distance"
GROUPS = "SELECT node_count, count(*) FROM graphs GROUP BY 1"


class Workload(NamedTuple):
    name: str
    statement: str
    requests: Sequence[dict[str, Any]]
    units: int
    """What its costs are divided by."""


def main() -> int:
    parser = arguments(__doc__)
    parser.add_argument("--shards", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--molecules", type=int, default=10**9, help="take at most this many")
    given = parser.parse_args()
    if not cluster.is_isolated():
        if obstacle := cluster.obstacle():
            sys.exit(f"Skipped. {obstacle}")
        return cluster.run_isolated([sys.executable, "-m", "benchmarks.shards", *sys.argv[1:]])
    with TemporaryDirectory() as scratch:
        _compare(given, Path(scratch))
    return 0


def _compare(given: Namespace, scratch: Path) -> None:
    from cfgdb.server.shards.on_ray import attached

    molecules, settings = sample(_library(given.data), given.molecules, given.seed), Settings()
    stored, queries = molecules[given.queries :], molecules[: given.queries]
    table, backup, workloads = scratch / "graphs.csv", scratch / "backup", _workloads(queries)
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "smiles"), *enumerate(stored)])
    with cfgdb.connect(scratch / "single") as db:
        db.load(table)
        db.query("CREATE INDEX ON graphs")
        db.backup(backup)

    print(f"{len(stored):,} molecules, and {len(queries):,} others as queries.\n")
    columns = ["server CPU ms", "CPU ms a shard", "busiest shard", "all CPU ms", "wall ms"]
    print_row("work", "shards", *columns, "candidates a shard", "solved a shard", header=True)
    with closing(Database(scratch / "single", settings)) as single:
        expected = [_measure(single, workload, []) for workload in workloads]
    sizes = []
    with cluster.running() as nodes, attached(nodes.address, settings) as transport:
        for count in given.shards:
            folder = scratch / f"{count} shards"
            started = perf_counter()
            Layout(transport, count, settings).restore(backup, folder, Control())
            seconds = perf_counter() - started
            with closing(Coordinator(folder, settings, transport=transport, count=count)) as db:
                actors = [cluster.shard_process(folder, shard) for shard in range(count)]
                for workload, rows in zip(workloads, expected, strict=True):
                    if workload is workloads[-1]:  # A refit holds two indices for a while.
                        memory = mean(map(_megabytes, actors))
                        disk = mean(f.stat().st_size for f in folder.glob("shards/*/data.mdb"))
                    if _measure(db, workload, actors) != rows and workload is not workloads[-1]:
                        sys.exit(f"{workload.name}: {count} shards do not answer as one node does.")
            sizes.append((count, f"{memory:,.0f}", f"{disk / 10**6:,.0f}", f"{seconds:.0f}"))
            shutil.rmtree(folder)
    print()
    print_row("shards", "memory MB a shard", "disk MB a shard", "restore s", header=True)
    for row in sizes:
        print_row(*row)
    print("\nEvery search, group and write gave the single node's answer.")


def _workloads(smiles: Sequence[str]) -> list[Workload]:
    graphs, count = [{"smiles": each} for each in smiles], len(smiles)
    new = [{"g": graph | {"id": f"new{number}"}} for number, graph in enumerate(graphs)]
    return [
        Workload("one search", SEARCH, [{"g": graph} for graph in graphs], count),
        Workload("a search in a batch", SEARCH, [{"g": graphs}], count),
        Workload("GROUP BY", GROUPS, [{}] * 10, 10),
        Workload("one UPSERT", "UPSERT INTO graphs $g", new, count),
        Workload("CREATE INDEX", "CREATE INDEX ON graphs", [{}], 1),
    ]


def _measure(database: Database, workload: Workload, actors: Sequence[int]) -> list[Any]:
    """Print a row, and give the answers. The first few requests are run once before, untimed."""
    run: Callable[[dict[str, Any]], Answer] = partial(_execute, database, workload.statement)
    for params in workload.requests[: min(len(workload.requests) - 1, 20)]:
        run(params)
    before, own, started = list(map(_cpu_seconds, actors)), process_time(), perf_counter()
    answers = list(map(run, workload.requests))
    wall, own = perf_counter() - started, process_time() - own
    shards = [_cpu_seconds(actor) - was for actor, was in zip(actors, before, strict=True)]

    times = own, mean(shards or [0]), max(shards, default=0), own + sum(shards), wall
    parts = workload.units * max(len(actors), 1)
    counts = (sum(a.stats.get(key, 0) for a in answers) / parts for key in ("candidates", "solved"))
    print_row(
        workload.name,
        len(actors) or "none",
        *(f"{1000 * seconds / workload.units:,.1f}" if seconds else "" for seconds in times),
        *(f"{each:,.0f}" if each else "" for each in counts),
    )
    return [answer.rows for answer in answers]


def _execute(database: Database, text: str, params: dict[str, Any]) -> Answer:
    with database.jobs.start(text, Control()) as job:
        return database.execute(job, parse(text, database.settings), params, None)


def _cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _megabytes(process: int) -> float:
    """Without the store's mapped pages, which the system can take back."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) * 1024 / 10**6


if __name__ == "__main__":
    sys.exit(main())
