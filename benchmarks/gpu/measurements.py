"""The checks and the timings. A check that fails is named, and the others still run."""

import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

import cfgdb
from benchmarks.gpu.data import indexed
from benchmarks.harness import print_row, sample
from cfgdb.control import Control
from cfgdb.graph import Graph
from cfgdb.index.arrays import Positions, Reals
from cfgdb.index.bounds import survivors
from cfgdb.index.distance import with_slack
from cfgdb.index.gpu import fused, memory, padded
from cfgdb.index.gpu.bounds import cost_table
from cfgdb.index.gpu.brackets import brackets, can_fuse
from cfgdb.index.gpu.graphs import Comparison, Graphs
from cfgdb.index.gpu.scans import faiss_knn
from cfgdb.index.gpu.search import BatchSearch, Request, Shortlist
from cfgdb.index.rerank import rerank

LIMIT = 10
_TIMED_PAIRS, _CHECKED_PAIRS, _SCANNED_QUERIES = 20_000, 1000, 3

Hits = list[tuple[float, int]]


class Run:
    def __init__(self, graphs: list[Graph], queries: int, device: torch.device, seed: int) -> None:
        self.graphs, self.device, self.seed = graphs, device, seed
        self.on_card = device.type == "cuda"
        self.failed: list[str] = []
        self.index = indexed(graphs, seed)
        self.query_rows = sample(range(len(graphs)), queries, seed)
        self.probes = [self.index.stored_probe(row) for row in self.query_rows]
        self.comparison = Comparison.of(self.probes, Graphs.stored(self.index, device), self.index)
        self.penalties = self.comparison.node, self.comparison.factor
        name = torch.cuda.get_device_name() if self.on_card else "A rehearsal: times mean nothing"
        scanner = "faiss" if faiss_knn(device) else "torch"
        print(
            f"{name}. torch {torch.__version__}, scans by {scanner}."
            f"\n{len(graphs):,} graphs, {len(self.index.vectors):,} distinct embeddings, "
            f"{len(self.probes):,} queries, top {LIMIT}.\n"
        )

    def check_cost_table(self) -> None:
        vectors = self.comparison.stored.vectors[:2000]
        wanted = (vectors[:100, None].double() - vectors.double()).square().sum(2)
        for tf32 in (True, False):
            torch.backends.cuda.matmul.allow_tf32 = tf32
            exact = cost_table(vectors[:100], vectors).double().equal(wanted)
            self._check(f"squared distances are exact, TF32 {'on' if tf32 else 'off'}", exact)
        if self.on_card:
            self._check("searches use the fused kernel", can_fuse(self.device))

    def compare_sinkhorns(self) -> None:
        """The same pairs and iterations in both, with no ceiling to let the kernel stop early."""
        print()
        print_row(
            "tile", "pairs", "fused ms", "torch ms", "ratio", "from float64", "gap", header=True
        )
        for side in fused.SIDES:
            self._compare_tile(side)

    def _compare_tile(self, side: int) -> None:
        comparison, control = self.comparison, Control()
        owners, rows = self._pairs(side)
        if not len(rows):
            return
        ceilings = torch.full(rows.shape, torch.inf, device=self.device)
        found, ours = self._timed(
            lambda: fused.transport_bounds(comparison, owners, rows, side, ceilings)
        )
        _, theirs = self._timed(lambda: padded.transport_bounds(comparison, owners, rows, control))

        owners, rows, ceilings = (each[:_CHECKED_PAIRS] for each in (owners, rows, ceilings))
        reference = padded.transport_bounds(comparison, owners, rows, control, torch.float64)
        error = float((found[:, :_CHECKED_PAIRS] - reference).abs().max())
        bounds = brackets(comparison, owners, rows, ceilings, 0, control, fuse=True)
        lower, upper = (each.cpu().numpy() for each in bounds)
        pairs = zip(owners.tolist(), rows.tolist(), strict=True)
        exact = np.array([self._solve(owner, np.array([row]))[0][0] for owner, row in pairs])
        times = f"{ours:,.2f}", f"{theirs:,.2f}", f"{theirs / ours:.1f}×"
        print_row(
            side, f"{found.shape[1]:,}", *times, f"{error:.0e}", f"{median(upper - lower):.3f}"
        )
        if not error < 0.01:
            self.failed.append(f"tile {side} agrees with float64")
        if not ((lower <= exact + 1e-4) & (exact - 1e-4 <= upper)).all():  # Δ comes rounded.
            self.failed.append(f"tile {side} brackets Δ")

    def _pairs(self, side: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Random pairs that need this tile."""
        random = np.random.default_rng(self.seed)
        owners, rows = random.integers([len(self.probes), len(self.graphs)], size=(10**6, 2)).T
        items = np.diff(self.index.bags.starts)
        larger = np.maximum(items[self.query_rows][owners], items[rows])
        least = 0 if side == fused.SIDES[0] else side // 2
        chosen = np.flatnonzero((least <= larger) & (larger < side))
        chosen = chosen[: _TIMED_PAIRS if self.on_card else 2]
        return tuple(torch.tensor(each[chosen], device=self.device) for each in (owners, rows))

    def compare_searches(self) -> None:
        """Each query against the graphs with other labels, without the engine around it."""
        labels = np.array([repr(graph.label) for graph in self.graphs])
        masks = {label: labels != label for label in set(labels[self.query_rows])}
        pools = {label: np.flatnonzero(mask) for label, mask in masks.items()}
        candidates = [pools[labels[row]] for row in self.query_rows]
        requests = [
            Request(probe, masks[labels[row]], row)
            for row, probe in zip(self.query_rows, self.probes, strict=True)
        ]
        search = BatchSearch(self.index, LIMIT, None, self.device, Control())
        if self.on_card:
            torch.cuda.reset_peak_memory_stats()
        shortlists, on_card = self._timed(lambda: list(search.shortlists(requests)))
        hits, solving = self._timed(lambda: self._finish(shortlists))
        _, solving_abreast = self._timed(lambda: self._finish(shortlists, os.cpu_count() or 1))
        wanted, on_cpu = self._timed(lambda: self._search_on_cpu(candidates, hits), repeats=1)

        print()
        print_row("search", "ms", "one core's time over it", header=True)
        for name, time in [
            ("CPU, one core, given the last threshold", on_cpu),
            ("GPU, to shortlists", on_card),
            ("GPU, then the exact solver on one core", on_card + solving),
            (f"GPU, then the exact solver on {os.cpu_count()} cores", on_card + solving_abreast),
        ]:
            print_row(name, f"{time:,.1f}", f"{on_cpu / time:.1f}×")
        print(f"\nA shortlist has {np.mean([len(each.rows) for each in shortlists]):.1f} graphs.")
        if self.on_card:
            print(f"The card held at most {torch.cuda.max_memory_allocated() / 2**20:,.0f} MiB.")
        self._check("every query has graphs with another label to find", all(hits))
        self._check("the hits are the CPU's", hits == wanted)
        scanned = [self._solve(*each) for each in enumerate(candidates[:_SCANNED_QUERIES])]
        self._check("the first queries' hits are a scan's", hits[:_SCANNED_QUERIES] == scanned)
        with patch.object(memory, "batch_bytes", lambda device: 2**24):
            cut = self._finish(list(search.shortlists(requests[:50])))
        self._check("the hits are the same in 16 MiB", cut == hits[:50])

    def _finish(self, shortlists: list[Shortlist], threads: int = 1) -> list[Hits]:
        def solve(queries: Positions) -> list[Hits]:
            return [self._solve(query, *shortlists[query]) for query in queries]

        with ThreadPoolExecutor(threads) as pool:
            parts = pool.map(solve, np.array_split(np.arange(len(shortlists)), threads))
            return [hits for part in parts for hits in part]

    def _search_on_cpu(self, candidates: list[Positions], known: list[Hits]) -> list[Hits]:
        """Quicker than the CPU's plan can be, since that has to find its threshold."""
        found = []
        for query, (rows, hits) in enumerate(zip(candidates, known, strict=True)):
            threshold = hits[-1][0] if len(hits) == LIMIT else np.inf
            probe, ceiling = self.probes[query], with_slack(threshold)
            kept, lower = survivors(self.index, probe, *self.penalties, rows, ceiling, Control())
            found.append(self._solve(query, kept, lower, threshold))
        return found

    def _solve(
        self, query: int, rows: Positions, lower: Reals | None = None, threshold: float = np.inf
    ) -> Hits:
        """The nearest rows. Without lower bounds, all are solved to the end."""
        bounds, limit = (np.zeros(len(rows)), None) if lower is None else (lower, LIMIT)
        rows, distances, _ = rerank(
            self.index,
            self.probes[query],
            *self.penalties,
            rows,
            bounds,
            limit,
            np.array([threshold]),
            Control(),
        )
        return sorted(zip(distances.tolist(), rows.tolist(), strict=True))[:LIMIT]

    def compare_statements(self) -> None:
        """What a user waits for. Both plans may use every core."""
        objects = [graph.to_object() | {"id": str(row)} for row, graph in enumerate(self.graphs)]
        for each in objects:
            each.pop("smiles", None)
        ids, results = [str(row) for row in self.query_rows], {}
        cases = [("exact", count) for count in sorted({1, min(32, len(ids)), len(ids)})]
        cases.append(("funnel", min(10, len(ids))))
        rehearsal = patch("cfgdb.index.device.choose_device", lambda setting: self.device)
        with tempfile.TemporaryDirectory() as folder, nullcontext() if self.on_card else rehearsal:
            with cfgdb.connect(folder) as db:
                db.query("CREATE COLLECTION graphs")
                db.query("INSERT INTO graphs $graphs", {"graphs": objects})
                db.query("CREATE INDEX ON graphs")
            for setting in ("cpu", "cuda"):
                with patch.dict(os.environ, CFGDB_DEVICE=setting), cfgdb.connect(folder) as db:
                    for mode, count in cases:
                        results[setting, mode, count] = self._statement(db, mode, ids[:count])
        print()
        print_row("statement", "queries", "`cpu` ms", "`cuda` ms", "ratio", header=True)
        for mode, count in cases:
            (wanted, cpu), (rows, cuda) = (results[each, mode, count] for each in ("cpu", "cuda"))
            print_row(mode, count, f"{cpu:,.1f}", f"{cuda:,.1f}", f"{cpu / cuda:.1f}×")
            if rows != wanted:
                self.failed.append(f"{mode} gives the CPU's rows for {count} queries")

    def _statement(self, db: cfgdb.Client, mode: str, ids: list[str]) -> tuple[Any, float]:
        text = f"COUNTERFACTUAL OF $g USING {mode} LIMIT {LIMIT} RETURN query, id, distance"
        return self._timed(lambda: db.query(text, {"g": ids}).rows, repeats=3)

    def _timed(self, work: Callable[[], Any], repeats: int = 5) -> tuple[Any, float]:
        """The result, and the median milliseconds after one call to compile and warm up."""
        times = []
        for _ in range(1 + repeats if self.on_card else 1):
            started = perf_counter()
            result = work()
            if self.on_card:
                torch.cuda.synchronize()
            times.append((perf_counter() - started) * 1000)
        return result, median(times[1:] or times)

    def _check(self, claim: str, holds: bool) -> None:
        print(f"{'ok' if holds else 'FAILED'}: {claim}", flush=True)
        if not holds:
            self.failed.append(claim)
