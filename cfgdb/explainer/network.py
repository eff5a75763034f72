"""The trained parts: an encoder with its own head, and the causal and trivial branches."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_linear_bn_eval
from torch_geometric.nn import MessagePassing

from cfgdb.explainer.batch import ARC_WIDTH, Batch

WIDTH = 64
DEPTH = 3


class Layer(MessagePassing):  # type: ignore[misc]
    """One round of a GIN or a GCN (Eq. 1), whose messages also carry their edge's inputs."""

    def __init__(self, kind: str) -> None:
        super().__init__(aggr="sum")
        self.normalised = kind == "gcn"
        self.read_arcs = nn.Linear(ARC_WIDTH, WIDTH)
        self.combine = nn.Sequential()
        for _ in range(2 if kind == "gin" else 1):
            self.combine.extend([nn.Linear(WIDTH, WIDTH, bias=False), _norm(), nn.ReLU()])

    def forward(self, hidden: Tensor, arcs: Tensor, arc_inputs: Tensor) -> Tensor:
        if self.normalised:
            scale = (arcs[1].bincount(minlength=len(hidden)) + 1).to(hidden).rsqrt()[:, None]
            hidden = hidden * scale
        total = hidden + self.propagate(arcs, x=hidden, along=self.read_arcs(arc_inputs))
        combined: Tensor = self.combine(total * scale if self.normalised else total)
        return combined

    def message(self, x_j: Tensor, along: Tensor) -> Tensor:
        return (x_j + along).relu_()

    def aggregate(self, inputs: Tensor, index: Tensor, dim_size: int) -> Tensor:
        """The inherited sum takes longer to check its arguments than to add up a molecule."""
        return inputs.new_zeros(dim_size, WIDTH).index_add_(0, index, inputs)


class Readout(nn.Module):
    """Eq. 2. The logarithm lets one occurrence of a motif count in a graph of any size."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = _norm()

    def forward(self, hidden: Tensor, batch: Batch) -> Tensor:
        totals = hidden.new_zeros(batch.graph_count, WIDTH).index_add_(0, batch.owners, hidden)
        pooled: Tensor = self.norm(totals.log1p())
        return pooled


class Encoder(nn.Module):
    """By itself, a plain graph classifier that torch-geometric's explainers can mask."""

    def __init__(self, kind: str, node_width: int, class_count: int) -> None:
        super().__init__()
        self.read_nodes = nn.Linear(node_width, WIDTH)
        self.layers = nn.ModuleList(Layer(kind) for _ in range(DEPTH))
        self.readout = Readout()
        self.head = nn.Linear(WIDTH, class_count)

    def forward(self, batch: Batch) -> Tensor:
        """(graphs, classes): logits."""
        return self.classify(self.embed(batch)[-1], batch)

    def embed(self, batch: Batch) -> list[Tensor]:
        """(nodes, WIDTH) after each layer."""
        depths = [self.read_nodes(batch.nodes)]
        for layer in self.layers:
            depths.append(layer(depths[-1], batch.arcs, batch.arc_inputs))
        return depths[1:]

    def classify(self, hidden: Tensor, batch: Batch) -> Tensor:
        logits: Tensor = self.head(self.readout(hidden, batch))
        return logits

    def activations(self, hidden: Tensor, classes: Tensor) -> Tensor:
        """How far each node pushes the head towards the class given for it (Pope et al., 2019)."""
        norm = self.readout.norm
        assert norm.running_var is not None
        weights = self.head.weight * norm.weight * (norm.running_var + norm.eps).rsqrt()
        return (hidden * (weights - weights.mean(0))[classes]).sum(1)


class Branch(nn.Module):
    """The GNN and the classifier of Eq. 7 or 8. The classifier reads both branches' embeddings."""

    def __init__(self, kind: str, class_count: int) -> None:
        super().__init__()
        self.layer = Layer(kind)
        self.readout = Readout()
        self.head = nn.Linear(2 * WIDTH, class_count)

    def forward(self, hidden: Tensor, batch: Batch, shares: Tensor) -> Tensor:
        """(graphs, WIDTH): the embedding of the subgraph that holds this share of each node."""
        shares = shares[:, None]
        hidden = self.layer(hidden * shares, batch.arcs, batch.arc_inputs)
        embeddings: Tensor = self.readout(hidden * shares, batch)
        return embeddings


class Network(nn.Module):
    def __init__(self, kind: str, node_width: int, class_count: int) -> None:
        super().__init__()
        self.encoder = Encoder(kind, node_width, class_count)
        self.causal = Branch(kind, class_count)
        self.trivial = Branch(kind, class_count)

    def split(self, hidden: Tensor, batch: Batch, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The causal and the trivial embedding of each graph, given its nodes' scores."""
        return self.causal(hidden, batch, scores), self.trivial(hidden.detach(), batch, 1 - scores)


def initialise(model: nn.Module, seed: int) -> None:
    """torch's global generator is shared with other threads, so it cannot repeat a training."""
    generator = torch.Generator().manual_seed(seed)
    for module in model.modules():
        if isinstance(module, nn.Linear):
            bound = module.in_features**-0.5
            nn.init.uniform_(module.weight, -bound, bound, generator=generator)
            if module.bias is not None:
                nn.init.zeros_(module.bias)


@contextmanager
def measuring(model: nn.Module) -> Iterator[None]:
    """The next pass replaces the normalisation statistics. The model ends in evaluation mode."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d):
            module.momentum = 1.0
    model.train()
    yield
    model.eval()


def fold_norms(model: nn.Module) -> None:
    """Speed up a model that has finished training, by merging each layer's affine steps."""
    for layer in [module for module in model.modules() if isinstance(module, Layer)]:
        steps = list(layer.combine)
        layer.combine = nn.Sequential()
        for linear, norm in zip(steps[::3], steps[1::3], strict=True):
            assert isinstance(linear, nn.Linear)
            assert isinstance(norm, nn.BatchNorm1d)
            layer.combine.extend([fuse_linear_bn_eval(linear, norm), nn.ReLU(inplace=True)])


def _norm() -> nn.BatchNorm1d:
    # With the default of 1e-5, a channel that was constant in training explodes on a new label.
    return nn.BatchNorm1d(WIDTH, eps=1e-3)
