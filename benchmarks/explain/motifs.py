"""BA-3Motif: a Barabási–Albert base joined by one edge to a house, a cycle or a grid."""

import numpy as np
from numpy.typing import NDArray

from cfgdb.graph import Structure

Edges = list[tuple[int, int]]

MOTIFS: dict[str, Edges] = {
    "house": [(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (1, 4)],
    "cycle": [(node, (node + 1) % 6) for node in range(6)],
    "grid": [(node, node + 1) for node in range(9) if node % 3 < 2]
    + [(node, node + 3) for node in range(6)],
}
SIZES = range(17, 28)
"""The paper's mean is 22 nodes. The size is drawn apart from the motif, so it tells nothing."""


def generate(motif: str, rng: np.random.Generator) -> tuple[Structure, NDArray[np.intp]]:
    """A graph with no labels or features, in shuffled order, and its motif's edge positions."""
    shape = np.array(MOTIFS[motif])
    size = int(rng.choice(SIZES))
    base_size = size - int(shape.max()) - 1
    bridge = rng.integers(base_size), rng.integers(base_size, size)
    ends = np.vstack([shape + base_size, _barabasi_albert(base_size, rng), bridge])

    order = rng.permutation(len(ends))
    ends = rng.permuted(rng.permutation(size)[ends[order]], axis=1)
    structure = Structure(
        node_ids=tuple(range(size)),
        node_labels=(None,) * size,
        features=np.empty((size, 0)),
        ends=ends.astype(np.int32),
        edge_labels=(None,) * len(ends),
        weights=(None,) * len(ends),
    )
    return structure, np.flatnonzero(order < len(shape))


def _barabasi_albert(size: int, rng: np.random.Generator) -> Edges:
    """One edge per new node: a denser base would hold unmarked houses and cycles of its own."""
    edges = [(0, 1)]
    for node in range(2, size):
        # Drawing an end of an edge picks a node in proportion to its degree.
        edges.append((int(rng.choice(np.ravel(edges))), node))
    return edges
