"""Stored graphs and queries as tensors, and pairs of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cfgdb.index.arrays import ROUNDING, Probe
from cfgdb.index.gpu.memory import resident, upload
from cfgdb.index.options import Penalties
from cfgdb.index.snapshot import Index

_TYPES = {
    "vectors": torch.float16,  # Which holds the grid exactly.
    "concepts": torch.int32,
    "starts": torch.int64,
    "entries": torch.int64,
    "counts": torch.float32,
    "factors": torch.int32,
    "shares": torch.float32,
    "spreads": torch.float32,
    "node_counts": torch.int32,
    "factor_counts": torch.int32,
}


class Sizes(NamedTuple):
    items: Tensor
    nodes: Tensor
    factors: Tensor


class Graphs(NamedTuple):
    """A dictionary of embeddings with their concepts, and `Bags` of its entries."""

    vectors: Tensor
    concepts: Tensor
    starts: Tensor
    entries: Tensor
    counts: Tensor
    factors: Tensor
    shares: Tensor
    spreads: Tensor
    node_counts: Tensor
    factor_counts: Tensor

    @classmethod
    def stored(cls, index: Index, device: torch.device) -> "Graphs":
        arrays = index.bags._asdict() | {"vectors": index.vectors, "concepts": index.concepts}
        return cls(**{name: resident(arrays[name], device, kind) for name, kind in _TYPES.items()})

    @classmethod
    def of(cls, probes: Sequence[Probe], device: torch.device) -> "Graphs":
        """Each item is its own entry."""
        starts = np.cumsum([0, *(len(probe.counts) for probe in probes)])
        arrays = {
            name: np.concatenate([getattr(probe, name) for probe in probes])
            for name in ("vectors", "concepts", "counts", "factors", "shares", "spreads")
        } | {
            "starts": starts,
            "entries": np.arange(starts[-1]),
            "node_counts": np.array([probe.node_count for probe in probes]),
            "factor_counts": np.array([probe.factor_count for probe in probes]),
        }
        return cls(**{name: upload(arrays[name], device, kind) for name, kind in _TYPES.items()})

    def sizes(self, which: Tensor) -> Sizes:
        return Sizes(self.starts.diff()[which], self.node_counts[which], self.factor_counts[which])

    def owners(self) -> Tensor:
        """Each item's graph."""
        return torch.repeat_interleave(self.starts.diff(), output_size=len(self.entries))


class Comparison(NamedTuple):
    """A batch of queries, the graphs that they are compared with, and the prices of Δ."""

    queries: Graphs
    stored: Graphs
    node: Penalties
    factor: Penalties

    @classmethod
    def of(cls, probes: Sequence[Probe], stored: Graphs, index: Index) -> "Comparison":
        queries, options = Graphs.of(probes, stored.starts.device), index.codebook.options
        return cls(queries, stored, options.node_penalties, options.factor_penalties)

    def rounding(self, query: Sizes, hit: Sizes) -> Tensor:
        """More than float32 can move a bound on Δ between graphs of these sizes.

        A bound is sums of fewer than k numbers, k being both graphs' items, so it errs by at most
        k·2⁻²⁴ of their magnitude. That is a few caps for each node and factor. A factor's cost is
        itself such a sum, of squared distances up to 4.
        """
        _, _, node, factor = self
        by_node = node.delete + node.insert
        by_factor = factor.delete + factor.insert + 4 * factor.substitute
        magnitude = (query.nodes + hit.nodes) * by_node + (query.factors + hit.factors) * by_factor
        return (query.items + hit.items + 8) * ROUNDING * magnitude
