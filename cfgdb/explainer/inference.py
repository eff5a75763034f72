"""One pass of the whole model: encode, retrieve, score, classify. It is given no labels."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from cfgdb.explainer.batch import Batch
from cfgdb.explainer.network import Network
from cfgdb.explainer.retrieval import Bank, contrast, match

DECIMALS = 8
"""Sums differ in their last bits with the order of the nodes, and rounding removes that."""


class Scored(NamedTuple):
    hidden: Tensor
    logits: Tensor
    """Of the encoder's own head."""
    matches: Tensor
    """(nodes, members)."""
    scores: Tensor
    """One per node, from 0 to 1."""


def score(network: Network, bank: Bank, batch: Batch, usable: Tensor) -> Scored:
    """`usable` is a (graphs, members) mask of what each graph may retrieve."""
    depths = network.encoder.embed(batch)
    hidden = depths[-1]
    logits = network.encoder.classify(hidden, batch)
    guesses = logits.round(decimals=DECIMALS).argmax(1)

    matches = match(depths, bank)
    agreeing = guesses[:, None] == bank.classes
    contrasts = contrast(matches, batch, usable & agreeing, usable & ~agreeing)

    # Where retrieval speaks for no node, class activation stands in.
    activations = network.encoder.activations(hidden, guesses[batch.owners])
    retrieved = _of_graph(contrasts, batch, "max") > 1e-3
    merits = torch.where(retrieved, contrasts, activations).round(decimals=DECIMALS)
    return Scored(hidden, logits, matches, _spread(merits, batch))


def classify(network: Network, batch: Batch, scored: Scored, causal: bool) -> Tensor:
    """(graphs, classes): the final probabilities. The causal head corrects the encoder's."""
    if not causal:
        return scored.logits.softmax(1)
    embeddings = torch.cat(network.split(scored.hidden, batch, scored.scores), dim=1)
    logits: Tensor = scored.logits + network.causal.head(embeddings)
    return logits.softmax(1)


def _spread(merits: Tensor, batch: Batch) -> Tensor:
    """Each graph's best node gets 1 and its worst 0. Squaring moves the indifferent towards 0."""
    best, worst = _of_graph(merits, batch, "max"), _of_graph(merits, batch, "min")
    return (1 - (best - merits) / (best - worst).clamp_min(1e-4)).square()


def _of_graph(values: Tensor, batch: Batch, reduction: str) -> Tensor:
    """For each node, a reduction of the values in its graph."""
    reduced: Tensor = scatter(values, batch.owners, 0, batch.graph_count, reduction)
    return reduced[batch.owners]
