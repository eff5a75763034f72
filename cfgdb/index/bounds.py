"""Lower bounds on Δ that are cheap enough for every candidate. They hold for any penalties ≥ 0.

Write cap = delete + insert, and call (cap − substitute·d²)⁺ the saving of matching two items. A
term of Δ between n query items and m hit items is then delete·n + insert·m − the greatest total
saving of a matching, so an upper bound on the saving is a lower bound on the term.
"""

import numpy as np

from cfgdb.index.arrays import Bags, Positions, Probe, Reals, Vectors, kernel
from cfgdb.index.options import Penalties
from cfgdb.index.snapshot import Index

_BLOCK_PRODUCTS = 2**18
"""Multiplications in one matrix product: few enough to stay in cache and on one BLAS thread."""

_ROUNDING = 2.0**-22
"""More than float32 loses, relatively, for each number that it adds up."""


def survivors(
    index: Index, probe: Probe, node: Penalties, factor: Penalties, rows: Positions, ceiling: float
) -> tuple[Positions, Reals]:
    """The rows that no bound puts past the ceiling, with their bounds."""
    bags = index.bags
    rows = rows[size_bounds(probe, bags, node, factor, rows) <= ceiling]
    entries = _entries_of(bags, rows, len(index.vectors))
    savings = _best_savings(probe, index.vectors, entries, node, factor)
    bounds = _nearest_item_bounds(probe, bags, node, factor, rows, savings)
    kept = np.flatnonzero(bounds <= ceiling)
    return rows[kept], bounds[kept]


@kernel
def size_bounds(
    probe: Probe, bags: Bags, node: Penalties, factor: Penalties, rows: Positions
) -> Reals:
    """What the gaps in the numbers of nodes and factors cost.

    Proof: a matching has at most min(n, m) pairs, and each saves at most cap.
    """
    bounds = np.empty(len(rows))
    for position, row in enumerate(rows):
        nodes = bags.node_counts[row] - probe.node_count
        factors = bags.factor_counts[row] - probe.factor_count
        bounds[position] = max(nodes * node.insert, -nodes * node.delete)
        bounds[position] += max(factors * factor.insert, -factors * factor.delete)
    return bounds


@kernel
def _nearest_item_bounds(
    probe: Probe, bags: Bags, node: Penalties, factor: Penalties, rows: Positions, savings: Vectors
) -> Reals:
    """What it costs if each hit item is matched to its nearest query item, taken or not.

    Proof: with s the best saving of a hit item and any price p ≥ 0, a matching of at most n pairs
    saves at most n·p + Σ (s − p)⁺; p is tried at 0, cap/2 and cap. For a hit factor g with nodes x,
    |f − g|² = E|f − x|² − spread(g), and (·)⁺ is convex, so g saves at most the mean over x of
    (cap − substitute·(min over query factors f of |f − x|² − spread(g)))⁺.
    """
    starts, entries, counts, _, shares, spreads, node_counts, factor_counts = bags
    node_cap, factor_cap = node.delete + node.insert, factor.delete + factor.insert
    zero, price, substitute = np.float32(0), np.float32(node_cap / 2), np.float32(factor.substitute)
    bounds = np.empty(len(rows))
    for position, row in enumerate(rows):
        free = priced = by_factors = zero
        # Unsigned indices spare numba its check for negative ones.
        for item in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            entry, count = np.uint32(entries[item]), np.float32(counts[item])
            free += count * savings[entry, 0]
            priced += count * max(savings[entry, 0] - price, zero)
            by_factors += shares[item] * max(savings[entry, 1] + substitute * spreads[item], zero)
        n, m = probe.node_count, node_counts[row]
        saved = min(float(free), float(priced) + n * node_cap / 2, n * node_cap)
        unmatched = node.delete * n + node.insert * m
        rounding = _ROUNDING * (starts[row + 1] - starts[row] + 4)
        n, m = probe.factor_count, factor_counts[row]
        saved += min(float(by_factors), min(n, m) * factor_cap)
        bounds[position] = (
            unmatched + factor.delete * n + factor.insert * m - saved * (1 + rounding)
        )
    return bounds


@kernel
def _entries_of(bags: Bags, rows: Positions, entry_count: int) -> Positions:
    """The entries that the rows use, or all of them if the rows are likely to use most."""
    starts, entries = bags.starts, bags.entries
    if 2 * len(rows) > len(starts):
        return np.arange(entry_count)
    used = np.zeros(entry_count, np.bool_)
    for row in rows:
        for item in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            used[np.uint32(entries[item])] = True
    return np.flatnonzero(used)


@kernel
def _best_savings(
    probe: Probe, vectors: Vectors, entries: Positions, node: Penalties, factor: Penalties
) -> Vectors:
    """For each entry, what it saves with the nearest query node, and with the nearest factor.

    The second is not yet cut off at zero, because the spread of a hit's factor will raise it.
    """
    savings = np.empty((len(vectors), 2), np.float32)
    query_norms = (probe.vectors**2).sum(axis=1)
    step = max(_BLOCK_PRODUCTS // probe.vectors.size, 16)
    block, norms = np.empty((step, vectors.shape[1]), np.float32), np.empty(step, np.float32)
    for start in range(0, len(entries), step):
        chosen = entries[start : start + step]
        for column, entry in enumerate(chosen):
            norm = np.float32(0)
            for axis in range(vectors.shape[1]):
                block[column, axis] = vectors[entry, axis]
                norm += vectors[entry, axis] * vectors[entry, axis]
            norms[column] = norm
        to_node, to_factor = _least(probe, query_norms, probe.vectors @ block[: len(chosen)].T)
        for column, entry in enumerate(chosen):
            cost = node.substitute * (norms[column] + to_node[column])
            savings[entry, 0] = max(node.delete + node.insert - cost, 0.0)
            cost = factor.substitute * (norms[column] + to_factor[column])
            savings[entry, 1] = factor.delete + factor.insert - cost
    return savings


@kernel
def _least(probe: Probe, query_norms: Vectors, dots: Vectors) -> tuple[Vectors, Vectors]:
    """Squared distances to the nearest query node and factor, less the entries' squared norms."""
    count = dots.shape[1]
    to_node, to_factor = np.full(count, np.inf, np.float32), np.full(count, np.inf, np.float32)
    mean = np.zeros(count, np.float32)
    for item in range(len(dots)):
        norm, share = query_norms[item], probe.shares[item]
        for column in range(count):
            distance = norm - np.float32(2) * dots[item, column]
            to_node[column] = min(to_node[column], distance)
            mean[column] += share * distance
        if item + 1 == len(dots) or probe.factors[item + 1] != probe.factors[item]:
            spread = np.float32(probe.spreads[item] + 4 * _ROUNDING * (len(dots) + 4))
            for column in range(count):
                to_factor[column] = min(to_factor[column], mean[column] - spread)
                mean[column] = 0
    return to_node, to_factor
