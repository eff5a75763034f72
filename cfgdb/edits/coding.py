"""Two structures → integer arrays in which equal labels, features and weights are equal numbers."""

from collections.abc import Callable, Hashable, Sequence
from itertools import count
from typing import NamedTuple, cast

import numpy as np

from cfgdb.edits.alignment import edge_attributes
from cfgdb.graph import Structure
from cfgdb.index.arrays import Counts, kernel

wide = cast(Callable[[int], int], np.int64)
"""numba compiles a kernel anew for each integer width and each literal that it is called with."""


class Coded(NamedTuple):
    """Node v owns the arcs `starts[v]:starts[v + 1]`. An edge is an arc at each of its two ends."""

    kinds: Counts
    """Of each node. Kinds count from 1."""
    loops: Counts
    """The kind of each node's self-loop, or 0. A self-loop has no arcs."""
    starts: Counts
    targets: Counts
    links: Counts
    """Twice the kind of the arc's edge, plus 1 if the arc runs against the edge's direction."""


def encode(ours: Structure, theirs: Structure) -> tuple[Coded, Coded]:
    nodes = _kinds([*_node_attributes(ours), *_node_attributes(theirs)])
    edges = _kinds([*edge_attributes(ours), *edge_attributes(theirs)])
    our_edges, their_edges = edges[: ours.edge_count], edges[ours.edge_count :]
    if ours.directed != theirs.directed:  # No edge can be kept, so none bears on the pairing.
        our_edges = their_edges = edges[:0]
    # Copies are writable and contiguous whatever their source, so one compilation serves all.
    return (
        _coded(nodes[: ours.node_count], ours.ends.copy(), our_edges, ours.directed),
        _coded(nodes[ours.node_count :], theirs.ends.copy(), their_edges, theirs.directed),
    )


def _node_attributes(structure: Structure) -> Sequence[Hashable]:
    if not structure.features.size:
        return structure.node_labels
    return list(zip(structure.node_labels, map(tuple, structure.features.tolist()), strict=True))


def _kinds(attributes: list[Hashable]) -> Counts:
    numbers = dict(zip(dict.fromkeys(attributes), count(1)))
    return np.fromiter(map(numbers.__getitem__, attributes), np.int32, len(attributes))


@kernel
def _coded(kinds: Counts, ends: Counts, edge_kinds: Counts, directed: bool) -> Coded:
    loops, starts = np.zeros(len(kinds), np.int32), np.zeros(len(kinds) + 1, np.int32)
    for edge in range(len(edge_kinds)):
        source, target = ends[edge, 0], ends[edge, 1]
        if source == target:
            loops[source] = edge_kinds[edge]
        else:
            starts[source] += 1
            starts[target] += 1
    for node in range(len(kinds)):
        starts[node + 1] += starts[node]

    # Each node's arcs are filled in from their end, which leaves `starts` at their beginning.
    targets, links = np.zeros(int(starts[-1]), np.int32), np.zeros(int(starts[-1]), np.int32)
    for edge in range(len(edge_kinds)):
        if ends[edge, 0] != ends[edge, 1]:
            for end in range(2):
                node = ends[edge, end]
                starts[node] -= 1
                targets[starts[node]] = ends[edge, 1 - end]
                links[starts[node]] = 2 * edge_kinds[edge] + end * directed
    return Coded(kinds, loops, starts, targets, links)
