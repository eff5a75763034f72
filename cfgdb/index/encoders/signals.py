"""Labels, features, weights and direction as angles, which is how every encoder reads them.

A label's angles are a hash of it, so a label never seen before needs no new weights, and two labels
are nearly orthogonal once passed through sine and cosine. Numbers shift the angles in proportion,
so near values stay near (random Fourier features; Rahimi and Recht, 2007).
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import shake_256
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfgdb.graph import Structure, Value
from cfgdb.index.arrays import Counts, Positions, Reals, kernel
from cfgdb.index.encoders import Sample, Weights

ANGLES = 16

_DIRECTIONS = 5
_UNDIRECTED, _FORWARD, _BACKWARD, _LOOP, _DIRECTED_LOOP = range(_DIRECTIONS)


class Signals(NamedTuple):
    """A batch of graphs as one graph, with an arc each way for every edge but a self-loop."""

    kind_angles: Reals
    """(kinds, ANGLES): one row for each node label, or for each node where there are features."""
    node_kinds: Positions
    features: Reals
    """Standardised. A graph without features has the mean, which is zero."""
    arcs: Positions
    """(2, arcs): senders and receivers."""
    arc_angles: Reals
    """(kinds, ANGLES): one row for each label, direction and weight that occur together."""
    arc_kinds: Positions

    @property
    def node_angles(self) -> Reals:
        return self.kind_angles[self.node_kinds]


def fit_signals(sample: Sample, random: np.random.Generator) -> Weights:
    structures, width = sample.structures, sample.feature_width
    with_features = [s.features for s in structures if s.features.shape[1]]
    features = np.concatenate(with_features) if with_features else np.zeros((1, width))
    return {
        "label_salt": random.integers(0, 256, 16, np.uint8),
        "feature_mean": features.mean(axis=0),
        "feature_scale": _scale(features),
        "feature_angles": random.normal(size=(width, ANGLES)) / np.sqrt(max(width, 1)),
        "direction_angles": random.uniform(0, 2 * np.pi, (_DIRECTIONS, ANGLES)),
        "weight_angles": random.normal(size=ANGLES) / _scale(np.append(_weights(structures), 1.0)),
    }


def read_signals(structures: Sequence[Structure], weights: Weights) -> Signals:
    salt = weights["label_salt"].tobytes()
    node_angles, nodes = _hashed([s.node_labels for s in structures], b"node" + salt)
    features = np.zeros((len(nodes), len(weights["feature_mean"])))
    if features.size:
        _standardise(structures, weights, features)
        node_angles = node_angles[nodes] + features @ weights["feature_angles"]
        nodes = np.arange(len(nodes))

    label_angles, labels = _hashed([s.edge_labels for s in structures], b"edge" + salt)
    arcs, kinds, edges = _arcs(
        np.concatenate([s.ends for s in structures]),
        labels,
        np.array([(s.node_count, s.edge_count, s.directed) for s in structures]),
    )
    arc_angles = (label_angles[:, None] + weights["direction_angles"]).reshape(-1, ANGLES)
    if any(s.weights.count(None) < s.edge_count for s in structures):
        excess = _weights(structures)[edges] - 1
        if excess.any():
            arc_angles = arc_angles[kinds] + excess[:, None] * weights["weight_angles"]
            kinds = np.arange(len(kinds))
    return Signals(node_angles, nodes, features, arcs, arc_angles, kinds)


def _standardise(structures: Sequence[Structure], weights: Weights, features: Reals) -> None:
    start = 0
    for structure in structures:
        if structure.features.shape[1]:
            standard = (structure.features - weights["feature_mean"]) / weights["feature_scale"]
            features[start : start + structure.node_count] = standard
        start += structure.node_count


@kernel
def _arcs(
    ends: Counts, labels: Positions, graphs: Positions
) -> tuple[Positions, Positions, Positions]:
    """The edges as listed and then in reverse, with each arc's kind and the edge that it is of.

    A row of `graphs` has the numbers of nodes and of edges, and whether the graph is directed.
    """
    count = 2 * len(ends)
    for edge in range(len(ends)):
        count -= ends[edge, 0] == ends[edge, 1]
    arcs = np.empty((2, count), np.int64)
    kinds, edges = np.empty(count, np.int64), np.empty(count, np.int64)
    first_node, first_edge, back = 0, 0, len(ends)
    for graph in range(len(graphs)):
        directed = graphs[graph, 2]
        for edge in range(first_edge, first_edge + graphs[graph, 1]):
            source, target = first_node + ends[edge, 0], first_node + ends[edge, 1]
            arcs[0, edge], arcs[1, edge], edges[edge] = source, target, edge
            kind = labels[edge] * _DIRECTIONS
            if source == target:
                kinds[edge] = kind + (_DIRECTED_LOOP if directed else _LOOP)
            else:
                kinds[edge] = kind + (_FORWARD if directed else _UNDIRECTED)
                kinds[back] = kind + (_BACKWARD if directed else _UNDIRECTED)
                arcs[0, back], arcs[1, back], edges[back] = target, source, edge
                back += 1
        first_node += graphs[graph, 0]
        first_edge += graphs[graph, 1]
    return arcs, kinds, edges


def _weights(structures: Sequence[Structure]) -> Reals:
    listed = chain.from_iterable(s.weights for s in structures)
    return np.array([1.0 if weight is None else weight for weight in listed], np.float64)


def _scale(values: Reals) -> NDArray[np.float64]:
    """The standard deviation, or 1 where the values differ by no more than rounding."""
    deviation = values.std(axis=0)
    return np.where(deviation > 1e-12 * np.abs(values).max(axis=0), deviation, 1.0)


def _hashed(labels: Sequence[Sequence[Value]], salt: bytes) -> tuple[Reals, Positions]:
    """The angles of each distinct label, and for each label given, its row among them."""
    listed = list(chain.from_iterable(labels))
    rows = {label: row for row, label in enumerate(dict.fromkeys(listed))}
    angles = np.array([_label_angles(label, salt) for label in rows]).reshape(-1, ANGLES)
    return angles, np.fromiter(map(rows.__getitem__, listed), np.int64, len(listed))


@lru_cache(maxsize=4096)
def _label_angles(label: Value, salt: bytes) -> Reals:
    """Stored embeddings depend on this function, so it must never change."""
    if label is None:
        spelling = b""
    elif isinstance(label, str):
        spelling = b"t" + label.encode()
    else:  # Numbers compare by value, so 1, 1.0 and true are one label.
        spelling = b"n" + repr(int(label) if label == int(label) else label).encode()
    digest = shake_256(salt + spelling).digest(2 * ANGLES)
    return np.frombuffer(digest, "<u2").astype(np.float64) * (2 * np.pi / 2**16)
