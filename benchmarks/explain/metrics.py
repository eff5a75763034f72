"""The paper's measures of an explanation (section 5.1.3), over undirected edges."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
from numpy.typing import NDArray

from benchmarks.explain.datasets import Example
from cfgdb.explainer.subgraph import induced
from cfgdb.graph import Structure

TOP = 5
_TENTHS = range(1, 10)
"""The last of the paper's ten ratios is the whole graph, which always keeps its prediction."""

Scores = NDArray[np.float64]
Ranking = NDArray[np.intp]
Method = Callable[[Sequence[Structure]], list[Scores]]
"""Gives a score for each edge of each graph. It is shown no label."""
Model = Callable[[Sequence[Structure]], NDArray[np.float64]]
"""Gives (graphs, classes) probabilities."""


def rank(method: Method, examples: Sequence[Example], seed: int) -> list[Ranking]:
    """Each graph's edges, best first. Ties break at random, so a file's order gives no help."""
    rng = np.random.default_rng(seed)
    scored = method([example.structure for example in examples])
    return [np.lexsort((rng.random(len(scores)), -scores)) for scores in scored]


def against_truth(rankings: Sequence[Ranking], examples: Sequence[Example]) -> dict[str, float]:
    """Recall@5 and Precision@5, or nothing for a set without ground truth."""
    if examples[0].truth is None:
        return {}
    recalls, precisions = [], []
    for ranking, example in zip(rankings, examples, strict=True):
        hits = np.isin(ranking[:TOP], example.truth)
        recalls.append(hits.sum() / len(example.truth))
        precisions.append(hits.mean())
    return {"Recall@5": float(np.mean(recalls)), "Precision@5": float(np.mean(precisions))}


def ceiling(examples: Sequence[Example]) -> dict[str, float]:
    """The figures of a ranking that puts the true edges first."""
    if examples[0].truth is None:
        return {}
    rankings = [
        np.argsort(~np.isin(np.arange(example.structure.edge_count), example.truth))
        for example in examples
    ]
    return against_truth(rankings, examples)


def acc_auc(rankings: Sequence[Ranking], examples: Sequence[Example], model: Model) -> float:
    """How often the best tenth, fifth, … of the edges alone get the whole graph's prediction."""
    structures = [example.structure for example in examples]
    predictions = model(structures).argmax(axis=1)
    agreements = [1.0]
    for tenths in _TENTHS:
        parts = [
            _spanned(structure, ranking[: ceil(tenths * len(ranking) / 10)])
            for structure, ranking in zip(structures, rankings, strict=True)
        ]
        agreements.append(np.mean(model(parts).argmax(axis=1) == predictions))
    return float(np.mean(agreements))


def _spanned(structure: Structure, edges: Ranking) -> Structure:
    """These edges and their ends."""
    thinned = replace(
        structure,
        ends=structure.ends[edges],
        edge_labels=tuple(structure.edge_labels[edge] for edge in edges),
        weights=tuple(structure.weights[edge] for edge in edges),
    )
    return induced(thinned, np.isin(np.arange(structure.node_count), thinned.ends))
