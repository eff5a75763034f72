"""Graphs as tensors: read once, then cut into batches by indexing alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cfgdb.graph import Graph, Structure
from cfgdb.index.arrays import Positions, Reals
from cfgdb.index.encoders import Sample, Weights
from cfgdb.index.encoders.signals import ANGLES, fit_signals, read_signals

ARC_WIDTH = 2 * ANGLES


class Batch(NamedTuple):
    """Graphs as one graph, with an arc each way for every edge but a self-loop."""

    nodes: Tensor
    """(nodes, node_width): labels and features."""
    arcs: Tensor
    """(2, arcs): senders and receivers."""
    arc_inputs: Tensor
    """(arcs, ARC_WIDTH): labels, weights and direction."""
    owners: Tensor
    """Each node's graph, in ascending order."""
    graph_count: int


class Inputs:
    """Graphs from which batches are drawn. Nodes keep their order within each graph."""

    def __init__(
        self,
        structures: Sequence[Structure],
        signals: Weights,
        dtype: torch.dtype = torch.float32,
        device: torch.device | None = None,
    ) -> None:
        read = read_signals(structures, signals)
        self.node_counts = np.array([structure.node_count for structure in structures])
        arc_owners = np.repeat(np.arange(len(structures)), self.node_counts)[read.arcs[0]]
        order = np.argsort(arc_owners, kind="stable")
        self._arc_counts = np.bincount(arc_owners, minlength=len(structures))
        self._node_starts, self._arc_starts = _starts(self.node_counts), _starts(self._arc_counts)
        self._arcs = (read.arcs - self._node_starts[arc_owners])[:, order]
        self._arc_kinds = read.arc_kinds[order]
        nodes = np.hstack([_waves(read.node_angles), np.arcsinh(read.features)])
        self._nodes = torch.from_numpy(nodes).to(device, dtype)
        self._kinds = torch.from_numpy(_waves(read.arc_angles)).to(device, dtype)

    @staticmethod
    def fit(structures: Sequence[Structure], feature_width: int, seed: int) -> Weights:
        """The `signals` with which to read these graphs, and any others of their collection."""
        graphs = [Graph(None, None, {}, None, structure) for structure in structures]
        return fit_signals(Sample(graphs, feature_width), np.random.default_rng(seed))

    def batch(self, graphs: Positions | None = None) -> Batch:
        """The graphs at these positions, or all of them."""
        if graphs is None:
            graphs = np.arange(len(self.node_counts))
        node_counts, arc_counts = self.node_counts[graphs], self._arc_counts[graphs]
        nodes = _ranges(self._node_starts[graphs], node_counts)
        arcs = _ranges(self._arc_starts[graphs], arc_counts)
        ends = self._arcs[:, arcs] + np.repeat(_starts(node_counts), arc_counts)
        return Batch(
            self._nodes.index_select(0, self._tensor(nodes)),
            self._tensor(ends),
            self._kinds.index_select(0, self._tensor(self._arc_kinds[arcs])),
            self._tensor(np.repeat(np.arange(len(graphs)), node_counts)),
            len(graphs),
        )

    def _tensor(self, positions: Positions) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(positions)).to(self._nodes.device)


def node_width(signals: Weights) -> int:
    return 2 * ANGLES + len(signals["feature_mean"])


def _waves(angles: Reals) -> Reals:
    return np.hstack([np.cos(angles), np.sin(angles)])


def _starts(counts: Positions) -> Positions:
    return np.cumsum(counts) - counts


def _ranges(starts: Positions, counts: Positions) -> Positions:
    """The concatenation of `range(start, start + count)` for each pair."""
    return np.arange(counts.sum()) + np.repeat(starts - _starts(counts), counts)
