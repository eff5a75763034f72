"""One seed of one data set: train, predict, explain and time."""

from collections.abc import Callable, Iterator, Sequence
from time import process_time
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from benchmarks.explain import baselines, metrics
from benchmarks.explain.datasets import Example, Split
from benchmarks.explain.metrics import Method, Model
from benchmarks.explain.models import PlainGin, RcGnn
from cfgdb.explainer.options import ExplainerOptions
from cfgdb.explainer.validation import figures

ABLATIONS = {
    "without the retriever": {"retriever": False},
    "without the causal module": {"causal": False},
    "without the disentanglement and contrastive losses": {
        "disentanglement": 0.0,
        "contrastive": 0.0,
    },
}
"""The paper's Table 7, as options of TRAIN EXPLAINER."""

_TUNING_GRAPHS, _TIMED_GRAPHS = 40, 10

_ACC_GRAPHS = 50
"""ACC-AUC takes ten predictions a graph, so it is measured on the first few of those explained."""

Result = TypeVar("Result")


class Row(NamedTuple):
    method: str
    figures: dict[str, float]
    note: str = ""


def compare(split: Split, seed: int, count: int) -> Iterator[Row]:
    """RC-GNN beside the plain GIN and its explainers, which all explain the same graphs."""
    torch.manual_seed(seed)
    graphs = _to_explain(split.test, count)
    timed = [example.structure for example in graphs[:_TIMED_GRAPHS]]

    ours, seconds = _cpu_time(RcGnn, split.train, ExplainerOptions(seed=seed))
    one_graph = _median_ms(lambda structure: ours.edge_scores([structure]), timed)
    yield Row(
        "RC-GNN",
        _prediction(ours, split.test)
        | _explanation(ours.edge_scores, ours, graphs, seed)
        | {"Training s": seconds, "One graph ms": one_graph},
        f"{ours.epochs} epochs, {len(split.train):,} graphs",
    )
    yield Row("Random, on RC-GNN", _explanation(baselines.at_random(seed), ours, graphs, seed))

    gin, seconds = _cpu_time(PlainGin, split.train, seed)
    plain = _prediction(gin, split.test) | {"Training s": seconds}
    yield Row("Plain GIN", plain, f"{gin.epochs} epochs")
    yield Row("Random", _explanation(baselines.at_random(seed), gin, graphs, seed))

    training = [example.structure for example in split.train]
    tuning = _to_explain(split.train[::-1], _TUNING_GRAPHS)
    for name, offer in baselines.BASELINES.items():
        candidates = offer(gin, training)
        default, chosen = next(iter(candidates)), _best(candidates, gin, tuning, seed)
        found = _explanation(candidates[default], gin, graphs, seed)
        timing = {}
        if offer is baselines.gnn_explainer:
            timing["One graph ms"] = _median_ms(baselines.default_gnn_explainer(gin), timed)
        yield Row(f"{name}, default", found | timing, default)
        if chosen != default:
            found = _explanation(candidates[chosen], gin, graphs, seed)
        yield Row(f"{name}, tuned", found, chosen)
    if best_possible := metrics.ceiling(graphs):
        yield Row("Ceiling", best_possible, f"{len(graphs)} graphs")


def ablate(split: Split, seed: int, count: int) -> Iterator[Row]:
    graphs = _to_explain(split.test, count)
    for name, options in ABLATIONS.items():
        model = RcGnn(split.train, ExplainerOptions(seed=seed, **options))
        found = metrics.against_truth(metrics.rank(model.edge_scores, graphs, seed), graphs)
        yield Row(name, _prediction(model, split.test) | found, f"{model.epochs} epochs")


def _to_explain(examples: Sequence[Example], count: int) -> list[Example]:
    """The first graphs that have ground truth or, in a set that has none, that have edges."""
    marked = [example for example in examples if example.truth is not None]
    return (marked or [example for example in examples if example.structure.edge_count])[:count]


def _prediction(model: RcGnn | PlainGin, test: Sequence[Example]) -> dict[str, float]:
    probabilities = model([example.structure for example in test])
    found = figures(probabilities, np.array([model.classes.index(each.label) for each in test]))
    return {"Accuracy": found["accuracy"], "AUC": found["auc"]}


def _explanation(
    method: Method, model: Model, graphs: Sequence[Example], seed: int
) -> dict[str, float]:
    rankings = metrics.rank(method, graphs, seed)
    fidelity = {"ACC-AUC": metrics.acc_auc(rankings[:_ACC_GRAPHS], graphs[:_ACC_GRAPHS], model)}
    return fidelity | metrics.against_truth(rankings, graphs)


def _best(
    candidates: baselines.Candidates, gin: PlainGin, graphs: Sequence[Example], seed: int
) -> str:
    """The setting that does best on training graphs, by their ground truth if they have any."""

    def merit(setting: str) -> float:
        found = _explanation(candidates[setting], gin, graphs, seed)
        return found.get("Precision@5", found["ACC-AUC"])

    return max(candidates, key=merit)


def _cpu_time(work: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """Unlike the wall clock, processor time leaves out the other programs on a shared machine."""
    started = process_time()
    return work(*arguments), process_time() - started


def _median_ms(work: Callable[..., object], inputs: Sequence[object]) -> float:
    return 1000 * float(np.median([_cpu_time(work, given)[1] for given in inputs]))
