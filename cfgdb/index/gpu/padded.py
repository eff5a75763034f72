"""Batched torch Sinkhorn: the fused kernel's steps, on problems padded to one shape."""

from typing import NamedTuple

import torch
from torch import Tensor

from cfgdb.control import Control
from cfgdb.index.gpu.bounds import cost_table
from cfgdb.index.gpu.graphs import Comparison, Graphs
from cfgdb.index.gpu.schedule import FIRST_EPSILON, ITERATIONS, STAGES
from cfgdb.index.options import Penalties

_TINY = 1e-30


class _Items(NamedTuple):
    """One side of each pair. Past a graph's last item, counts and shares are 0."""

    vectors: Tensor
    counts: Tensor
    shares: Tensor
    """(pairs, factors, items)."""
    spreads: Tensor


class _Problems(NamedTuple):
    """Balanced, by a last row and a last column that take the other side's surplus for nothing."""

    costs: Tensor
    supply: Tensor
    demand: Tensor


def pair_bytes(side: int, width: int) -> int:
    """The most memory that a pair takes, if neither graph has as many as `side` items."""
    return 64 * side * side + 16 * side * width


def transport_bounds(
    comparison: Comparison,
    owners: Tensor,
    rows: Tensor,
    control: Control,
    dtype: torch.dtype = torch.float32,
) -> Tensor:
    """Lower and upper bounds, (2, pairs), on what matching the smaller sides in full costs."""
    query, hit = _items(comparison.queries, owners), _items(comparison.stored, rows)
    nodes = cost_table(query.vectors, hit.vectors)
    # For independent x and y, |Ex − Ey|² = E|x − y|² − spread(x) − spread(y). TF32 spares float64.
    between = nodes.double() - query.spreads[:, :, None] - hit.spreads[:, None, :]
    factors = (query.shares @ between @ hit.shares.mT).clamp_(min=0)
    ones = (query.shares.any(2), hit.shares.any(2))
    by_nodes = _bracket(_pose(nodes.to(dtype), query.counts, hit.counts, comparison.node), control)
    return by_nodes + _bracket(_pose(factors.to(dtype), *ones, comparison.factor), control)


def _items(graphs: Graphs, which: Tensor) -> _Items:
    sizes = graphs.sizes(which)
    slots = torch.arange(int(sizes.items.max()), device=which.device)
    at = graphs.starts[which, None] + slots
    present = at < graphs.starts[which + 1, None]
    at = at * present
    in_factor = graphs.factors[at][:, None, :] == slots[: int(sizes.factors.max()), None]
    return _Items(
        graphs.vectors[graphs.entries[at]],
        graphs.counts[at] * present,
        in_factor * (graphs.shares[at] * present).double()[:, None, :],
        graphs.spreads[at],
    )


def _pose(distances: Tensor, supply: Tensor, demand: Tensor, penalties: Penalties) -> _Problems:
    supply, demand = supply.to(distances.dtype), demand.to(distances.dtype)
    costs = (penalties.substitute * distances).clamp_(max=penalties.delete + penalties.insert)
    costs *= (supply[:, :, None] > 0) & (demand[:, None, :] > 0)
    surplus = supply.sum(1, keepdim=True) - demand.sum(1, keepdim=True)
    return _Problems(
        torch.nn.functional.pad(costs, (0, 1, 0, 1)),
        torch.cat([supply, (-surplus).clamp(min=0)], 1)[:, :, None],
        torch.cat([demand, surplus.clamp(min=0)], 1)[:, None, :],
    )


def _bracket(problems: _Problems, control: Control) -> Tensor:
    """Within a stage the potentials f and g are fixed, and an iteration only scales the plan."""
    costs, supply, demand = problems
    largest = costs.amax((1, 2), keepdim=True).clamp(min=1e-12)
    live = (supply > 0) & (demand > 0)
    f, g, epsilon = torch.zeros_like(supply), torch.zeros_like(demand), largest * FIRST_EPSILON
    for _ in range(STAGES):
        control.check()
        plan = torch.where(live, ((f + g - costs) / epsilon).exp(), 0)
        y = torch.ones_like(demand)
        for _ in range(ITERATIONS):
            x = supply / (plan * y).sum(2, keepdim=True).clamp(min=_TINY)
            y = demand / (plan * x).sum(1, keepdim=True).clamp(min=_TINY)
        f = f + epsilon * torch.where(supply > 0, x, 1).log()
        g = g + epsilon * torch.where(demand > 0, y, 1).log()
        epsilon = epsilon / 2
    f = torch.where(f.abs() <= 2 * largest, f, 0)
    return torch.stack([_dual_value(problems, f), _rounded_cost(problems, plan * x * y)])


def _dual_value(problems: _Problems, f: Tensor) -> Tensor:
    """A lower bound, whatever f is.

    Proof: afterwards f[i] + g[j] ≤ costs[i, j] wherever there is mass, so weak duality applies.
    """
    costs, supply, demand = problems
    g = torch.where(supply > 0, costs - f, torch.inf).amin(1, keepdim=True)
    f = torch.where(demand > 0, costs - g, torch.inf).amin(2, keepdim=True)
    return (supply * f).sum((1, 2)) + (demand * g).sum((1, 2))


def _rounded_cost(problems: _Problems, plan: Tensor) -> Tensor:
    """An upper bound, from a plan that overfills no column (Altschuler, Weed and Rigollet, 2017).

    Proof: once overfull rows are scaled down, what rows and columns lack adds up to the same, and
    its outer product, over that sum, completes a feasible plan.
    """
    costs, supply, demand = problems
    plan = plan * (supply / plan.sum(2, keepdim=True).clamp(min=_TINY)).clamp(max=1)
    unsent = (supply - plan.sum(2, keepdim=True)).clamp(min=0)
    unmet = (demand - plan.sum(1, keepdim=True)).clamp(min=0)
    plan = plan + unsent / unsent.sum(1, keepdim=True).clamp(min=_TINY) * unmet
    return (plan * costs).sum((1, 2))
