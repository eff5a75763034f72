"""Sinkhorn in one Triton kernel. A program takes one pair from embeddings to bounds, in registers.

The steps and their proofs are those of `padded`. Graphs are read where they lie, so a batch is
ragged and takes no memory, and a pair is dropped at the first stage that puts it past its ceiling.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from cfgdb.index.gpu.graphs import Comparison
from cfgdb.index.gpu.schedule import FIRST_EPSILON, ITERATIONS, STAGES

SIDES = (16, 32, 64)
"""Of the square tiles. A tile's last row and column are kept for the surplus."""


def transport_bounds(
    comparison: Comparison, owners: Tensor, rows: Tensor, side: int, ceilings: Tensor
) -> Tensor:
    """Lower and upper bounds, (2, pairs), on what matching the smaller sides in full costs."""
    lower, upper = torch.empty_like(ceilings), torch.empty_like(ceilings)
    given = arguments(comparison, owners, rows, ceilings, lower, upper)
    sinkhorn[(len(rows),)](*given, **constants(comparison, side), **options(side))
    return torch.stack([lower, upper])


def arguments(comparison: Comparison, *by_pair: Tensor) -> list[Tensor | float]:
    queries, stored, node, factor = comparison
    read = ("vectors", "starts", "entries", "counts", "factors", "shares", "spreads")
    return [
        *by_pair,
        *(getattr(graphs, name) for graphs in (queries, stored) for name in read),
        *map(float, (node.substitute, node.delete + node.insert)),
        *map(float, (factor.substitute, factor.delete + factor.insert)),
    ]


def constants(comparison: Comparison, side: int) -> dict[str, float]:
    return {
        "side": side,
        "width": comparison.stored.vectors.shape[1],
        "first_epsilon": FIRST_EPSILON,
        "stages": STAGES,
        "iterations": ITERATIONS,
    }


def options(side: int) -> dict[str, int]:
    # A multiplication fused into a sum rounds differently in each thread, and the threads of a
    # program must all leave its loop together.
    return {"num_warps": max(side * side // 512, 1), "enable_fp_fusion": False}


@triton.jit
def sinkhorn(
    owners, rows, ceilings, lowers, uppers,
    q_vectors, q_starts, q_entries, q_counts, q_factors, q_shares, q_spreads,
    h_vectors, h_starts, h_entries, h_counts, h_factors, h_shares, h_spreads,
    node_substitute, node_cap, factor_substitute, factor_cap,
    side: tl.constexpr, width: tl.constexpr,
    first_epsilon: tl.constexpr, stages: tl.constexpr, iterations: tl.constexpr,
):  # fmt: skip
    pair = tl.program_id(0)
    q_entry, q_count, q_share, q_spread, q_ones = _items(
        tl.load(owners + pair), q_starts, q_entries, q_counts, q_factors, q_shares, q_spreads, side
    )
    h_entry, h_count, h_share, h_spread, h_ones = _items(
        tl.load(rows + pair), h_starts, h_entries, h_counts, h_factors, h_shares, h_spreads, side
    )
    nodes = _squared_distances(q_vectors, q_entry, h_vectors, h_entry, side, width)
    between = nodes - q_spread[:, None] - h_spread[None, :]
    between = tl.dot(q_share, between, input_precision="ieee")
    factors = tl.maximum(tl.dot(between, tl.trans(h_share), input_precision="ieee"), 0.0)

    n_costs, n_supply, n_demand = _pose(nodes, q_count, h_count, node_substitute, node_cap, side)
    f_costs, f_supply, f_demand = _pose(
        factors, q_ones, h_ones, factor_substitute, factor_cap, side
    )
    n_f, n_g = tl.zeros([side], tl.float32), tl.zeros([side], tl.float32)
    f_f, f_g = tl.zeros([side], tl.float32), tl.zeros([side], tl.float32)

    ceiling = tl.load(ceilings + pair)
    lower = _dual_value(n_costs, n_supply, n_demand, n_f)
    lower += _dual_value(f_costs, f_supply, f_demand, f_f)
    upper = tl.full([], float("inf"), tl.float32)
    cooling = tl.full([], first_epsilon, tl.float32)
    stage = 0
    while (stage < stages) & (lower <= ceiling):
        n_f, n_g, n_lower, n_upper = _stage(
            n_costs, n_supply, n_demand, n_f, n_g, cooling, iterations
        )
        f_f, f_g, f_lower, f_upper = _stage(
            f_costs, f_supply, f_demand, f_f, f_g, cooling, iterations
        )
        lower, upper = n_lower + f_lower, n_upper + f_upper
        cooling *= 0.5
        stage += 1
    tl.store(lowers + pair, lower)
    tl.store(uppers + pair, upper)


@triton.jit
def _items(graph, starts, entries, counts, factors, shares, spreads, side: tl.constexpr):
    """A graph's entries, counts, shares (factors, items) and spreads, and a 1 for each factor."""
    slots = tl.arange(0, side)
    at = tl.load(starts + graph) + slots
    present = at < tl.load(starts + graph + 1)
    factor = tl.load(factors + at, mask=present, other=-1)
    share = tl.load(shares + at, mask=present, other=0.0)
    return (
        tl.load(entries + at, mask=present, other=0),
        tl.load(counts + at, mask=present, other=0.0),
        tl.where(factor[None, :] == slots[:, None], share[None, :], 0.0),
        tl.load(spreads + at, mask=present, other=0.0),
        tl.where(slots <= tl.max(factor, 0), 1.0, 0.0),
    )


@triton.jit
def _squared_distances(
    q_vectors, q_entry, h_vectors, h_entry, side: tl.constexpr, width: tl.constexpr
):
    """Exact: products of float16 numbers on the grid add up in float32 without rounding."""
    dots = tl.zeros([side, side], tl.float32)
    q_norms, h_norms = tl.zeros([side], tl.float32), tl.zeros([side], tl.float32)
    for start in tl.static_range(0, width, 32):
        axes = start + tl.arange(0, 32)[None, :]
        query = tl.load(q_vectors + q_entry[:, None] * width + axes, mask=axes < width, other=0.0)
        hit = tl.load(h_vectors + h_entry[:, None] * width + axes, mask=axes < width, other=0.0)
        dots = tl.dot(query, tl.trans(hit), dots)
        q_norms += tl.sum(query.to(tl.float32) * query.to(tl.float32), 1)
        h_norms += tl.sum(hit.to(tl.float32) * hit.to(tl.float32), 1)
    return q_norms[:, None] - 2.0 * dots + h_norms[None, :]


@triton.jit
def _pose(distances, supply, demand, substitute, cap, side: tl.constexpr):
    live = (supply[:, None] > 0) & (demand[None, :] > 0)
    surplus = tl.sum(supply, 0) - tl.sum(demand, 0)
    last = tl.arange(0, side) == side - 1
    return (
        tl.where(live, tl.minimum(substitute * distances, cap), 0.0),
        tl.where(last, tl.maximum(-surplus, 0.0), supply),
        tl.where(last, tl.maximum(surplus, 0.0), demand),
    )


@triton.jit
def _stage(costs, supply, demand, f, g, cooling, iterations: tl.constexpr):
    """The potentials after some iterations at one ε, and the two bounds that they give."""
    largest = tl.maximum(tl.max(tl.max(costs, 1), 0), 1e-12)
    epsilon = largest * cooling
    live = (supply[:, None] > 0) & (demand[None, :] > 0)
    plan = tl.exp(tl.where(live, (f[:, None] + g[None, :] - costs) / epsilon, -float("inf")))
    x, y = tl.zeros_like(supply) + 1.0, tl.zeros_like(demand) + 1.0
    done = 0
    while done < iterations:
        x = supply / tl.maximum(tl.sum(plan * y[None, :], 1), 1e-30)
        y = demand / tl.maximum(tl.sum(plan * x[:, None], 0), 1e-30)
        done += 1
    f += epsilon * tl.log(tl.where(supply > 0, x, 1.0))
    g += epsilon * tl.log(tl.where(demand > 0, y, 1.0))
    lower = _dual_value(costs, supply, demand, tl.where(tl.abs(f) <= 2.0 * largest, f, 0.0))
    return f, g, lower, _rounded_cost(costs, supply, demand, plan * x[:, None] * y[None, :])


@triton.jit
def _dual_value(costs, supply, demand, f):
    g = tl.min(tl.where(supply[:, None] > 0, costs - f[:, None], float("inf")), 0)
    f = tl.min(tl.where(demand[None, :] > 0, costs - g[None, :], float("inf")), 1)
    return tl.sum(supply * f, 0) + tl.sum(demand * g, 0)


@triton.jit
def _rounded_cost(costs, supply, demand, plan):
    plan *= tl.minimum(supply / tl.maximum(tl.sum(plan, 1), 1e-30), 1.0)[:, None]
    unsent = tl.maximum(supply - tl.sum(plan, 1), 0.0)
    unmet = tl.maximum(demand - tl.sum(plan, 0), 0.0)
    plan += (unsent / tl.maximum(tl.sum(unsent, 0), 1e-30))[:, None] * unmet[None, :]
    return tl.sum(tl.sum(plan * costs, 1), 0)
