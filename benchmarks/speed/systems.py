"""The systems that are timed. Each lives in a process of its own, so that memory is its own."""

import csv
import gc
import os
import resource
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import psutil

import cfgdb
from tests.oracle import Oracle

TOP = 10
SEARCH = f"COUNTERFACTUAL OF $g LIMIT {TOP} RETURN id, distance"
MORGAN = {"radius": 2, "fpSize": 2048}

Query = dict[str, Any]
Hits = list[tuple[float, str]]


def resident_bytes() -> int:
    gc.collect()
    return psutil.Process().memory_info().rss


def cpu_seconds() -> float:
    """Of this process, and of the workers that it has waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


class System:
    seconds: float | None = None
    """To build from the file, by the clock and then by the processors."""
    cpu: float | None = None
    memory: int | None = None
    """What its data adds to a process that has already searched something small."""

    def search(self, query: Query) -> Hits:
        raise NotImplementedError

    def batch(self, queries: Sequence[Query]) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(self.search, queries))

    def costs(self) -> tuple[float | None, float | None, int | None]:
        return self.seconds, self.cpu, self.memory

    def measure(self, build: Any) -> None:
        started, cpu, memory = perf_counter(), cpu_seconds(), resident_bytes()
        build()
        self.seconds, self.cpu = perf_counter() - started, cpu_seconds() - cpu
        self.memory = resident_bytes() - memory


def _warm_up(folder: Path) -> None:
    """Import and compile all that a load and a search need."""
    folder.mkdir()
    rows = (f"{'C' * (1 + n % 9)}{'NOS'[n % 3]}{'C' * (n // 9)},{n % 2}\n" for n in range(90))
    (folder / "few.csv").write_text("smiles,label\n" + "".join(rows))
    with cfgdb.connect(folder / "db") as db:
        db.load(folder / "few.csv")
        db.query(SEARCH, {"g": {"smiles": "CCO", "label": 0}})
        db.query(SEARCH, {"g": "few:1"})


class Client(System):
    def __init__(self, target: str, statement: str = SEARCH) -> None:
        self.db, self._statement = cfgdb.connect(target), statement

    def search(self, query: Query) -> Hits:
        return [(row["distance"], row["id"]) for row in self.query(self._statement, {"g": query})]

    def batch(self, queries: Sequence[Query]) -> None:
        self.db.query(self._statement, {"g": queries})

    def query(self, statement: str, params: dict[str, Any] | None = None) -> list[Any]:
        return self.db.query(statement, params).rows


class Loaded(Client):
    """cfgdb, embedded, having loaded and indexed some files."""

    def __init__(
        self, folder: Path, files: Sequence[Path], label: str | None, encoder: str, statement: str
    ) -> None:
        _warm_up(folder.with_suffix(".warm"))
        super().__init__(str(folder), statement)
        self._folder = folder

        def build() -> None:
            for path in files:
                self.db.load(path, collection="graphs", label=label)
            self.query("CREATE INDEX ON graphs WITH (encoder = $e)", {"e": encoder})

        self.measure(build)

    def reopen(self) -> float:
        """The seconds that opening takes."""
        self.db.close()
        started = perf_counter()
        self.db = cfgdb.connect(self._folder)
        return perf_counter() - started

    def after_insert(self, graph: Query, query: Query) -> float:
        """The milliseconds of a search that follows the insertion of one graph."""
        self.query("INSERT INTO graphs $g", {"g": graph})
        started = perf_counter()
        self.search(query)
        return (perf_counter() - started) * 1000


def _smiles(table: Path) -> list[str]:
    with table.open(newline="") as file:
        return [row["smiles"] for row in csv.DictReader(file)]


class FPSim2(System):
    def __init__(self, table: Path, file: Path) -> None:
        from FPSim2 import FPSim2Engine
        from FPSim2.io import create_db_file
        from rdkit import rdBase

        rdBase.DisableLog("rdApp.*")

        def build(smiles: list[str]) -> None:
            numbered = [[each, number] for number, each in enumerate(smiles)]
            create_db_file(numbered, str(file), "smiles", "Morgan", MORGAN)
            self._engine = FPSim2Engine(str(file))

        build(["CCO"])
        self.measure(lambda: build(_smiles(table)))

    def search(self, query: Query) -> Hits:
        return self._engine.top_k(query["smiles"], TOP, 0.0).tolist()


class BulkTanimoto(System):
    def __init__(self, table: Path) -> None:
        from rdkit import Chem, DataStructs, rdBase
        from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

        rdBase.DisableLog("rdApp.*")
        self._parse, self._compare = Chem.MolFromSmiles, DataStructs.BulkTanimotoSimilarity
        self._fingerprint = GetMorganGenerator(**MORGAN).GetFingerprint

        def build() -> None:
            molecules = filter(None, map(self._parse, _smiles(table)))
            self._stored = list(map(self._fingerprint, molecules))

        self.measure(build)

    def search(self, query: Query) -> Hits:
        scores = self._compare(self._fingerprint(self._parse(query["smiles"])), self._stored)
        return [(scores[at], str(at)) for at in np.argpartition(scores, -TOP)[-TOP:]]


class SciPyScan(System):
    """Δ for every candidate, from arrays that are prepared beforehand, the query's too."""

    def __init__(self, url: str) -> None:
        with cfgdb.connect(url) as db:
            self._oracle = Oracle(db, "graphs")
            self._labels = {row["id"]: row["label"] for row in db.query("SELECT * FROM graphs")}
        self._others = {
            own: [hit for hit, label in self._labels.items() if label != own]
            for own in set(self._labels.values())
        }
        self.memory = sum(part.nbytes for graph in self._oracle.graphs.values() for part in graph)

    def search(self, query: Query) -> Hits:
        return self._oracle.nearest(query["id"], self._others[query["label"]], TOP)

    def distances(self, query: Query, hits: Hits) -> list[float]:
        return [self._oracle.distance(query["id"], hit) for _, hit in hits]


class PotFunnel(SciPyScan):
    """The paper's search: 30 by CDI, 10 by CSI, then Sinkhorn at ε = 0.01 for 200 iterations."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        graphs, concepts = self._oracle.graphs, self._oracle.concepts
        width = 1 + max(each.max() for each in concepts.values())
        sums = np.zeros((width, next(iter(graphs.values()))[0].shape[1]))
        for graph, (nodes, _) in graphs.items():
            np.add.at(sums, concepts[graph], nodes)
        self._cdi = {graph: np.bincount(own, minlength=width) for graph, own in concepts.items()}
        self._centroids = sums / np.maximum(sum(self._cdi.values()), 1)[:, None]
        self._buckets = {
            own: np.array([self._cdi[hit] for hit in others], np.float32)
            for own, others in self._others.items()
        }

    def search(self, query: Query) -> Hits:
        own, bucket = self._cdi[query["id"]].astype(np.float32), self._buckets[query["label"]]
        by_cdi = np.abs(bucket - own).sum(axis=1).argpartition(3 * TOP)[: 3 * TOP]
        gaps = (bucket[by_cdi] / bucket[by_cdi].sum(1)[:, None] - own / own.sum()) @ self._centroids
        by_csi = by_cdi[np.linalg.norm(gaps, axis=1).argsort()[:TOP]]
        hits = [self._others[query["label"]][at] for at in by_csi]
        return sorted((self._oracle.distance(query["id"], hit, _entropic), hit) for hit in hits)


def _entropic(
    query: np.ndarray, hit: np.ndarray, substitute: float, delete: float, insert: float
) -> float:
    import ot

    n, m = len(query), len(hit)
    costs = np.zeros((n + 1, m + 1))
    costs[:n, :m], costs[:n, m], costs[n, :m] = substitute * ot.dist(query, hit), delete, insert
    masses = np.append(np.ones(n), m), np.append(np.ones(m), n)
    return float((costs * ot.sinkhorn(*masses, costs, 0.01, numItermax=200, warn=False)).sum())
