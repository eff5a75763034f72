"""The GPU's bounds, scans and resident arrays, on CPU tensors and against SciPy."""

import gc
from functools import cached_property

import faiss
import numpy as np
import pytest
import torch

import cfgdb
from cfgdb.control import Control
from cfgdb.index.arrays import on_grid
from cfgdb.index.codebook import Codebook
from cfgdb.index.gpu import memory, scans
from cfgdb.index.gpu.bounds import lower_bounds
from cfgdb.index.gpu.brackets import brackets
from cfgdb.index.gpu.graphs import Comparison, Graphs
from cfgdb.index.gpu.search import BatchSearch, Request, shortlist_bounds
from cfgdb.index.options import PENALTY_NAMES, IndexOptions
from cfgdb.index.snapshot import Index
from tests.oracle import nodes_and_factors, term

CPU = torch.device("cpu")
PAPER = (1, 0.5, 0.5, 2, 0.5, 0.5)
UNEQUAL = (1.7, 0.2, 0.9, 0.6, 1.1, 0.05)


class Sample:
    """An index of graphs with these numbers of distinct embeddings, each held 1 to 3 times."""

    def __init__(self, seed, penalties, items, width=40):
        random = np.random.default_rng(seed)
        self.penalties = list(map(float, penalties))
        options = IndexOptions(**dict(zip(PENALTY_NAMES, self.penalties, strict=True)))
        spanned = random.uniform(-1, 1, (100, 3)) @ random.normal(size=(3, width))
        vectors = on_grid(0.99 * spanned / np.linalg.norm(spanned, axis=1).max())
        codebook = Codebook(options, {}, vectors[:12])
        self.graphs = [
            random.choice(100, size, replace=False)
            .astype(np.int32)
            .repeat(random.integers(1, 4, size))
            for size in items
        ]
        index = Index.empty(codebook).with_entries(vectors, codebook.concepts_of(vectors))
        self.index = index.with_graphs(self.graphs)
        self.probes = [self.index.stored_probe(row) for row in range(len(items))]

    @cached_property
    def comparison(self):
        return Comparison.of(self.probes, Graphs.stored(self.index, CPU), self.index)

    @cached_property
    def distances(self):
        vectors, concepts = self.index.vectors, self.index.concepts
        arrays = [nodes_and_factors(vectors[each].tolist(), concepts[each]) for each in self.graphs]
        node, factor = self.penalties[:3], self.penalties[3:]
        return np.array(
            [[term(q[0], h[0], *node) + term(q[1], h[1], *factor) for h in arrays] for q in arrays]
        )

    def brackets(self, budget):
        owners, rows = torch.ones(self.distances.shape).nonzero(as_tuple=True)
        ceilings = torch.full(rows.shape, torch.inf)
        found = brackets(self.comparison, owners, rows, ceilings, budget, Control(), fuse=False)
        return [each.numpy().reshape(self.distances.shape) for each in found]


@pytest.mark.parametrize("seed", range(16))
def test_every_bound_holds_for_any_penalties(seed):
    random = np.random.default_rng(seed)
    penalties = random.choice([0, 1e-4, 0.1, 0.5, 1, 2, 7.5, 1e6], 6)
    sample = Sample(seed, penalties, random.integers(1, 20, 12))
    lower, upper = sample.brackets(2**26)
    slack = 1e-12 * (1 + sample.distances)  # SciPy's own.
    assert (lower_bounds(sample.comparison).numpy() <= sample.distances + slack).all()
    assert (lower <= sample.distances + slack).all()
    assert (sample.distances <= upper + slack).all()
    assert np.isfinite(upper).all()


@pytest.mark.parametrize("penalties", [PAPER, UNEQUAL])
def test_sinkhorn_is_tight(penalties):
    sample = Sample(0, penalties, range(1, 30, 3))
    lower, upper = sample.brackets(2**26)
    assert np.median(upper - lower) < 0.1
    funnel = shortlist_bounds(sample.index, sample.probes[3], np.array([7, 2]), CPU, Control())
    assert funnel == pytest.approx(lower[3, [7, 2]], abs=1e-3)


def test_a_pair_too_large_for_the_memory_is_left_undecided():
    sample = Sample(0, PAPER, [3, 70])
    lower, upper = sample.brackets(2**16)
    assert (lower <= sample.distances).all()
    assert np.isfinite(upper).tolist() == [[True, False], [False, False]]


def faiss_on_the_cpu(queries, stored, count, metric):
    assert count <= min(len(stored), 2048)
    return tuple(map(torch.from_numpy, faiss.knn(queries.numpy(), stored.numpy(), count, metric)))


@pytest.mark.parametrize("knn", [None, faiss_on_the_cpu])
def test_scans_find_the_nearest_that_pass_the_filters(monkeypatch, knn):
    monkeypatch.setattr(scans, "faiss_knn", lambda device: knn)
    sample = Sample(0, PAPER, [2, 5, 9, 14] * 15)
    members = torch.arange(60) % 3 == torch.tensor([[0], [1]])
    members[1, 6:] = False
    of_query = torch.arange(60) % 2
    allowed = members[of_query] & ~torch.eye(60, dtype=torch.bool)
    centroids = sample.index.codebook.centroids
    pools = scans.Pools(members, of_query, allowed)
    chosen = scans.nearest_by_concepts(sample.comparison, torch.tensor(centroids), pools, 3)
    assert not (chosen & ~allowed).any()
    assert chosen.sum(1).max() <= 8

    cdi = np.array(
        [np.bincount(sample.index.concepts[each], minlength=12) for each in sample.graphs]
    )
    csi = cdi / cdi.sum(axis=1, keepdims=True) @ centroids
    for row in range(60):
        for points, order in (cdi, 1), (csi, 2):
            distances = np.linalg.norm(points - points[row], order, axis=1)
            found, wanted = (
                np.sort(distances[mask[row].numpy()])[:3] for mask in (chosen, allowed)
            )
            assert found == pytest.approx(wanted, abs=1e-3)


def test_shortlists_hold_the_hits_and_little_else():
    sample, everyone = Sample(0, PAPER, [4, 7, 9, 12] * 10), np.ones(40, bool)
    requests = [Request(probe, everyone, row) for row, probe in enumerate(sample.probes)]
    shortlists = list(BatchSearch(sample.index, 3, None, CPU, Control()).shortlists(requests))
    for row, (rows, bounds, threshold) in enumerate(shortlists):
        assert row not in rows
        assert set(sample.distances[row].argsort()[1:4]) <= set(rows)
        assert (bounds <= sample.distances[row, rows]).all()
        assert np.sort(sample.distances[row])[3] <= threshold
    assert np.mean([len(shortlist.rows) for shortlist in shortlists]) < 4


def test_a_search_is_cancelled_between_batches(monkeypatch):
    monkeypatch.setattr(memory, "batch_bytes", lambda device: 1)
    sample, control = Sample(0, PAPER, [3, 4]), Control()
    requests = [Request(probe, np.ones(2, bool), None) for probe in sample.probes]
    shortlists = BatchSearch(sample.index, 1, None, CPU, control).shortlists(requests)
    next(shortlists)
    control.cancel()
    with pytest.raises(cfgdb.Error, match="cancelled"):
        next(shortlists)


def test_snapshots_share_one_copy_that_grows_and_goes_with_them(monkeypatch):
    uploaded, upload = [], memory.upload
    monkeypatch.setattr(
        memory, "upload", lambda array, *to: uploaded.append(len(array)) or upload(array, *to)
    )
    gc.collect()
    before = set(memory._mirrors)
    old = Sample(0, PAPER, [5] * 40).index
    Graphs.stored(old, CPU)
    uploaded.clear()

    new = old.with_graphs([np.array([1, 2, 2, 3], np.int32)])
    newer, older = Graphs.stored(new, CPU), Graphs.stored(old, CPU)
    assert set(uploaded) == {1, 3}, "More than one graph and its three items were uploaded."
    assert newer.entries.data_ptr() == older.entries.data_ptr()
    for graphs, index in (newer, new), (older, old):
        assert graphs.vectors.tolist() == index.vectors.tolist()
        assert graphs.starts.tolist() == index.bags.starts.tolist()
        assert graphs.entries.tolist() == index.bags.entries.tolist()

    del old, new, index
    assert set(memory._mirrors) <= before


def test_a_full_card_is_a_clear_error():
    with pytest.raises(cfgdb.Error, match="CFGDB_DEVICE=cpu"), memory.turn():
        raise torch.OutOfMemoryError
