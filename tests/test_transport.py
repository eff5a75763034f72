"""The solver and every bound, against SciPy, for seeded random problems and penalties."""

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

from cfgdb.control import Control
from cfgdb.index import bounds
from cfgdb.index.arrays import on_grid
from cfgdb.index.codebook import Codebook
from cfgdb.index.options import IndexOptions, Penalties
from cfgdb.index.sinkhorn import dual_values
from cfgdb.index.snapshot import Index
from cfgdb.index.transport import lower_bound, pose, solve
from tests.oracle import nodes_and_factors, term

RUNNING = np.zeros(1, bool)


def random_penalties(random):
    return Penalties(*random.choice([0, 0.1, 0.5, 1, 2, 7.5], 3).tolist())


def random_problems(count, penalties=None):
    """Each with its optimum, from the full matrix in which deleting and inserting are choices."""
    random = np.random.default_rng(0)
    for _ in range(count):
        hit, query = (random.integers(1, 4, random.integers(1, 9), np.int32) for _ in range(2))
        distances = random.random((len(hit), len(query))).round(random.choice([1, 6])) * 2
        prices = penalties or random_penalties(random)
        m, n = hit.sum(), query.sum()
        full = np.zeros((m + n, n + m))
        full[:m, :n] = prices.substitute * distances.repeat(hit, 0).repeat(query, 1)
        full[:m, n:], full[m:, :n] = prices.insert, prices.delete
        yield pose(distances, hit, query, prices), full[linear_sum_assignment(full)].sum()


def test_the_solver_finds_the_optimum_and_a_flow_that_reaches_it():
    for problem, optimum in random_problems(1500):
        cost, flow = solve(problem, np.inf, RUNNING)
        assert cost == pytest.approx(optimum, abs=1e-9)
        assert (flow.T * problem.costs).sum() + problem.fixed == pytest.approx(optimum, abs=1e-9)
        assert (flow.sum(axis=0) == problem.supply).all()
        assert (flow.sum(axis=1) <= problem.capacity).all()
        assert lower_bound(problem) <= optimum + 1e-9


def test_the_solver_gives_up_only_past_the_ceiling_or_when_cancelled():
    for problem, optimum in random_problems(200):
        assert solve(problem, optimum + 1e-6, RUNNING)[0] == pytest.approx(optimum)
        assert solve(problem, optimum - 1e-6, RUNNING)[0] == np.inf
        assert solve(problem, np.inf, np.ones(1, bool))[0] == np.inf


@pytest.mark.parametrize("penalties", [None, Penalties(1.0, 0.5, 0.5)])
def test_sinkhorn_bounds_a_ragged_batch_from_below(penalties):
    problems, optima = zip(*random_problems(100, penalties), strict=True)
    gaps = optima - dual_values(problems, torch.device("cpu"), Control())
    assert gaps.min() > -1e-9
    assert np.median(gaps) < 0.05


@pytest.mark.parametrize("seed", range(25))
def test_the_bounds_on_all_candidates_never_exceed_the_distance(seed):
    random = np.random.default_rng(seed)
    node, factor = random_penalties(random), random_penalties(random)
    options = IndexOptions(
        **{f"node_{name}": value for name, value in node._asdict().items()},
        **{f"factor_{name}": value for name, value in factor._asdict().items()},
    )
    vectors = on_grid(random.uniform(-0.5, 0.5, (30, 4)))
    codebook = Codebook(options, {}, vectors[: random.integers(1, 8)])
    concepts = codebook.concepts_of(vectors)
    graphs = [random.integers(0, 30, random.integers(1, 15), np.int32) for _ in range(60)]
    index = Index.empty(codebook).with_entries(vectors, concepts).with_graphs(graphs)

    arrays = [nodes_and_factors(vectors[graph].tolist(), concepts[graph]) for graph in graphs]
    distances = np.array(
        [term(arrays[0][0], hit[0], *node) + term(arrays[0][1], hit[1], *factor) for hit in arrays]
    )
    for rows in (np.arange(60), np.arange(0, 60, 7)):
        for ceiling in (np.inf, np.median(distances)):
            kept, lower = bounds.survivors(
                index, index.stored_probe(0), node, factor, rows, ceiling + 1e-9, Control()
            )
            assert set(rows[distances[rows] <= ceiling]) <= set(kept)
            assert (lower <= distances[kept] + 1e-9).all()
