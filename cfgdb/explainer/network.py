"""The trained parts: an encoder with its own head, and the causal and trivial branches."""

import torch
from torch import Tensor, nn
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
        self.combine = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), nn.ReLU())
        if kind == "gin":
            self.combine.extend([nn.Linear(WIDTH, WIDTH), nn.ReLU()])

    def forward(self, hidden: Tensor, arcs: Tensor, arc_inputs: Tensor) -> Tensor:
        if self.normalised:
            scale = (arcs[1].bincount(minlength=len(hidden)) + 1).to(hidden).rsqrt()[:, None]
            hidden = hidden * scale
        total = hidden + self.propagate(arcs, x=hidden, along=self.read_arcs(arc_inputs))
        combined: Tensor = self.combine(total * scale if self.normalised else total)
        return combined

    def message(self, x_j: Tensor, along: Tensor) -> Tensor:
        return (x_j + along).relu_()


class Encoder(nn.Module):
    """By itself, a plain graph classifier that torch-geometric's explainers can mask."""

    def __init__(self, kind: str, node_width: int, class_count: int) -> None:
        super().__init__()
        self.read_nodes = nn.Linear(node_width, WIDTH)
        self.layers = nn.ModuleList(Layer(kind) for _ in range(DEPTH))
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
        logits: Tensor = self.head(pool(hidden, batch))
        return logits


class Branch(nn.Module):
    """The GNN and the classifier of Eq. 7 or 8. The classifier reads both branches' embeddings."""

    def __init__(self, kind: str, class_count: int) -> None:
        super().__init__()
        self.layer = Layer(kind)
        self.head = nn.Linear(2 * WIDTH, class_count)

    def forward(self, hidden: Tensor, batch: Batch, shares: Tensor) -> Tensor:
        """(graphs, WIDTH): the embedding of the subgraph that holds this share of each node."""
        shares = shares[:, None]
        return pool(self.layer(hidden * shares, batch.arcs, batch.arc_inputs) * shares, batch)


class Network(nn.Module):
    def __init__(self, kind: str, node_width: int, class_count: int) -> None:
        super().__init__()
        self.encoder = Encoder(kind, node_width, class_count)
        self.causal = Branch(kind, class_count)
        self.trivial = Branch(kind, class_count)

    def split(self, hidden: Tensor, batch: Batch, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The causal and the trivial embedding of each graph, given its nodes' scores."""
        return self.causal(hidden, batch, scores), self.trivial(hidden.detach(), batch, 1 - scores)


def pool(hidden: Tensor, batch: Batch) -> Tensor:
    """Eq. 2. The logarithm lets one occurrence of a motif count in a graph of any size."""
    totals = hidden.new_zeros(batch.graph_count, WIDTH).index_add_(0, batch.owners, hidden)
    return totals.log1p()


def initialise(model: nn.Module, seed: int) -> None:
    """torch's global generator is shared with other threads, so it cannot repeat a training."""
    generator = torch.Generator().manual_seed(seed)
    for module in model.modules():
        if isinstance(module, nn.Linear):
            bound = module.in_features**-0.5
            nn.init.uniform_(module.weight, -bound, bound, generator=generator)
            nn.init.zeros_(module.bias)
