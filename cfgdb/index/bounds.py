"""Lower bounds on Δ that are cheap enough for every candidate. They hold for any penalties ≥ 0.

Write cap = delete + insert, and call (cap − substitute·d²)⁺ the saving of matching two items. A
term of Δ between n query items and m hit items is then delete·n + insert·m − the greatest total
saving of a matching, so an upper bound on the saving is a lower bound on the term.
"""

import numpy as np

from cfgdb.index.arrays import Bags, Counts, Positions, Probe, Reals, Vectors, kernel
from cfgdb.index.options import Penalties
from cfgdb.index.snapshot import Index

_BLOCK_CELLS = 2**16
"""Dot products computed at once: a block this size stays in cache."""

_ROUNDING = 1e-5
"""More than float32 can be off by in a distance to a factor."""


def survivors(
    index: Index, probe: Probe, rows: Positions, ceiling: float
) -> tuple[Positions, Reals]:
    """The rows that no bound puts past the ceiling, with their bounds."""
    rows = rows[size_bounds(index, probe, rows) <= ceiling]
    bounds = nearest_item_bounds(index, probe, rows)
    kept = np.flatnonzero(bounds <= ceiling)
    return rows[kept], bounds[kept]


def size_bounds(index: Index, probe: Probe, rows: Positions) -> Reals:
    """What the gaps in the numbers of nodes and factors cost.

    Proof: a matching has at most min(n, m) pairs, and each saves at most cap.
    """
    options, bags = index.codebook.options, index.bags
    return _size_bounds(probe, bags, options.node_penalties, options.factor_penalties, rows)


def nearest_item_bounds(index: Index, probe: Probe, rows: Positions) -> Reals:
    """What it costs if each hit item is matched to its nearest query item, taken or not.

    Proof: with s the best saving of a hit item and any price p ≥ 0, a matching of at most n pairs
    saves at most n·p + Σ (s − p)⁺. For a hit factor g with nodes x and any query factor f,
    |f − g|² = E|f − x|² − spread(g), and (·)⁺ is convex, so its saving is at most the mean, over
    its nodes, of the saving at the distance min over f of |f − x|², less spread(g).
    """
    options, bags, vectors = index.codebook.options, index.bags, index.vectors
    entries = _entries_of(bags, rows, len(vectors))
    reach = np.empty((len(vectors), 2), np.float32)
    step = max(_BLOCK_CELLS // len(probe.vectors), 64)
    for start in range(0, len(entries), step):
        block = entries[start : start + step]
        chosen = vectors[block]
        _reach(probe, probe.vectors @ chosen.T, chosen, block, reach)
    return _item_bounds(probe, bags, options.node_penalties, options.factor_penalties, rows, reach)


@kernel
def _size_bounds(
    probe: Probe, bags: Bags, node: Penalties, factor: Penalties, rows: Positions
) -> Reals:
    bounds = np.empty(len(rows))
    for position, row in enumerate(rows):
        nodes = bags.node_counts[row] - probe.node_count
        factors = bags.factor_counts[row] - probe.factor_count
        bounds[position] = max(nodes * node.insert, -nodes * node.delete) + max(
            factors * factor.insert, -factors * factor.delete
        )
    return bounds


@kernel
def _entries_of(bags: Bags, rows: Positions, entry_count: int) -> Positions:
    used = np.zeros(entry_count, np.bool_)
    for row in rows:
        for item in range(bags.starts[row], bags.starts[row + 1]):
            used[bags.entries[item]] = True
    return np.flatnonzero(used)


@kernel
def _reach(probe: Probe, dots: Vectors, vectors: Vectors, entries: Counts, reach: Vectors) -> None:
    """Fill in each entry's squared distance to the nearest query node and query factor."""
    to_node, to_factor = np.full((2, len(entries)), np.inf, np.float32)
    running = np.zeros(len(entries), np.float32)
    for item in range(len(dots)):
        norm, share = (probe.vectors[item] ** 2).sum(), probe.shares[item]
        for column in range(len(entries)):
            distance = norm - np.float32(2) * dots[item, column]
            to_node[column] = min(to_node[column], distance)
            running[column] += share * distance
        if item + 1 == len(dots) or probe.factors[item + 1] != probe.factors[item]:
            spread = probe.spreads[item] + np.float32(_ROUNDING)
            for column in range(len(entries)):
                to_factor[column] = min(to_factor[column], running[column] - spread)
                running[column] = 0
    for column, entry in enumerate(entries):
        norm = np.float32(0)
        for axis in range(vectors.shape[1]):
            norm += vectors[column, axis] * vectors[column, axis]
        reach[entry, 0], reach[entry, 1] = norm + to_node[column], norm + to_factor[column]


@kernel
def _item_bounds(
    probe: Probe, bags: Bags, node: Penalties, factor: Penalties, rows: Positions, reach: Vectors
) -> Reals:
    node_cap, factor_cap = node.delete + node.insert, factor.delete + factor.insert
    bounds = np.empty(len(rows))
    for position, row in enumerate(rows):
        saving = dear_saving = factor_saving = 0.0
        for item in range(bags.starts[row], bags.starts[row + 1]):
            entry = bags.entries[item]
            best = max(node_cap - node.substitute * reach[entry, 0], 0.0)
            saving += bags.counts[item] * best
            dear_saving += bags.counts[item] * max(best - node_cap / 2, 0.0)
            distance = reach[entry, 1] - bags.spreads[item]
            factor_saving += bags.shares[item] * max(factor_cap - factor.substitute * distance, 0.0)
        n, m = probe.node_count, bags.node_counts[row]
        saving = min(saving, dear_saving + n * node_cap / 2, n * node_cap)
        bounds[position] = node.delete * n + node.insert * m - saving
        n, m = probe.factor_count, bags.factor_counts[row]
        factor_saving = min(factor_saving, min(n, m) * factor_cap)
        bounds[position] += factor.delete * n + factor.insert * m - factor_saving
    return bounds
