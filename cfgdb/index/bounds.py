"""Lower bounds on Δ that are cheap enough for every candidate. They hold for any penalties ≥ 0.

Write cap = delete + insert, and call (cap − substitute·d²)⁺ the saving of matching two items. A
term of Δ between n query items and m hit items is then delete·n + insert·m − the greatest total
saving of a matching, so an upper bound on the saving is a lower bound on the term.
"""

import numpy as np

from cfgdb.control import Control
from cfgdb.index.arrays import Bags, Positions, Probe, Reals, kernel
from cfgdb.index.options import Penalties
from cfgdb.index.slices import nearest_item_bounds
from cfgdb.index.snapshot import Index
from cfgdb.index.sweep import least_costs

_SAMPLE = 128

_ENTRIES_PER_ITEM = 4
"""Sweeping this many entries takes about as long as one item takes in a pair's own bound."""


def survivors(
    index: Index,
    probe: Probe,
    node: Penalties,
    factor: Penalties,
    rows: Positions,
    ceiling: float,
    control: Control,
) -> tuple[Positions, Reals]:
    """The rows that no bound puts past the ceiling, with their bounds."""
    bags, layout, entries = index.bags, index.layout, len(index.vectors)
    if ceiling < np.inf:
        rows = rows[size_bounds(probe, bags, node, factor, rows) <= ceiling]
    if len(rows) * len(bags.entries) * _ENTRIES_PER_ITEM <= entries * len(bags.node_counts):
        return rows, size_bounds(probe, bags, node, factor, rows)
    costs = least_costs(probe, layout.dictionary.arrays, entries, node, factor, control.flag)
    control.check()
    bounds = nearest_item_bounds(probe, layout.slices.arrays, node, factor, rows, costs)
    if ceiling == np.inf:
        return rows, bounds
    kept = np.flatnonzero(bounds <= ceiling)
    return rows[kept], bounds[kept]


@kernel
def sizes_differ(
    bags: Bags, probe: Probe, node: Penalties, factor: Penalties, rows: Positions
) -> bool:
    """Whether a threshold is likely to rule most rows out by their size alone.

    The last hit commonly costs about half as much as deleting the query.
    """
    sample = rows[:: len(rows) // _SAMPLE + 1].copy()
    likely = (node.delete * probe.node_count + factor.delete * probe.factor_count) / 2
    past = 0
    for bound in size_bounds(probe, bags, node, factor, sample):
        past += bound > likely
    return past > 0.75 * len(sample)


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
