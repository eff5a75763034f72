"""Many clients search and write through one server for minutes, with a refit in the middle.

Clients write and delete copies of the queries' nearest neighbours, so that writes change the
answers, and yet each hit's distance is known: a copy is as far away as its original. Every answer
is judged by `USING scan` of the same index version, run while no client is at work.
"""

import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from random import Random
from time import perf_counter, sleep
from typing import Any, NamedTuple

import numpy as np
import psutil

import cfgdb
from benchmarks.crashes import serving
from benchmarks.harness import DATA_SETS, arguments, print_row, sample
from cfgdb.results import Row

LIMIT = 10
MOST_COPIES = 20
"""Of one client, so that the data does not grow."""

WRITE_SHARE = 0.2
TOLERANCE = 1e-3
GROWTH = 1.05
"""The most that memory may rise over the run's last third."""


class Hit(NamedTuple):
    id: str
    original: str | None
    distance: float


class Answer(NamedTuple):
    version: int
    query: str
    hits: tuple[Hit, ...]


class Reference:
    """By scan: each query's nearest originals, and its distance to all that may be copied."""

    def __init__(self, db: cfgdb.Client, queries: list[str], copied: list[str] | None) -> None:
        def scan(condition: str, limit: int) -> cfgdb.Result:
            text = f"COUNTERFACTUAL OF $queries WHERE {condition} USING scan LIMIT {limit}"
            params = {"queries": queries, "copied": copied}
            return db.query(f"{text} RETURN query, id, distance", params)

        nearest = scan("id NOT LIKE 'copy%'", LIMIT)
        self.version = nearest.stats["index_version"]
        self.copied = copied = copied or sorted({row["id"] for row in nearest})
        self._nearest = defaultdict(list)
        for row in nearest:
            self._nearest[row["query"]].append(row["distance"])
        rows = [*nearest, *scan("id IN $copied", len(copied))]
        self._distances = {(row["query"], row["id"]): row["distance"] for row in rows}

    def accepts(self, answer: Answer) -> bool:
        hits, nearest = answer.hits, self._nearest[answer.query]
        found = [hit.distance for hit in hits]
        true = [self._distances.get((answer.query, hit.original or hit.id), np.inf) for hit in hits]
        originals = [hit.distance for hit in hits if hit.original is None]
        return (
            len({hit.id for hit in hits}) == LIMIT
            and found == sorted(found)
            and np.allclose(found, true, 0, TOLERANCE)
            and np.allclose(originals, nearest[: len(originals)], 0, TOLERANCE)
            and all(left >= found[-1] - TOLERANCE for left in nearest[len(originals) :])
        )


class Client:
    """Sends one statement after another, and reads back each of its writes."""

    def __init__(self, name: str, seed: int, queries: Sequence[Row], pool: Sequence[Row]) -> None:
        self._name, self._queries, self._pool = name, queries, pool
        self._random, self._serials = Random(f"{seed} {name}"), count()
        self._copies: dict[str, Row] = {}
        self.seconds: defaultdict[str, list[float]] = defaultdict(list)
        self.answers: Counter[Answer] = Counter()
        self.faults: list[str] = []

    def work(self, url: str, until: float) -> None:
        with cfgdb.connect(url) as self._db:
            while perf_counter() < until:
                try:
                    self._write() if self._random.random() < WRITE_SHARE else self._search()
                except cfgdb.Error as error:
                    self.faults.append(f"{error.code}: {error}")

    def _search(self) -> None:
        query = self._random.choice(self._queries)
        given = self._random.choice([query["id"], _molecule(query)])
        text = f"COUNTERFACTUAL OF $g LIMIT {LIMIT} RETURN id, original, distance"
        result = self._timed("search", text, g=given)
        hits = tuple(Hit(**row) for row in result)
        self.answers[Answer(result.stats["index_version"], query["id"], hits)] += 1

    def _write(self) -> None:
        random, copies, serial = self._random, self._copies, next(self._serials)
        verb = random.choice(["INSERT", "INSERT", "UPSERT", "UPDATE", "DELETE"])
        if not 0 < len(copies) < MOST_COPIES:
            verb = "DELETE" if copies else "INSERT"
        name = f"copy-{self._name}-{serial}" if verb == "INSERT" else random.choice(list(copies))
        original = copies[name] if verb in ("UPDATE", "DELETE") else random.choice(self._pool)
        if verb == "DELETE":
            self._timed("write", "DELETE FROM graphs WHERE id = $id", id=name)
            del copies[name]
        else:
            if verb == "UPDATE":
                text = "UPDATE graphs SET serial = $serial WHERE id = $id"
                self._timed("write", text, id=name, serial=serial)
            else:
                properties = {"owner": self._name, "original": original["id"], "serial": serial}
                copy = _molecule(original) | {"id": name, "properties": properties}
                self._timed("write", f"{verb} INTO graphs $g", g=copy)
            copies[name] = original | {"serial": serial}
        self._read_back(f"{verb} of {name}", original)

    def _read_back(self, write: str, original: Row) -> None:
        text = f"SIMILAR TO $g WHERE owner = $me LIMIT {MOST_COPIES} RETURN id, serial, distance"
        rows = self._timed("read-back", text, g=_molecule(original), me=self._name)
        serials = {name: copy["serial"] for name, copy in self._copies.items()}
        twins = {name for name, copy in self._copies.items() if copy["id"] == original["id"]}
        if {row["id"]: row["serial"] for row in rows} != serials or any(
            row["distance"] > TOLERANCE for row in rows if row["id"] in twins
        ):
            self.faults.append(f"The search after the {write} gave {rows.rows}.")

    def _timed(self, kind: str, text: str, **params: Any) -> cfgdb.Result:
        started = perf_counter()
        result = self._db.query(text, params)
        self.seconds[kind].append(perf_counter() - started)
        return result


def _molecule(row: Row) -> Row:
    return {"smiles": row["smiles"], "label": row["label"]}


def prepare(db: cfgdb.Client, data: Path, name: str) -> dict[str, Row]:
    """Load and index a set of molecules, and give them by id."""
    path, label = DATA_SETS[name]
    db.load(data / path, "graphs", label=label)
    db.query("CREATE INDEX ON graphs")
    # A statement may name only those fields that the collection has held.
    properties = {"owner": "", "original": "", "serial": 0}
    db.query("INSERT INTO graphs $g", {"g": {"id": "-", "smiles": "C", "properties": properties}})
    db.query("DELETE FROM graphs WHERE id = '-'")
    return {row["id"]: row for row in db.query("SELECT id, smiles, label FROM graphs")}


def refit(db: cfgdb.Client, delay: float) -> float:
    sleep(delay)
    return db.query("CREATE INDEX ON graphs WITH (seed = 1)").stats["elapsed_ms"] / 1000


def watch_memory(pid: int, until: float) -> list[float]:
    """Megabytes, once a second, without mapped files: the system can drop the store's pages."""
    process, samples = psutil.Process(pid), []
    while perf_counter() < until:
        memory = process.memory_info()
        samples.append((memory.rss - memory.shared) / 1e6)
        sleep(1)
    return samples


def print_latencies(clients: Sequence[Client], seconds: float) -> None:
    times = {
        kind: [each for client in clients for each in client.seconds[kind]]
        for kind in ("search", "write", "read-back")
    }
    times["all"] = [each for kind in times.values() for each in kind]
    print_row("statement", "count", "a second", "median, ms", "p99, ms", "most, ms", header=True)
    for kind, taken in times.items():
        quantiles = (f"{each * 1000:,.0f}" for each in np.quantile(taken, [0.5, 0.99, 1]))
        print_row(kind, f"{len(taken):,}", f"{len(taken) / seconds:,.0f}", *quantiles)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--set", choices=["HIV", "BBBP"], default="HIV")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--queries", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=300, help="at least 10")
    given = parser.parse_args()
    os.environ.setdefault("CFGDB_LOG", "none")
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as (server, url),
        cfgdb.connect(url) as db,
    ):
        graphs = prepare(db, given.data, given.set)
        names = sample(list(graphs), given.queries, given.seed)
        before = Reference(db, names, None)
        queries, pool = ([graphs[name] for name in part] for part in (names, before.copied))
        clients = [Client(f"c{n}", given.seed, queries, pool) for n in range(given.clients)]

        until, process = perf_counter() + given.seconds, psutil.Process(server.pid)
        busy = -sum(process.cpu_times()[:2])
        with ThreadPoolExecutor(given.clients + 1) as threads:
            refitted = threads.submit(refit, db, given.seconds / 2)
            work = [threads.submit(client.work, url, until) for client in clients]
            memory = watch_memory(server.pid, until)
            busy += sum(process.cpu_times()[:2])
        for each in work:
            each.result()
        references = {each.version: each for each in (before, Reference(db, names, before.copied))}
        faults = [f"check: {row}" for row in db.check()]

    answers = sum((client.answers for client in clients), Counter())
    faults += (fault for client in clients for fault in client.faults)
    faults += (f"Wrong: {each}" for each in answers if not references[each.version].accepts(each))
    tenths = [np.median(part) for part in np.array_split(memory, 10)]
    if tenths[-1] > GROWTH * tenths[-4]:
        faults.append("Memory was still growing.")
    versions = Counter(answer.version for answer in answers.elements())
    if len(versions) < 2:
        faults.append("No search came after the refit.")

    print_latencies(clients, given.seconds)
    print(f"\nSearches judged, by index version: {dict(versions)}; {len(answers):,} distinct.")
    print(f"The refit took {refitted.result():.1f} s.", end=" ")
    print(f"The server used {busy / given.seconds:.2f} cores.")
    print("MB in each tenth of the run:", *(f"{each:.0f}" for each in tenths), end=". ")
    print(f"At most {max(memory):.0f}.\n{len(faults)} faults.", *faults[:20], sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
