"""Every bound, and the rerank that trusts them, against SciPy on seeded random indexes."""

import numpy as np
import pytest

from cfgdb.control import Control
from cfgdb.index import bounds
from cfgdb.index.arrays import on_grid
from cfgdb.index.codebook import Codebook
from cfgdb.index.distance import goods_of, pair_bound, pair_distance
from cfgdb.index.options import IndexOptions, Penalties
from cfgdb.index.rerank import rerank
from cfgdb.index.snapshot import Index
from cfgdb.index.tiles import node_distances, tiled
from tests.oracle import nodes_and_factors, term

PAPER = Penalties(1.0, 0.5, 0.5), Penalties(2.0, 0.5, 0.5)


def random_index(random, width, rows=150):
    """Grown in steps of all sizes, with embeddings that share their first parts as real ones do."""
    parts = [
        random.uniform(-1, 1, (kinds, width // 3 + odd))[random.integers(0, kinds, 200)]
        for kinds, odd in ((2, 0), (3, 0), (200, width % 3))
    ]
    vectors = on_grid(np.hstack(parts) / np.sqrt(width))
    codebook = Codebook(IndexOptions(), {}, vectors[: random.integers(1, 30)])
    concepts = codebook.concepts_of(vectors)
    graphs = [random.integers(0, 200, random.integers(1, 40), np.int32) for _ in range(rows)]
    index = Index.empty(codebook)
    for step in np.split(np.arange(200), [3, 180, 181, 185]):
        index = index.with_entries(vectors[step], concepts[step])
    for step in np.split(np.arange(rows), [1, rows - 4, rows - 3]):
        index = index.with_graphs([graphs[row] for row in step])
    return index, graphs


def distances_from_first(index, graphs, node, factor):
    arrays = [nodes_and_factors(index.vectors[g].tolist(), index.concepts[g]) for g in graphs]
    nodes, factors = arrays[0]
    return np.array([term(nodes, hit[0], *node) + term(factors, hit[1], *factor) for hit in arrays])


def priced_bounds(index, rows, *penalties):
    probe = index.stored_probe(0)
    pair, goods = (probe, index.vectors, index.bags), goods_of(probe)
    return np.array([pair_bound(*pair, row, *penalties, np.inf, goods) for row in rows])


@pytest.mark.parametrize("width", [3, 4, 96, 128])
def test_distances_between_tiles_are_exact(width):
    vectors = random_index(np.random.default_rng(width), width)[0].vectors
    query, hit = np.arange(19, dtype=np.int32), np.arange(100, 123, dtype=np.int32)
    found = node_distances(tiled(vectors, query), vectors, hit)
    gaps = vectors[hit, None].astype(np.float64) - vectors[query]
    assert (found[:23, :19] == (gaps**2).sum(axis=2)).all()


@pytest.mark.parametrize("seed", range(30))
def test_no_bound_exceeds_the_distance(seed):
    random = np.random.default_rng(seed)
    prices = random.choice([0, 1e-3, 0.1, 0.5, 1, 2, 7.5, 1e6], (2, 3))
    node, factor = (Penalties(*each) for each in prices.tolist())
    index, graphs = random_index(random, [4, 7, 96][seed % 3])
    probe, exact = index.stored_probe(0), distances_from_first(index, graphs, node, factor)
    allowed = exact * (1 + 1e-6) + 1e-4

    for rows in (np.arange(150), np.arange(0, 150, 7), np.array([149])):
        for ceiling in (np.inf, np.median(allowed)):
            kept, lower = bounds.survivors(index, probe, node, factor, rows, ceiling, Control())
            assert set(rows[allowed[rows] <= ceiling]) <= set(kept)
            assert (lower <= allowed[kept]).all()
    assert (priced_bounds(index, np.arange(150), node, factor) <= allowed).all()


def test_the_dearest_factors_keep_four_decimals():
    node, factor = PAPER[0], Penalties(1e6, 1e6, 1e6)
    index, graphs = random_index(np.random.default_rng(0), 96)

    def distance(query, hit):
        pair = index.stored_probe(query), index.vectors, index.bags, hit
        return pair_distance(*pair, node, factor, np.inf, Control().flag)

    assert max(distance(row, row) for row in range(150)) < 1e-6
    exact = distances_from_first(index, graphs, node, factor)
    assert [distance(0, row) for row in range(150)] == pytest.approx(exact, abs=1e-6, rel=0)


def test_the_bounds_are_worth_having():
    index, graphs = random_index(np.random.default_rng(0), 96)
    probe, exact = index.stored_probe(0), distances_from_first(index, graphs, *PAPER)
    rows = np.arange(1, 150)
    _, rough = bounds.survivors(index, probe, *PAPER, rows, np.inf, Control())
    tight = priced_bounds(index, rows, *PAPER)
    assert rough.sum() > bounds.size_bounds(probe, index.bags, *PAPER, rows).sum()
    assert np.median(tight / exact[rows]) > 0.95


def test_a_count_past_16_bits_keeps_the_bound_valid():
    index, _ = random_index(np.random.default_rng(0), 96)
    index = index.with_graphs([np.full(70_000, 5, np.int32)] * 2)
    rows = np.arange(152)
    _, lower = bounds.survivors(index, index.stored_probe(150), *PAPER, rows, np.inf, Control())
    assert lower[151] <= 0


@pytest.mark.parametrize(("limit", "within"), [(1, np.inf), (10, np.inf), (400, 12), (None, 14)])
def test_rerank_solves_every_hit(limit, within):
    index, graphs = random_index(np.random.default_rng(1), 96, rows=900)
    probe, exact = index.stored_probe(0), distances_from_first(index, graphs, *PAPER)
    rows, rough = bounds.survivors(index, probe, *PAPER, np.arange(900), np.inf, Control())
    hits = [row for row in exact.argsort()[:limit] if exact[row] <= within]
    for lower in (rough, np.zeros(900)):
        threshold = np.array([within], np.float64)
        found, distances, _ = rerank(index, probe, *PAPER, rows, lower, limit, threshold, Control())
        assert set() < set(hits) <= set(found)
        assert distances == pytest.approx(exact[found], abs=1e-4)
