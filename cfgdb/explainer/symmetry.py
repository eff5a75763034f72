"""Names for nodes and graphs that renumbering does not change (Weisfeiler–Leman refinement)."""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from cfgdb.graph import Structure, Value

Colours = NDArray[np.uint64]

_MOST_ROUNDS = 32
"""A path needs half as many rounds as it has nodes, and the encoder sees only a few hops."""


class Colouring:
    """Two nodes get one colour if everything around them is alike. Sums of hashes wrap around."""

    def __init__(self, structure: Structure) -> None:
        sources, targets = structure.ends.T
        weights = np.array([1.0 if weight is None else weight for weight in structure.weights])
        edges = _mix(_hashes(structure.edge_labels) + _mix(_bits(weights)))
        self._senders = np.concatenate([sources, targets])
        self._receivers = np.concatenate([targets, sources])
        self._arcs = np.concatenate([edges, _mix(edges) if structure.directed else edges])
        colours = _hashes(structure.node_labels)
        for feature in structure.features.T:
            colours = _mix(colours + _bits(feature))
        self.colours = self._refined(colours)

    @property
    def fingerprint(self) -> int:
        """Equal for all copies of a graph, and for the rare graphs that no GNN tells from it."""
        return int(self.colours.sum()) >> 1

    def single_out(self, node: int) -> None:
        """Tell apart the nodes that differ only in where they lie from this one."""
        self.colours[node] ^= np.uint64(1)
        self.colours = self._refined(self.colours)

    def _refined(self, colours: Colours) -> Colours:
        count = 0
        for _ in range(_MOST_ROUNDS):
            totals = colours.copy()
            np.add.at(totals, self._receivers, _mix(colours[self._senders] + self._arcs))
            colours, before = _mix(totals), count
            count = len(set(colours.tolist()))
            if count == before:
                break
        return colours


def _mix(values: Colours) -> Colours:
    """A scrambling that loses nothing: two of SplitMix64's multiplications, with shifts."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


def _bits(values: NDArray[np.float64]) -> Colours:
    return (values + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.


def _hashes(labels: Sequence[Value]) -> Colours:
    return np.fromiter(map(_hash, labels), np.uint64, len(labels))


@lru_cache(maxsize=4096)
def _hash(label: Value) -> int:
    """Stored fingerprints depend on this function. Numbers compare by value, so 1.0 is 1."""
    if isinstance(label, int | float) and label == int(label):
        label = int(label)
    return int.from_bytes(blake2b(ascii(label).encode(), digest_size=8).digest(), "little")
