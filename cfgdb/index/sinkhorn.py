"""The funnel's Sinkhorn: the paper's, in the log domain, or the fused kernel on a GPU."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from cfgdb.control import Control
from cfgdb.index.arrays import Positions, Probe, Reals
from cfgdb.index.device import choose_device
from cfgdb.index.distance import pose_pair
from cfgdb.index.gpu.search import shortlist_bounds
from cfgdb.index.snapshot import Index
from cfgdb.index.threads import one_thread
from cfgdb.index.transport import Problem

# Section 6.1 of the paper.
EPSILON, ITERATIONS = 0.01, 200

_COOLING = 0.8
"""ε starts at the largest cost and shrinks by this much each iteration, which converges sooner."""

_BATCH_CELLS = 2**24


def sinkhorn_bounds(
    index: Index, probe: Probe, rows: Positions, device_setting: str, control: Control
) -> Reals:
    """A lower bound on Δ for each row, usually within a few hundredths of it."""
    device, options = choose_device(device_setting), index.codebook.options
    if device.type == "cuda":
        return shortlist_bounds(index, probe, rows, device, control)
    penalties = options.node_penalties, options.factor_penalties
    problems = (
        problem
        for row in rows
        for problem in pose_pair(probe, index.vectors, index.bags, row, *penalties)
    )
    terms = [term for batch in _batches(problems) for term in dual_values(batch, device, control)]
    bounds: Reals = np.reshape(terms, (len(rows), 2)).sum(axis=1)
    return bounds


@torch.inference_mode()
@one_thread(torch.get_num_threads, torch.set_num_threads)
def dual_values(problems: Sequence[Problem], device: torch.device, control: Control) -> Reals:
    """A lower bound on each problem's optimum, from Sinkhorn's potentials.

    Proof: the last step lowers the potentials f and g until f[i] + g[j] ≤ costs[i, j] everywhere,
    and then supply·f + capacity·g is at most the optimum, by weak duality.
    """
    costs, supply, capacity = (torch.from_numpy(part).to(device) for part in _balanced(problems))
    row_potential = _iterate(costs.float(), supply.float(), capacity.float(), control).double()
    reduced = (costs - row_potential[:, :, None]).masked_fill(supply[:, :, None] == 0, torch.inf)
    column_potential = reduced.amin(dim=1)
    values = (supply * row_potential).sum(dim=1) + (capacity * column_potential).sum(dim=1)
    bounds: Reals = values.cpu().numpy() + [problem.fixed for problem in problems]
    return bounds


def _iterate(costs: Tensor, supply: Tensor, capacity: Tensor, control: Control) -> Tensor:
    log_supply, log_capacity = supply.log()[:, :, None], capacity.log()[:, None, :]
    rows = torch.zeros_like(log_supply)
    epsilon = float(costs.max())
    for _ in range(ITERATIONS):
        control.check()
        epsilon, previous = max(epsilon * _COOLING, EPSILON), rows
        columns = -epsilon * ((rows - costs) / epsilon + log_supply).logsumexp(1, keepdim=True)
        rows = -epsilon * ((columns - costs) / epsilon + log_capacity).logsumexp(2, keepdim=True)
        if epsilon == EPSILON and (rows - previous).abs().max() < EPSILON / 20:
            break
    return rows[:, :, 0]


def _balanced(problems: Sequence[Problem]) -> tuple[Reals, Reals, Reals]:
    """One shape for all, padded with no mass. A last, free row fills the spare capacity."""
    rows, columns = np.max([problem.costs.shape for problem in problems], axis=0)
    costs = np.zeros((len(problems), rows + 1, columns))
    supply, capacity = np.zeros((len(problems), rows + 1)), np.zeros((len(problems), columns))
    for at, problem in enumerate(problems):
        rows, columns = problem.costs.shape
        costs[at, :rows, :columns] = problem.costs
        supply[at, :rows], capacity[at, :columns] = problem.supply, problem.capacity
    supply[:, -1] = capacity.sum(axis=1) - supply.sum(axis=1)
    return costs, supply, capacity


def _batches(problems: Iterator[Problem]) -> Iterator[list[Problem]]:
    batch, rows, columns = list[Problem](), 0, 0
    for problem in problems:
        rows, columns = max(rows, len(problem.supply)), max(columns, len(problem.capacity))
        if batch and (len(batch) + 1) * rows * columns > _BATCH_CELLS:
            yield batch
            batch, (rows, columns) = [], problem.costs.shape
        batch.append(problem)
    if batch:
        yield batch
