"""A two-layer GCN: the classifier that edits must flip and, trained apart, a baseline."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GCNConv, global_mean_pool

from benchmarks.planted.graphs import Graph
from cfgdb.index.arrays import Reals

_STEPS, _BATCH_SIZE, _LEARNING_RATE = 300, 64, 1e-2
_DEGREES = 12


class Network(nn.Module):
    """Nodes are told their label and their degree, which is all that Reddit's have."""

    def __init__(self, labels: int, width: int, classes: int) -> None:
        super().__init__()
        self.labels = labels
        self.first, self.second = GCNConv(labels + _DEGREES + 1, width), GCNConv(width, width)
        self.head = nn.Linear(width, classes)

    @classmethod
    def trained(
        cls, graphs: Sequence[Graph], classes: Sequence[int], labels: int, width: int, seed: int
    ) -> Self:
        torch.manual_seed(seed)
        targets = torch.tensor(classes)
        sizes = targets.bincount()
        network = cls(labels, width, len(sizes))
        optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
        for _ in range(_STEPS):
            batch = torch.randperm(len(graphs))[:_BATCH_SIZE]
            scores = network.head(network([graphs[at] for at in batch.tolist()]))
            optimiser.zero_grad()
            torch.autograd.backward(functional.cross_entropy(scores, targets[batch], 1 / sizes))
            optimiser.step()
        # In single precision, the order of the nodes would break ties between equal graphs.
        return network.double()

    def forward(self, graphs: Sequence[Graph]) -> Tensor:
        sizes = [len(graph.nodes) for graph in graphs]
        starts = np.cumsum([0, *sizes[:-1]])
        ends = np.concatenate([g.ends + start for g, start in zip(graphs, starts, strict=True)]).T
        arcs = torch.from_numpy(np.concatenate([ends, ends[::-1]], axis=1))
        labels = torch.from_numpy(np.concatenate([graph.nodes for graph in graphs]))
        degrees = arcs[0].bincount(minlength=len(labels))
        inputs = torch.cat(
            [
                functional.one_hot(labels, self.labels),
                functional.one_hot(degrees.clamp(max=_DEGREES - 1), _DEGREES),
                degrees.log1p()[:, None],
            ],
            dim=1,
        ).to(self.head.weight.dtype)
        hidden = self.second(self.first(inputs, arcs).relu(), arcs).relu()
        pooled: Tensor = global_mean_pool(hidden, torch.repeat_interleave(torch.tensor(sizes)))
        return pooled

    @torch.inference_mode()
    def embed(self, graphs: Sequence[Graph]) -> Reals:
        starts = range(0, len(graphs), _BATCH_SIZE)
        return np.concatenate([self(graphs[at : at + _BATCH_SIZE]).numpy() for at in starts])

    @torch.inference_mode()
    def scores(self, graphs: Sequence[Graph]) -> Reals:
        """Of shape (graphs, classes). The prediction is the highest."""
        scores: Reals = self.head(torch.from_numpy(self.embed(graphs))).numpy()
        return scores
