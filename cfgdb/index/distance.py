"""Δ between a query and stored graphs, solved exactly."""

import numpy as np

from cfgdb.index.arrays import Bags, Flag, Probe, Reals, Vectors, kernel
from cfgdb.index.options import Penalties
from cfgdb.index.prices import STEPS, adjust_prices, as_goods, market_bound, open_market
from cfgdb.index.tiles import node_distances
from cfgdb.index.transport import Problem, lower_bound, pose, solve

DECIMALS = 4
"""Distances are rounded to this many places before they are ordered."""


@kernel
def with_slack(threshold: float) -> float:
    """The most that a distance, or a computed bound on it, can be and still round to a tie."""
    return threshold * (1 + 1e-6) + 1.5 * 10.0**-DECIMALS


@kernel
def factor_distances(probe: Probe, bags: Bags, row: int, nodes: Vectors) -> Reals:
    """Squared distances between factors, of shape (hit, query), from those between their nodes.

    For independent x and y, |Ex − Ey|² = E|x − y|² − spread(x) − spread(y). So the factors' means
    are never formed, and never stored.
    """
    first, stop = bags.starts[row], bags.starts[row + 1]
    factors, shares, spreads = bags.factors, bags.shares, bags.spreads
    own_factors, own_shares, own_spreads = probe.factors, probe.shares, probe.spreads
    distances = np.empty((bags.factor_counts[row], probe.factor_count))
    mean = np.zeros(nodes.shape[1])
    for item in range(first, stop):
        factor, share = factors[item], shares[item]
        for own in range(len(mean)):
            mean[own] += share * nodes[item - first, own]
        if item + 1 == stop or factors[item + 1] != factor:
            total, spread = 0.0, spreads[item]
            for own, own_factor in enumerate(own_factors):
                total += own_shares[own] * mean[own]
                if own + 1 == len(own_factors) or own_factors[own + 1] != own_factor:
                    distances[factor, own_factor], total = total - spread - own_spreads[own], 0.0
            mean[:] = 0.0
    return distances


@kernel
def pose_pair(
    probe: Probe, vectors: Vectors, bags: Bags, row: int, node: Penalties, factor: Penalties
) -> tuple[Problem, Problem]:
    """The node term and the factor term of Δ from the probe to a stored graph."""
    items = slice(bags.starts[row], bags.starts[row + 1])
    nodes = node_distances(probe.tiles, vectors, bags.entries[items])
    factors = factor_distances(probe, bags, row, nodes)
    hit_ones, query_ones = np.ones(len(factors), np.int32), np.ones(probe.factor_count, np.int32)
    return (
        pose(nodes, bags.counts[items], probe.counts, node),
        pose(factors, hit_ones, query_ones, factor),
    )


@kernel
def goods_of(probe: Probe) -> tuple[Vectors, Vectors]:
    """The prices of the query's nodes and factors, which `pair_bound` carries from hit to hit."""
    return as_goods(probe.counts), as_goods(np.ones(probe.factor_count, np.int32))


@kernel
def pair_bound(
    probe: Probe,
    vectors: Vectors,
    bags: Bags,
    row: int,
    node: Penalties,
    factor: Penalties,
    ceiling: float,
    goods: tuple[Vectors, Vectors],
) -> float:
    """A lower bound on Δ from pricing both terms, for a few rounds or until past the ceiling."""
    items = slice(bags.starts[row], bags.starts[row + 1])
    distances = node_distances(probe.tiles, vectors, bags.entries[items])
    between = factor_distances(probe, bags, row, distances)
    ones = np.ones(len(between), np.int32)
    nodes = open_market(goods[0], distances, bags.counts[items], probe.node_count, node)
    factors = open_market(goods[1], between, ones, probe.factor_count, factor)
    node_bound, factor_bound = max(market_bound(nodes), 0.0), max(market_bound(factors), 0.0)
    for step in STEPS:
        if node_bound + factor_bound > ceiling:
            break
        adjust_prices(nodes, step)
        adjust_prices(factors, step)
        node_bound = max(node_bound, market_bound(nodes))
        factor_bound = max(factor_bound, market_bound(factors))
    return node_bound + factor_bound


@kernel
def pair_distance(
    probe: Probe,
    vectors: Vectors,
    bags: Bags,
    row: int,
    node: Penalties,
    factor: Penalties,
    ceiling: float,
    cancelled: Flag,
) -> float:
    """Δ, or infinity once it is shown to be past the ceiling."""
    nodes, factors = pose_pair(probe, vectors, bags, row, node, factor)
    factor_term, _ = solve(factors, ceiling - lower_bound(nodes), cancelled)
    if factor_term == np.inf:
        return np.inf
    return factor_term + solve(nodes, ceiling - factor_term, cancelled)[0]
