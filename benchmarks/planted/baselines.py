"""The searches that do not use cfgdb."""

from bisect import insort
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from benchmarks.planted.graphs import Graph
from benchmarks.planted.network import Network
from benchmarks.planted.planting import Pool
from benchmarks.planted.scoring import DEPTH, Ranking, Search
from cfgdb.index.arrays import Positions, Reals


def chance(pool: Pool) -> Search:
    """Every candidate ties, which shows the F1 that comes free."""
    return lambda query, edits: dict.fromkeys(pool.candidates(query, edits).tolist(), 0.0)


def embedding_search(pool: Pool, network: Network) -> Search:
    """Euclidean distance between mean-pooled GCN embeddings."""
    stored = network.embed(pool.graphs)

    def search(query: int, edits: int) -> Ranking:
        rows = pool.candidates(query, edits)
        distances = np.linalg.norm(stored[rows] - network.embed([pool.graphs[query]]), axis=1)
        return dict(zip(rows.tolist(), distances.round(9).tolist(), strict=True))

    return search


class BipartiteGed:
    """Graph edit distance with unit costs, approximated by one assignment (Riesen and Bunke, 2009).

    Nodes are assigned by the cost of editing their stars, each edge's cost shared between its ends.
    The assignment's cost is a lower bound on the distance, and the edit path that it implies is an
    upper bound. Either can rank.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        numbers: dict[tuple[int, ...], int] = {}
        self._stars = [
            np.array([numbers.setdefault(g.star(at), len(numbers)) for at in range(len(g.nodes))])
            for g in pool.graphs
        ]
        self._labels = np.array([star[0] for star in numbers])
        self._incident = _counts([star[1:] for star in numbers])
        self._removal = 1 + self._incident.sum(axis=1) / 2
        self._node_labels = _counts([graph.nodes for graph in pool.graphs])
        self._edge_labels = _counts([tuple(graph.edges.values()) for graph in pool.graphs])
        self._adjacency = [_adjacency(graph) for graph in pool.graphs]

    def by_assignment(self, query: int, edits: int) -> Ranking:
        def cost(hit: int, ours: Positions, theirs: Positions, change: float) -> float:
            return whole + float(self._removal[self._stars[hit]].sum()) + change

        whole = float(self._removal[self._stars[query]].sum())
        return self._nearest(query, edits, cost)

    def by_edit_path(self, query: int, edits: int) -> Ranking:
        def cost(hit: int, ours: Positions, theirs: Positions, change: float) -> float:
            a, b = self._pool.graphs[query], self._pool.graphs[hit]
            alike = self._labels[self._stars[query][ours]] == self._labels[self._stars[hit][theirs]]
            before = self._adjacency[query][ours][:, ours]
            after = self._adjacency[hit][theirs][:, theirs]
            kept = (before > 0) & (after > 0)
            # An edge on both sides saves 1, or 2 with the same label. The matrices hold it twice.
            saved = (np.count_nonzero(kept) + np.count_nonzero(kept & (before == after))) / 2
            nodes = max(len(a.nodes), len(b.nodes)) - np.count_nonzero(alike)
            return float(nodes + len(a.edges) + len(b.edges) - saved)

        return self._nearest(query, edits, cost)

    def _nearest(
        self, query: int, edits: int, cost: Callable[[int, Positions, Positions, float], float]
    ) -> Ranking:
        """Both costs are at least the edits that the counts of labels alone demand."""
        rows = self._pool.candidates(query, edits)
        bounds = sum(
            _unmatched(counts[rows], counts[query])
            for counts in (self._node_labels, self._edge_labels)
        )
        changes = self._changes(query)
        ranking: Ranking = {}
        found: list[float] = []
        for bound, hit in sorted(zip(np.asarray(bounds).tolist(), rows.tolist(), strict=True)):
            if len(found) >= DEPTH and bound > found[DEPTH - 1]:
                break
            matrix = changes[:, self._stars[hit]]
            ours, theirs = linear_sum_assignment(matrix)
            ranking[hit] = cost(hit, ours, theirs, float(matrix[ours, theirs].sum()))
            insort(found, ranking[hit])
        return ranking

    def _changes(self, query: int) -> Reals:
        """For each query node and each star: substituting, less deleting and inserting.

        All are negative, so the n × m problem has the optimum of the usual (n + m)² one.
        """
        own = self._stars[query]
        edges = _unmatched(self._incident[own, None], self._incident)
        substitution = (self._labels[own, None] != self._labels) + edges / 2
        changes: Reals = substitution - self._removal[own, None] - self._removal
        return changes


def _unmatched(ours: Positions, theirs: Positions) -> Positions:
    """The edit distance between multisets, given as counts along the last axis."""
    larger = np.maximum(ours.sum(axis=-1), theirs.sum(axis=-1))
    distances: Positions = larger - np.minimum(ours, theirs).sum(axis=-1)
    return distances


def _counts(multisets: list[tuple[int, ...]]) -> Positions:
    width = 1 + max(max(labels, default=0) for labels in multisets)
    return np.array([np.bincount(np.array(labels, int), minlength=width) for labels in multisets])


def _adjacency(graph: Graph) -> NDArray[Any]:
    """Each edge's label plus 1, and 0 where there is no edge."""
    matrix = np.zeros((len(graph.nodes),) * 2, np.uint8)
    matrix[*graph.ends.T] = [label + 1 for label in graph.edges.values()]
    return matrix + matrix.T
