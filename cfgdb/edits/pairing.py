"""A partial pairing of two graphs' nodes, which knows what every further pair would gain.

With nothing paired, a script deletes one graph and adds the other. Pairing two nodes or two edges
saves 2 of those edits if they are of one kind, and 1 if not. That saving is the *gain*. It is never
negative, so some shortest script pairs every node of the smaller graph, which is called *ours*.
"""

from typing import NamedTuple

import numpy as np

from cfgdb.edits.coding import Coded, wide
from cfgdb.index.arrays import Counts, kernel

FREE = -1


class Pairing(NamedTuple):
    partners: Counts
    """For each of our nodes, one of theirs or FREE."""
    owners: Counts
    """The inverse."""
    gains: Counts
    """(ours, theirs): the gain of two nodes, their self-loops, and their edges to paired nodes."""


@kernel
def unpaired(ours: Coded, theirs: Coded) -> Pairing:
    rows, columns = len(ours.kinds), len(theirs.kinds)
    gains = np.zeros((rows, columns), np.int32)
    for node in range(rows):
        kind, loop = ours.kinds[node], ours.loops[node]
        for partner in range(columns):
            gains[node, partner] = 1 + (kind == theirs.kinds[partner])
            if loop and theirs.loops[partner]:
                gains[node, partner] += 1 + (loop == theirs.loops[partner])
    return Pairing(np.full(rows, FREE, np.int32), np.full(columns, FREE, np.int32), gains)


@kernel
def pair(ours: Coded, theirs: Coded, pairing: Pairing, node: int, partner: int) -> int:
    """Pair two free nodes, and give the change in gain."""
    pairing.partners[node], pairing.owners[partner] = partner, node
    return _spread(ours, theirs, pairing.gains, node, partner, 1)


@kernel
def release(ours: Coded, theirs: Coded, pairing: Pairing, node: int) -> int:
    """Undo `pair`, and give the change in gain."""
    partner = wide(pairing.partners[node])
    pairing.partners[node] = pairing.owners[partner] = FREE
    return _spread(ours, theirs, pairing.gains, node, partner, -1)


@kernel
def _spread(ours: Coded, theirs: Coded, gains: Counts, node: int, partner: int, sign: int) -> int:
    for arc in range(ours.starts[node], ours.starts[node + 1]):
        neighbour, link = ours.targets[arc], ours.links[arc]
        for other in range(theirs.starts[partner], theirs.starts[partner + 1]):
            same_way = link & 1 == theirs.links[other] & 1
            gain = same_way + (link == theirs.links[other])
            gains[neighbour, theirs.targets[other]] += sign * gain
    return int(sign * gains[node, partner])


@kernel
def degree(graph: Coded, node: int) -> int:
    return int(graph.starts[node + 1] - graph.starts[node])


@kernel
def largest_unchanged(ours: Coded, theirs: Coded, partners: Counts) -> int:
    """The nodes in the largest connected part that a complete pairing leaves as it is."""
    seen, queue = np.zeros(len(partners), np.int32), np.zeros(len(partners), np.int32)
    # By their node and direction: the link that leads there from the partner at hand, or 0.
    links = np.zeros((len(theirs.kinds), 2), np.int32)
    for node in range(len(partners)):
        seen[node] = ours.kinds[node] != theirs.kinds[partners[node]]
    largest = 0
    for root in range(len(partners)):
        if seen[root]:
            continue
        seen[root], queue[0], head, size = True, root, 0, 1
        while head < size:
            node, partner = queue[head], partners[queue[head]]
            head += 1
            for arc in range(theirs.starts[partner], theirs.starts[partner + 1]):
                links[theirs.targets[arc], theirs.links[arc] & 1] = theirs.links[arc]
            for arc in range(ours.starts[node], ours.starts[node + 1]):
                target, link = ours.targets[arc], ours.links[arc]
                if not seen[target] and links[partners[target], link & 1] == link:
                    seen[target], queue[size] = True, target
                    size += 1
            for arc in range(theirs.starts[partner], theirs.starts[partner + 1]):
                links[theirs.targets[arc], theirs.links[arc] & 1] = 0
        largest = max(largest, size)
    return largest
