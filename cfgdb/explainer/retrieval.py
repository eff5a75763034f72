"""Scoring a graph's nodes by their matches in a bank of correctly predicted graphs (Eq. 6)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import to_dense_batch

from cfgdb.explainer.batch import Batch

THRESHOLD = 0.4
"""The similarity that a bank graph needs to count (section 4.2)."""

_MATCHED_NODES = 5
"""K of Eq. 6."""

_SLOTS, _AXES = 24, 23
"""The nodes kept of each member, and the principal axes kept of each node."""

_BANDWIDTH = 0.06
"""A similarity falls to 1/e at this fraction of the mean squared distance between nodes."""

_SHARPENING, _LOOSE_SHARE = 20, 0.35
"""Raised to this power, a similarity counts only neighbourhoods that recur almost exactly.

They are the firmer evidence. The plain similarity gets the smaller share, to rank the other nodes.
"""

_SMOOTHING = 0.15
"""Keeps a node that is matched in only a few graphs from looking decisive."""


class Bank(NamedTuple):
    projection: Tensor
    """From joined embeddings to the space in which similarity is exp(−distance²)."""
    vectors: Tensor
    """(slots, members, axes + 1): each member's distinct nodes, lifted. Small ones repeat some."""
    classes: Tensor
    """(members,): class numbers."""

    def select(self, members: Tensor) -> "Bank":
        return Bank(self.projection, self.vectors[:, members], self.classes[members])


def build_bank(depths: list[Tensor], batch: Batch, classes: Tensor) -> Bank:
    """A bank with every graph of the batch as a member."""
    joined = _joined(depths)
    centred = joined - joined.mean(0)
    variances, axes = torch.linalg.eigh((centred.T @ centred).double() / len(joined))
    bandwidth = (2 * _BANDWIDTH * variances.sum()).clamp_min(1e-4)
    projection = (axes[:, -_AXES:] / bandwidth.sqrt()).to(joined)
    nodes = joined @ projection
    vectors = nodes[_representatives(nodes, batch)]

    # With numeric features even the nearest nodes are far apart, and nothing would be retrieved.
    probes = nodes[:: len(nodes) // 128 + 1]
    widening = _nearest(probes, _lifted(vectors)).quantile(0.1).clamp_min(1).sqrt()
    return Bank(projection / widening, _lifted(vectors / widening), classes)


def match(depths: list[Tensor], bank: Bank) -> Tensor:
    """(nodes, members): the similarity, from 0 to 1, of each node to its nearest in each member."""
    # The cap keeps the result clear of subnormal numbers, which are slow.
    return _nearest(_joined(depths) @ bank.projection, bank.vectors).clamp_(0, 50).neg_().exp_()


def contrast(matches: Tensor, batch: Batch, supporting: Tensor, opposing: Tensor) -> Tensor:
    """For each node, from −1 to 1, how much better it is matched in its class than in the others.

    `supporting` and `opposing` are (graphs, members) masks. With s and o the node's mean
    similarities over them, the result is (s − o) / (s + o + smoothing).
    """
    qualified = _graph_similarities(matches, batch) > THRESHOLD

    def shares(members: Tensor) -> Tensor:
        counts = members.sum(1, keepdim=True).clamp_min(1)
        return ((members & qualified).to(matches) / counts).index_select(0, batch.owners)

    for_class, against = shares(supporting), shares(opposing)

    def ratio(similarities: Tensor) -> Tensor:
        support, opposition = (similarities * for_class).sum(1), (similarities * against).sum(1)
        return (support - opposition) / (support + opposition + _SMOOTHING)

    close = matches.clamp_min(THRESHOLD).log_().mul_(_SHARPENING).exp_()
    return ratio(close).lerp(ratio(matches), _LOOSE_SHARE)


def _graph_similarities(matches: Tensor, batch: Batch) -> Tensor:
    """(graphs, members): Eq. 6, as the mean over the graph's K best matched nodes."""
    dense, present = to_dense_batch(matches, batch.owners, batch_size=batch.graph_count)
    best = dense.topk(min(_MATCHED_NODES, dense.shape[1]), dim=1, sorted=False).values
    similarities: Tensor = best.sum(1) / present.sum(1, keepdim=True).clamp_max(_MATCHED_NODES)
    return similarities


def _joined(depths: list[Tensor]) -> Tensor:
    """Every layer counts alike: the last knows the class, and the first ones what the node is."""
    return torch.cat([functional.normalize(hidden, dim=1) for hidden in depths], dim=1)


def _lifted(vectors: Tensor) -> Tensor:
    """(−2v, |v|²), whose product with (x, 1) is |x − v|² − |x|²."""
    return torch.cat([-2 * vectors, vectors.square().sum(-1, keepdim=True)], dim=-1)


def _nearest(nodes: Tensor, lifted: Tensor) -> Tensor:
    """(nodes, members): the squared distance to the nearest of each member's vectors."""
    extended = functional.pad(nodes, (0, 1), value=1)
    nearest = extended @ lifted[0].T
    for slot in lifted[1:].mT:  # One slot at a time stays in cache.
        torch.minimum(nearest, extended @ slot, out=nearest)
    return nearest.add_(nodes.square().sum(1, keepdim=True))


def _representatives(nodes: Tensor, batch: Batch) -> Tensor:
    """(slots, graphs): positions of distinct nodes, spread along the first principal axis."""
    places = nodes[:, -1].cpu().numpy().round(4)
    starts = np.searchsorted(batch.owners.cpu().numpy(), np.arange(batch.graph_count))
    chosen = []
    for start, own in zip(starts, np.split(places, starts[1:]), strict=True):
        distinct = np.unique(own, return_index=True)[1]
        chosen.append(start + distinct[(2 * np.arange(_SLOTS) + 1) * len(distinct) // (2 * _SLOTS)])
    return torch.from_numpy(np.stack(chosen, axis=1))
