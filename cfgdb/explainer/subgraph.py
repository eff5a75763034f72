"""From node scores to a subgraph."""

import numpy as np
from numpy.typing import NDArray

from cfgdb.explainer.symmetry import Colouring
from cfgdb.graph import Structure
from cfgdb.index.arrays import Flag, Reals

_DETACHED = 0.5
"""What a node's score counts for while it does not touch the subgraph."""

_SECOND_CAUSE = 0.5
"""The least score at which such a node counts at all."""


def grow(structure: Structure, scores: Reals, size: int, colouring: Colouring) -> list[int]:
    """Up to `size` nodes in the order chosen, so that a prefix is the answer for a smaller size.

    The subgraph grows from the best node along edges, and starts a second piece only where that
    is far better than anything adjacent. It stops early rather than take in nodes that score 0.
    The colouring breaks ties, and is refined on the way.
    """
    sources, targets = structure.ends.T
    reach = np.where(scores >= min(_SECOND_CAUSE, scores.max()), _DETACHED, 0)
    chosen: list[int] = []
    singled_out = 0
    while len(chosen) < min(size, structure.node_count):
        worth = scores * reach
        worth[chosen] = -1
        best = np.flatnonzero(worth == worth.max())
        if chosen and worth[best[0]] == 0:
            break
        if len(best) > 1:
            # Nodes that were symmetric may no longer be, given those already chosen.
            for node in chosen[singled_out:]:
                colouring.single_out(node)
            singled_out = len(chosen)
        node = int(best[colouring.colours[best].argmax()])
        chosen.append(node)
        reach[targets[sources == node]] = reach[sources[targets == node]] = 1
    return chosen


def edges_among(structure: Structure, kept: Flag) -> NDArray[np.intp]:
    return np.flatnonzero(kept[structure.ends].all(axis=1))


def induced(structure: Structure, kept: Flag) -> Structure:
    """The nodes that a mask keeps, and the edges between them."""
    nodes, edges = np.flatnonzero(kept).tolist(), edges_among(structure, kept).tolist()
    return Structure(
        tuple(structure.node_ids[node] for node in nodes),
        tuple(structure.node_labels[node] for node in nodes),
        structure.features[kept],
        (np.cumsum(kept, dtype=np.int32) - 1)[structure.ends[edges]],
        tuple(structure.edge_labels[edge] for edge in edges),
        tuple(structure.weights[edge] for edge in edges),
        structure.directed,
    )
