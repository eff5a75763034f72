"""How likely two nodes are to belong together, judged before any are paired."""

import numpy as np

from cfgdb.edits.coding import Coded, wide
from cfgdb.index.arrays import Counts, Positions, Vectors, kernel

_MOST_SCALES = 9
"""Neighbourhoods are compared at the radii 1, 2, 4, …, 256."""

_PLAN_BONUS = 0.01


@kernel
def affinities(ours: Coded, theirs: Coded, distances: Vectors, planned: Counts) -> Vectors:
    """(ours, theirs), from 0 to about 1, so that it weighs less than an edge that is kept.

    It is the mean of three signs. Near embeddings forgive small changes, but see only a few steps.
    How far out the neighbourhoods are equal tells apart nodes that merely begin alike. Whether the
    same trees hang from both still tells them apart right beside an edit.
    """
    rows, columns = distances.shape
    scales = 1
    while scales < _MOST_SCALES and 2**scales <= rows:
        scales += 1
    our_colours, their_colours = _colours(ours, scales), _colours(theirs, scales)
    our_trees, their_trees = _hanging_trees(ours), _hanging_trees(theirs)
    table = np.zeros((rows, columns), np.float32)
    for node in range(rows):
        for partner in range(columns):
            equal = 0
            while equal < scales and our_colours[node, equal] == their_colours[partner, equal]:
                equal += 1
            nearness = 1 / (1 + 2 * distances[node, partner])
            same_trees = our_trees[node] == their_trees[partner]
            table[node, partner] = (nearness + equal / scales + same_trees) / 3
        if planned[node] >= 0:
            table[node, planned[node]] += _PLAN_BONUS
    return table


@kernel
def _colours(graph: Coded, scales: int) -> Positions:
    """(nodes, scales): Weisfeiler–Leman hashes of each node's neighbourhood of radius 2^scale."""
    size = len(graph.kinds)
    colours, history = np.zeros((2, size), np.int64), np.zeros((size, scales), np.int64)
    for node in range(size):
        colours[0, node] = scramble(scramble(wide(graph.kinds[node])) + graph.loops[node])
    scale = 0
    for radius in range(1, 2 ** (scales - 1) + 1):
        last = (radius - 1) & 1
        for node in range(size):
            colour = colours[last, node]
            for arc in range(graph.starts[node], graph.starts[node + 1]):
                colour += scramble(colours[last, graph.targets[arc]] + graph.links[arc])
            colours[1 - last, node] = history[node, scale] = scramble(colour)
        scale += radius == 1 << scale
    return history


@kernel
def _hanging_trees(graph: Coded) -> Positions:
    """A hash of each node and of what is folded into it as leaves are plucked, layer by layer."""
    size = len(graph.kinds)
    hashes, arcs_left = np.zeros(size, np.int64), np.zeros(size, np.int32)
    leaves, head, tail = np.zeros(size, np.int32), 0, 0
    for node in range(size):
        hashes[node] = scramble(wide(graph.kinds[node]))
        arcs_left[node] = graph.starts[node + 1] - graph.starts[node]
        if arcs_left[node] == 1:
            leaves[tail] = node
            tail += 1
    while head < tail:
        # The whole layer goes at once, so that node order cannot decide a tree's centre.
        layer = leaves[head:tail]
        head = tail
        for leaf in layer:
            arcs_left[leaf] = 0
        for leaf in layer:
            for arc in range(graph.starts[leaf], graph.starts[leaf + 1]):
                stem = graph.targets[arc]
                if arcs_left[stem]:
                    hashes[stem] += scramble(hashes[leaf] + graph.links[arc])
                    arcs_left[stem] -= 1
                    if arcs_left[stem] == 1:
                        leaves[tail] = stem
                        tail += 1
    return hashes


@kernel
def scramble(number: int) -> int:
    """A hash of 40 bits, so that sums of many fit. Only unsigned products may wrap around."""
    bits = (np.uint64(number) + np.uint64(1)) * np.uint64(0x3C79AC492BA7B653)
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0x1C69B3F74AC4AE35)
    return int(np.int64(bits >> np.uint64(24)))
