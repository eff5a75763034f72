"""Δ between a query and stored graphs, solved exactly."""

import numpy as np

from cfgdb.index.arrays import Bags, Counts, Flag, Positions, Probe, Reals, Vectors, kernel
from cfgdb.index.options import Penalties
from cfgdb.index.transport import Problem, lower_bound, pose, solve

DECIMALS = 4
"""Distances are rounded to this many places before they are ordered."""


@kernel
def with_slack(threshold: float) -> float:
    """The most that a distance, or a computed bound on it, can be and still round to a tie."""
    return threshold * (1 + 1e-6) + 1.5 * 10.0**-DECIMALS


@kernel
def node_distances(query: Vectors, vectors: Vectors, entries: Counts) -> Vectors:
    """Squared distances, of shape (entries, query)."""
    distances = np.empty((len(entries), len(query)), np.float32)
    last = len(query) - 1
    for item, entry in enumerate(entries):
        # Four sums at a time share each load of the entry. Past the end, the last is repeated.
        for a in range(0, len(query), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            to_a = to_b = to_c = to_d = np.float32(0)
            for axis in range(query.shape[1]):
                value = vectors[entry, axis]
                to_a += (value - query[a, axis]) * (value - query[a, axis])
                to_b += (value - query[b, axis]) * (value - query[b, axis])
                to_c += (value - query[c, axis]) * (value - query[c, axis])
                to_d += (value - query[d, axis]) * (value - query[d, axis])
            distances[item, a], distances[item, b] = to_a, to_b
            distances[item, c], distances[item, d] = to_c, to_d
    return distances


@kernel
def factor_distances(probe: Probe, bags: Bags, row: int, nodes: Vectors) -> Reals:
    """Squared distances between factors, of shape (hit, query), from those between their nodes.

    For independent x and y, |Ex − Ey|² = E|x − y|² − spread(x) − spread(y). So the factors' means
    are never formed, and never stored.
    """
    distances = np.zeros((bags.factor_counts[row], probe.factor_count))
    for item in range(len(nodes)):
        at = bags.starts[row] + item
        factor, share, spread = bags.factors[at], float(bags.shares[at]), float(bags.spreads[at])
        for own in range(nodes.shape[1]):
            between = nodes[item, own] - spread - probe.spreads[own]
            distances[factor, probe.factors[own]] += share * probe.shares[own] * between
    return np.maximum(distances, 0.0)


@kernel
def pose_pair(
    probe: Probe, vectors: Vectors, bags: Bags, row: int, node: Penalties, factor: Penalties
) -> tuple[Problem, Problem]:
    """The node term and the factor term of Δ from the probe to a stored graph."""
    items = slice(bags.starts[row], bags.starts[row + 1])
    nodes = node_distances(probe.vectors, vectors, bags.entries[items])
    factors = factor_distances(probe, bags, row, nodes)
    hit_ones, query_ones = np.ones(len(factors), np.int32), np.ones(probe.factor_count, np.int32)
    return (
        pose(nodes, bags.counts[items], probe.counts, node),
        pose(factors, hit_ones, query_ones, factor),
    )


@kernel
def nearest(
    probe: Probe,
    vectors: Vectors,
    bags: Bags,
    node: Penalties,
    factor: Penalties,
    rows: Positions,
    bounds: Reals,
    limit: int,
    threshold: Reals,
    cancelled: Flag,
) -> tuple[Reals, int]:
    """Δ for every row that may be among the `limit` nearest, and how many were given to the solver.

    `bounds` are lower bounds in ascending order. Rows shown to be farther than `threshold[0]` get
    infinity. The threshold falls as hits are found, and another thread may lower it too.
    """
    distances = np.full(len(rows), np.inf)
    best = np.full(min(limit, len(rows) + 1), np.inf)
    solved = 0
    for position, row in enumerate(rows):
        ceiling = with_slack(threshold[0])
        if bounds[position] > ceiling or cancelled[0]:
            break
        nodes, factors = pose_pair(probe, vectors, bags, row, node, factor)
        node_bound = lower_bound(nodes)
        if node_bound + lower_bound(factors) > ceiling:
            continue
        solved += 1
        factor_term, _ = solve(factors, ceiling - node_bound, cancelled)
        if factor_term == np.inf:
            continue
        distances[position] = factor_term + solve(nodes, ceiling - factor_term, cancelled)[0]
        _replace_largest(best, distances[position])
        threshold[0] = min(threshold[0], best[0])
    return distances, solved


@kernel
def _replace_largest(heap: Reals, value: float) -> None:
    """Keep the smallest values seen in a max-heap of fixed size."""
    if value >= heap[0]:
        return
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= value:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = value
