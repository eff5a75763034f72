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
from cfgdb.index.arrays import Positions, Reals
from cfgdb.index.encoders import Sample, Weights

ANGLES = 16

_UNDIRECTED, _FORWARD, _BACKWARD, _LOOP, _DIRECTED_LOOP = range(5)


class Signals(NamedTuple):
    """A batch of graphs as one graph, with an arc each way for every edge but a self-loop."""

    node_angles: Reals
    features: Reals
    """Standardised. A graph without features has the mean, which is zero."""
    arcs: Positions
    """(2, arcs): senders and receivers."""
    arc_angles: Reals
    """(kinds, ANGLES): one row for each label, direction and weight that occur together."""
    arc_kinds: Positions


def fit_signals(sample: Sample, random: np.random.Generator) -> Weights:
    structures, width = sample.structures, sample.feature_width
    with_features = [s.features for s in structures if s.features.shape[1]]
    features = np.concatenate(with_features) if with_features else np.zeros((1, width))
    return {
        "label_salt": random.integers(0, 256, 16, np.uint8),
        "feature_mean": features.mean(axis=0),
        "feature_scale": _scale(features),
        "feature_angles": random.normal(size=(width, ANGLES)) / np.sqrt(max(width, 1)),
        "direction_angles": random.uniform(0, 2 * np.pi, (5, ANGLES)),
        "weight_angles": random.normal(size=ANGLES) / _scale(np.append(_weights(structures), 1.0)),
    }


def read_signals(structures: Sequence[Structure], weights: Weights) -> Signals:
    salt = weights["label_salt"].tobytes()
    offsets = np.cumsum([0] + [s.node_count for s in structures])

    features = np.zeros((offsets[-1], len(weights["feature_mean"])))
    for structure, start in zip(structures, offsets, strict=False):
        if structure.features.shape[1]:
            standard = (structure.features - weights["feature_mean"]) / weights["feature_scale"]
            features[start : start + structure.node_count] = standard
    label_angles, labels = _hashed([s.node_labels for s in structures], b"node" + salt)
    node_angles = label_angles[labels] + features @ weights["feature_angles"]

    edge_counts = [s.edge_count for s in structures]
    ends = np.concatenate([s.ends for s in structures]).T + np.repeat(offsets[:-1], edge_counts)
    directed = np.repeat([s.directed for s in structures], edge_counts)
    loop = ends[0] == ends[1]
    edges = np.concatenate([np.arange(len(loop)), np.flatnonzero(~loop)])
    directions = np.concatenate(
        [
            np.where(
                directed,
                np.where(loop, _DIRECTED_LOOP, _FORWARD),
                np.where(loop, _LOOP, _UNDIRECTED),
            ),
            np.where(directed[~loop], _BACKWARD, _UNDIRECTED),
        ]
    )
    label_angles, labels = _hashed([s.edge_labels for s in structures], b"edge" + salt)
    kinds, excess = labels[edges] * 5 + directions, _weights(structures)[edges] - 1
    kind_angles = (label_angles[:, None] + weights["direction_angles"]).reshape(-1, ANGLES)
    if excess.any():
        kind_angles = kind_angles[kinds] + excess[:, None] * weights["weight_angles"]
        kinds = np.arange(len(kinds))
    arcs = np.concatenate([ends, ends[::-1, ~loop]], axis=1)
    return Signals(node_angles, features, arcs, kind_angles, kinds)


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
