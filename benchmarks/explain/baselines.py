"""Post-hoc explainers of the plain GIN, each with the settings that it may choose from."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from itertools import product

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch_geometric.explain import Explainer, GNNExplainer, PGExplainer
from torch_geometric.explain.algorithm import ExplainerAlgorithm
from torch_geometric.explain.algorithm.utils import set_masks

from benchmarks.explain.metrics import Method, Scores
from benchmarks.explain.models import PlainGin
from cfgdb.explainer.batch import Batch
from cfgdb.graph import Structure

_GNN_GRID = list(product((0.005, 0.05), (1.0, 0.1)))
_PG_GRID = list(product((0.05, 0.005, 0.0005), (1.0, 0.01)))
"""Weights of the mask's size and of its entropy, starting with torch-geometric's own."""

_PG_EPOCHS, _PG_BATCH, _PG_GRAPHS = 20, 16, 160

Candidates = dict[str, Method]
"""A method under each of its settings. The first is the default."""


def at_random(seed: int) -> Method:
    # The second word keeps these numbers apart from those that break ties.
    rng = np.random.default_rng([seed, 1])
    return lambda structures: [rng.random(structure.edge_count) for structure in structures]


def saliency(gin: PlainGin, _: Sequence[Structure]) -> Candidates:
    return {
        "absolute": partial(_saliency, gin, torch.abs),
        "signed": partial(_saliency, gin, torch.positive),
    }


def gnn_explainer(gin: PlainGin, _: Sequence[Structure]) -> Candidates:
    return {
        f"size {size}, entropy {entropy}": partial(_gnn_explainer, gin, size, entropy)
        for size, entropy in _GNN_GRID
    }


def pg_explainer(gin: PlainGin, training: Sequence[Structure]) -> Candidates:
    starts = range(0, min(_PG_GRAPHS, len(training)), _PG_BATCH)
    batches = [gin.batch(training[start : start + _PG_BATCH]) for start in starts]
    return {
        f"size {size}, entropy {entropy}": _trained_pg_explainer(gin, batches, size, entropy)
        for size, entropy in _PG_GRID
    }


def default_gnn_explainer(gin: PlainGin) -> Callable[[Structure], object]:
    """GNNExplainer as it comes, ready to be timed on one graph."""
    explainer = _explainer(gin, GNNExplainer(), "model")

    def explain(structure: Structure) -> object:
        batch = gin.batch([structure])
        return explainer(batch.nodes, batch.arcs, graphs=batch)

    return explain


BASELINES = {"Saliency": saliency, "GNNExplainer": gnn_explainer, "PGExplainer": pg_explainer}


class _Maskable(nn.Module):
    """The encoder, with the signature that torch-geometric's explainers call."""

    def __init__(self, gin: PlainGin) -> None:
        super().__init__()
        # GNNExplainer leaves a parameter slot on each layer that cuts off PGExplainer's gradient.
        self.encoder = deepcopy(gin.encoder)
        self.eval()

    def forward(self, nodes: Tensor, arcs: Tensor, graphs: Batch) -> Tensor:
        return self.encoder(graphs._replace(nodes=nodes, arcs=arcs))


def _saliency(
    gin: PlainGin, finish: Callable[[Tensor], Tensor], structures: Sequence[Structure]
) -> list[Scores]:
    """The gradient of the predicted class's log odds with respect to each arc's presence."""
    batch, encoder = gin.batch(structures), deepcopy(gin.encoder)
    mask = torch.ones(batch.arcs.shape[1], requires_grad=True)
    set_masks(encoder, mask, batch.arcs, apply_sigmoid=False)
    logits = encoder(batch).sort(dim=1, descending=True).values
    (gradient,) = torch.autograd.grad((logits[:, 0] - logits[:, 1:].logsumexp(1)).sum(), mask)
    return _by_edge(finish(gradient), batch, structures)


def _gnn_explainer(
    gin: PlainGin, size: float, entropy: float, structures: Sequence[Structure]
) -> list[Scores]:
    # The size is summed over a batch while the other losses are averaged, so it is scaled down.
    algorithm = GNNExplainer(edge_size=size / len(structures), edge_ent=entropy)
    batch = gin.batch(structures)
    found = _explainer(gin, algorithm, "model")(batch.nodes, batch.arcs, graphs=batch)
    return _by_edge(found.edge_mask, batch, structures)


def _trained_pg_explainer(
    gin: PlainGin, batches: Sequence[Batch], size: float, entropy: float
) -> Method:
    algorithm = PGExplainer(_PG_EPOCHS, edge_size=size / _PG_BATCH, edge_ent=entropy)
    # It supports only this type, so it is handed the GIN's predictions as the phenomenon.
    explainer = _explainer(gin, algorithm, "phenomenon")
    predicted = [(batch, gin.encoder(batch).argmax(1)) for batch in batches]
    for epoch, (batch, target) in product(range(_PG_EPOCHS), predicted):
        algorithm.train(
            epoch, explainer.model, batch.nodes, batch.arcs, target=target, graphs=batch
        )

    def method(structures: Sequence[Structure]) -> list[Scores]:
        batch = gin.batch(structures)
        target = gin.encoder(batch).argmax(1)
        found = explainer(batch.nodes, batch.arcs, target=target, graphs=batch)
        return _by_edge(found.edge_mask, batch, structures)

    return method


def _explainer(gin: PlainGin, algorithm: ExplainerAlgorithm, explanation_type: str) -> Explainer:
    task = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}
    return Explainer(_Maskable(gin), algorithm, explanation_type, task, edge_mask_type="object")


def _by_edge(arc_scores: Tensor, batch: Batch, structures: Sequence[Structure]) -> list[Scores]:
    """Each edge gets the sum of its two arcs."""
    shape = (len(batch.nodes),) * 2
    arcs = csr_array((arc_scores.detach().double().numpy(), tuple(batch.arcs.numpy())), shape)
    both_ways = arcs + arcs.T
    starts = np.cumsum([0] + [structure.node_count for structure in structures[:-1]])
    return [
        both_ways[tuple((structure.ends + start).T)]
        for structure, start in zip(structures, starts, strict=True)
    ]
