"""The CF-GDB paper's encoder: the last layer of a two-layer GCN trained to predict the label."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv, global_mean_pool

from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.graph import Structure, Value
from cfgdb.index.arrays import Reals, on_grid
from cfgdb.index.device import choose_device
from cfgdb.index.encoders import Embeddings, Sample, Weights, chunks
from cfgdb.index.encoders.signals import fit_signals, read_signals
from cfgdb.index.options import IndexOptions
from cfgdb.index.threads import one_thread

# Section 6.1 of the paper.
_WIDTH, _BATCH_SIZE, _LEARNING_RATE = 128, 64, 1e-3

_MOST_CLASSES = 32
"""Numeric labels with more distinct values than this are a quantity to regress."""


class GcnEncoder:
    """Embeddings are centred and scaled so that squared distances span about 0 to 1.

    That is the paper's min–max scaling of costs, folded into the vectors.
    """

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._network = _Network(weights["first.lin.weight"].shape[1]).double()
        self._network.load_state_dict(
            {name: torch.tensor(weights[name]) for name in self._network.state_dict()}
        )

    @classmethod
    def fit(
        cls,
        sample: Sample,
        options: IndexOptions,
        device: str,
        control: Control,
    ) -> Weights:
        random = np.random.default_rng(options.seed)
        weights = fit_signals(sample, random)
        known = [graph for graph in sample.graphs if graph.label is not None]
        inputs = [Data(*_inputs([graph.structure], weights)) for graph in known]
        network = _train(inputs, [graph.label for graph in known], options, random, device, control)
        weights |= {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}

        unscaled = cls(weights)
        hidden = np.concatenate([unscaled._hidden(chunk) for chunk in chunks(sample.structures)])
        centre = hidden.mean(axis=0)
        outlier = hidden[np.linalg.norm(hidden - centre, axis=1).argmax()]
        diameter = np.linalg.norm(hidden - outlier, axis=1).max()
        return weights | {"centre": centre, "diameter": np.array([diameter or 1.0])}

    def encode(self, structures: Sequence[Structure]) -> Embeddings:
        scaled = (self._hidden(structures) - self._weights["centre"]) / self._weights["diameter"]
        inside = scaled / np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1.0)
        return Embeddings(on_grid(inside), np.arange(len(inside)))

    @torch.inference_mode()
    @one_thread(torch.get_num_threads, torch.set_num_threads)
    def _hidden(self, structures: Sequence[Structure]) -> Reals:
        hidden: Reals = self._network(*_inputs(structures, self._weights)).numpy()
        return hidden


class _Network(nn.Module):
    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.first = GCNConv(input_width, _WIDTH)
        self.second = GCNConv(_WIDTH, _WIDTH)

    def forward(self, inputs: Tensor, arcs: Tensor) -> Tensor:
        hidden: Tensor = self.second(self.first(inputs, arcs).relu(), arcs).relu()
        return hidden


def _inputs(structures: Sequence[Structure], weights: Weights) -> tuple[Tensor, Tensor]:
    """Node inputs and arcs. A GCN reads no edge attributes, so each node is told of its own."""
    signals = read_signals(structures, weights)
    arcs = torch.from_numpy(signals.arcs)
    nodes = torch.from_numpy(np.exp(1j * signals.node_angles).view(np.float64))
    edges = torch.from_numpy(np.exp(1j * signals.arc_angles).view(np.float64)[signals.arc_kinds])
    incident = torch.zeros_like(nodes).index_add_(0, arcs[1], edges).asinh()
    return torch.cat([nodes, incident, torch.from_numpy(signals.features).asinh()], dim=1), arcs


def _objective(labels: Sequence[Value]) -> tuple[Tensor, int, Callable[[Tensor, Tensor], Tensor]]:
    """The targets, the number of outputs that predict them, and the loss."""
    classes = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    if len(classes) < 2:
        raise Error(
            "invalid_option",
            "The 'gcn' encoder learns from labels, so it needs graphs with at least two different "
            "ones. The default 'structural' encoder needs none.",
        )
    if len(classes) > _MOST_CLASSES and not any(isinstance(label, str) for label in classes):
        values = torch.tensor(labels, dtype=torch.float64)[:, None]
        return ((values - values.mean()) / values.std()).float(), 1, functional.mse_loss
    targets = torch.tensor([classes[label] for label in labels])
    balance = 1 / targets.bincount()
    return (
        targets,
        len(classes),
        lambda scores, wanted: functional.cross_entropy(scores, wanted, balance.to(scores.device)),
    )


@one_thread(torch.get_num_threads, torch.set_num_threads)
def _train(
    graphs: Sequence[Data],
    labels: Sequence[Value],
    options: IndexOptions,
    random: np.random.Generator,
    device_setting: str,
    control: Control,
) -> _Network:
    targets, outputs, loss = _objective(labels)
    device = choose_device(device_setting)
    network, head = _Network(graphs[0].x.shape[1]), nn.Linear(_WIDTH, outputs)
    model = nn.ModuleList([network, head])
    # torch's global generator is shared with other threads, so it cannot make a fit repeatable.
    generator = torch.Generator().manual_seed(options.seed)
    for parameter in model.parameters():
        if parameter.dim() == 2:
            nn.init.xavier_uniform_(parameter, generator=generator)
        else:
            nn.init.zeros_(parameter)
    optimiser = torch.optim.Adam(model.to(device).parameters(), _LEARNING_RATE)

    for epoch in range(options.epochs):
        order = random.permutation(len(graphs))
        for start in range(0, len(order), _BATCH_SIZE):
            control.check()
            chosen = order[start : start + _BATCH_SIZE]
            batch = Batch.from_data_list([graphs[position] for position in chosen]).to(device)
            pooled = global_mean_pool(network(batch.x.float(), batch.edge_index), batch.batch)
            optimiser.zero_grad()
            torch.autograd.backward(loss(head(pooled), targets[chosen].to(device)))
            optimiser.step()
        control.report("Training the encoder", epoch + 1, options.epochs)
    return network
