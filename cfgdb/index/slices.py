"""Bags side by side in slices, so that a bound on sixteen graphs costs little more than one."""

from typing import NamedTuple

import numpy as np

from cfgdb.index.arrays import (
    ROUNDING,
    Bags,
    Counts,
    Positions,
    Probe,
    Reals,
    Vectors,
    Words,
    inlined,
    kernel,
)
from cfgdb.index.lanes import WIDTH, Lanes, greatest, halves, least, load, look_up, repeat, store
from cfgdb.index.options import Penalties
from cfgdb.index.sweep import FULL


class Slices(NamedTuple):
    """Graphs with about as many items share a slice, which has a line for each item."""

    slots: Counts
    """Each row's place: its slice times WIDTH, plus its lane."""
    stops: Positions
    """The line after each slice's last."""
    entries: Counts
    """(lines, WIDTH)"""
    weights: Words
    """(lines, WIDTH): the item's count, and its share in FULLths. Padding weighs nothing."""
    sizes: Vectors
    """(slices, 3, WIDTH): the numbers of nodes and of factors, and the sum of their spreads."""


def arrange_slices(bags: Bags, earlier: Slices | None = None) -> Slices:
    """The rows that the earlier slices lack, numbered to follow them."""
    first = slices_before = lines_before = 0
    if earlier:
        first, slices_before = len(earlier.slots), len(earlier.stops)
        lines_before = len(earlier.entries)
    lengths = np.diff(bags.starts[first:])
    order = np.lexsort((bags.node_counts[first:], -lengths))
    slots, stops = np.empty(len(order), np.int32), lengths[order[::WIDTH]].cumsum()
    slots[order] = np.arange(len(order))
    arrays = _interleave(bags, first, slots, np.append(0, stops))
    return Slices(slots + np.int32(slices_before * WIDTH), stops + lines_before, *arrays)


@kernel
def _interleave(
    bags: Bags, first: int, slots: Counts, starts: Positions
) -> tuple[Counts, Words, Vectors]:
    items, own_entries, counts, _, shares, spreads, node_counts, factor_counts = bags
    entries = np.zeros((starts[-1], WIDTH), np.int32)
    weights, sizes = np.zeros_like(entries), np.zeros((len(starts) - 1, 3, WIDTH), np.float32)
    for position, slot in enumerate(slots):
        row, (at, lane) = first + position, divmod(slot, WIDTH)
        line, spread = starts[at], 0.0
        for item in range(items[row], items[row + 1]):
            entries[line, lane] = own_entries[item]
            weights[line, lane] = min(counts[item], FULL) | int(shares[item] * FULL) << 16
            spread += shares[item] * spreads[item]
            line += 1
        sizes[at, 0, lane], sizes[at, 1, lane] = node_counts[row], factor_counts[row]
        sizes[at, 2, lane] = spread
    return entries, weights, sizes


@kernel
def nearest_item_bounds(
    probe: Probe, slices: Slices, node: Penalties, factor: Penalties, rows: Positions, costs: Words
) -> Reals:
    """What it costs if each hit item is matched to its nearest query item, taken or not.

    Proof: with c a hit node's least cost and any price p ≥ 0, a matching of at most n pairs saves
    at most n·p + Σ (cap − c − p)⁺; p is tried at 0, cap/2 and cap. For a hit factor g with nodes x,
    |f − g|² = E|f − x|² − spread(g), so g costs at least the mean of its nodes' least costs as
    factors, less substitute·spread(g). Weights and costs are rounded down, which keeps this true.
    """
    slots, stops, entries, weights, sizes = slices
    wanted = np.zeros(len(stops), np.bool_)
    for row in rows:
        wanted[np.uint32(slots[np.uint64(row)]) // np.uint32(WIDTH)] = True

    node_cap, factor_cap = node.delete + node.insert, factor.delete + factor.insert
    bounds = np.empty(len(stops) * WIDTH, np.float32)
    for at in np.flatnonzero(wanted):
        start = stops[at - 1] if at else 0
        free = priced = by_factors = _all(0)
        for line in range(start, stops[at]):
            as_node, as_factor = halves(look_up(costs, entries, line * WIDTH))
            count, share = halves(load(weights, line * WIDTH))
            free += count * as_node
            priced += count * least(as_node, _all(FULL / 2))
            by_factors += share * as_factor

        nodes, factors = load(sizes, 3 * at * WIDTH), load(sizes, (3 * at + 1) * WIDTH)
        spreads = load(sizes, (3 * at + 2) * WIDTH) * _all(factor.substitute)
        fewer = _all(probe.node_count) - nodes
        free = free * _all(node_cap / FULL) + fewer * _all(node.delete)
        priced = priced * _all(node_cap / FULL) + fewer * _all((node.delete - node.insert) / 2)
        bound = greatest(greatest(free, priced), fewer * _all(-node.insert))
        fewer = _all(probe.factor_count) - factors
        by_factors = greatest(by_factors * _all(factor_cap / FULL**2) - spreads, _all(0))
        bound += greatest(by_factors + fewer * _all(factor.delete), fewer * _all(-factor.insert))

        magnitude = (nodes + _all(probe.node_count)) * _all(node_cap + factor_cap) + spreads
        store(bounds, at * WIDTH, bound - magnitude * _all(ROUNDING * (stops[at] - start + 8)))

    chosen = np.empty(len(rows))
    for position, row in enumerate(rows):
        chosen[position] = bounds[np.uint32(slots[np.uint64(row)])]
    return chosen


@inlined
def _all(number: float) -> Lanes:
    return repeat(np.float32(number))
