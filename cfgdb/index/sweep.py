"""What each entry of the dictionary costs at least, as a node of a hit and as part of a factor."""

from typing import NamedTuple

import numpy as np

from cfgdb.index.arrays import ROUNDING, Counts, Flag, Probe, Vectors, Words, kernel
from cfgdb.index.lanes import WIDTH, greatest, least, load, repeat, store
from cfgdb.index.options import Penalties
from cfgdb.index.tiles import ROWS, packed, products, squared_distances, tiled

FULL = 2**16 - 1
"""A whole in 16 bits: the cap on a cost, or all of a factor."""

_PARTS = 3
"""The default encoder's embedding joins three depths, and the first two seldom differ."""


class Dictionary(NamedTuple):
    """Entries in tiles, in an order that lets a tile reuse the sums of the one before it."""

    tiles: Words
    entries: Counts
    """(tiles, WIDTH): the entry in each lane."""
    shared: Counts
    """How many of its first parts each tile has in common with the one before."""


def arrange_dictionary(vectors: Vectors, first: int = 0) -> Dictionary:
    """The entries from `first` on."""
    words = (vectors.shape[1] + 1) // 2
    # Two coordinates of a part nearly always tell it from another, and a miss costs only time.
    keys = [2 * (words * part // _PARTS) + odd for part in range(_PARTS - 1) for odd in (0, 1)]
    order = first + np.lexsort(vectors[first:].take(keys[::-1], axis=1, mode="clip").T)
    entries = np.append(order, order[-1:].repeat(-len(order) % WIDTH)).astype(np.int32)
    tiles = tiled(vectors, entries)
    same = np.logical_and.accumulate((tiles[1:] == tiles[:-1]).all(axis=2), axis=1)
    shared = np.zeros(len(tiles), np.int32)
    shared[1:] = sum(same[:, max(words * part // _PARTS - 1, 0)] for part in range(1, _PARTS))
    return Dictionary(tiles, entries.reshape(-1, WIDTH), shared)


@kernel
def least_costs(
    probe: Probe,
    dictionary: Dictionary,
    count: int,
    node: Penalties,
    factor: Penalties,
    cancelled: Flag,
) -> Words:
    """For each entry, the capped cost of the nearest query node, and of the nearest query factor.

    They are the low and the high half of its word, in FULLths of their caps, and rounded down.
    A factor f's mean is never formed: |f − x|² is the mean of its nodes' |y − x|², less its spread.
    """
    tiles, entries, shared = dictionary
    shares, spreads = probe.shares.astype(np.float32), probe.spreads.astype(np.float32)
    factors, items = probe.factors, len(shares)
    rows = packed(probe.vectors, np.arange(items).astype(np.int32))
    words, allowance = rows.shape[1] - 1, np.float32(4 * ROUNDING * (items + 4))
    sums = np.zeros((_PARTS + 1, len(rows), WIDTH), np.int32)
    zero, full = repeat(np.float32(0)), repeat(np.float32(FULL))
    node_scale, factor_scale = repeat(_scale(node)), repeat(_scale(factor))
    costs, found = np.zeros(count, np.int32), np.empty((2, WIDTH), np.float32)
    for tile in range(len(tiles)):
        if cancelled[0]:
            break
        for part in range(shared[tile], _PARTS):
            start, stop = words * part // _PARTS, words * (part + 1) // _PARTS
            for row in range(0, len(rows), ROWS):
                at = (part * len(rows) + row) * WIDTH
                for dots in products(tiles, tile, rows, row, start, stop):
                    store(sums, at + len(rows) * WIDTH, load(sums, at) + dots)
                    at += WIDTH
        to_node = to_factor = repeat(np.float32(np.inf))
        mean = zero
        for item in range(items):
            dots = load(sums, (_PARTS * len(rows) + item) * WIDTH)
            distances = squared_distances(tiles, tile, rows, item, dots)
            to_node = least(to_node, distances)
            mean += repeat(shares[item]) * distances
            if item + 1 == items or factors[item + 1] != factors[item]:
                to_factor, mean = least(to_factor, mean - repeat(spreads[item] + allowance)), zero
        store(found, 0, least(to_node * node_scale, full))
        store(found, WIDTH, least(greatest(to_factor, zero) * factor_scale, full))
        for lane in range(WIDTH):
            word = np.int32(found[0, lane]) | np.int32(found[1, lane]) << 16
            costs[np.uint32(entries[tile, lane])] = word
    return costs


@kernel
def _scale(penalties: Penalties) -> np.float32:
    """FULLths of the cap for a unit of squared distance. Less is only a looser bound."""
    cap = penalties.delete + penalties.insert
    return np.float32(min(FULL * penalties.substitute / cap, 1e30) if cap else 0.0)
