"""The solver and Sinkhorn, against SciPy, for seeded random problems and penalties."""

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment

from cfgdb.control import Control
from cfgdb.index.options import Penalties
from cfgdb.index.sinkhorn import dual_values
from cfgdb.index.transport import lower_bound, pose, solve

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
