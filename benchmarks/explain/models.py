"""The two classifiers under test: RC-GNN as EXPLAIN runs it, and a plain GIN."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.explain.datasets import Example
from benchmarks.explain.metrics import Scores
from cfgdb.control import Control
from cfgdb.explainer import explanation, training
from cfgdb.explainer.batch import Batch, Inputs
from cfgdb.explainer.options import ExplainerOptions
from cfgdb.graph import Structure

_FEATURE_WIDTH = 0
"""Nodes have at most a label in all seven sets."""


class RcGnn:
    def __init__(self, examples: Sequence[Example], options: ExplainerOptions) -> None:
        self._explainer, figures = training.train(
            _stored(examples), _FEATURE_WIDTH, options, "cpu", Control()
        )
        self.classes, self.epochs = self._explainer.classes, figures["epochs"]

    def __call__(self, structures: Sequence[Structure]) -> NDArray[np.float64]:
        answers = self._explain(structures)
        return np.array([[each.probabilities[name] for name in self.classes] for each in answers])

    def edge_scores(self, structures: Sequence[Structure]) -> list[Scores]:
        return [answer.edge_scores for answer in self._explain(structures)]

    def _explain(self, structures: Sequence[Structure]) -> list[explanation.Explanation]:
        whole_bank = np.ones(len(self._explainer.members), np.bool_)
        return self._explainer.explain(structures, [whole_bank] * len(structures))


class PlainGin:
    """RC-GNN's encoder, trained on cross entropy alone."""

    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        options = ExplainerOptions(seed=seed, retriever=False, causal=False)
        trainer = _PlainTrainer(
            _stored(examples), _FEATURE_WIDTH, options, torch.device("cpu"), Control()
        )
        self.epochs = trainer.fit()
        self.classes, self._signals = trainer.classes, trainer.signals
        self.encoder = trainer.averaged.encoder.requires_grad_(False)

    def __call__(self, structures: Sequence[Structure]) -> NDArray[np.float64]:
        return self.encoder(self.batch(structures)).double().softmax(1).numpy()

    def batch(self, structures: Sequence[Structure]) -> Batch:
        return Inputs(structures, self._signals).batch()


class _PlainTrainer(training.Trainer):
    """Inheriting keeps the validation part, the budget and the early stopping equal to RC-GNN's.

    The options alone would leave the bank's upkeep in the plain GIN's training time.
    """

    def _refresh_bank(self) -> None:
        pass

    @torch.no_grad()
    def _validate(self, member_count: int) -> NDArray[np.float64]:
        chunks = np.split(self.held_out, range(0, len(self.held_out), self.batch_size)[1:])
        logits = [self.averaged.encoder(self.inputs.batch(graphs)) for graphs in chunks]
        return torch.cat(logits).double().softmax(1).numpy()


def _stored(examples: Sequence[Example]) -> list[explanation.Example]:
    return [
        explanation.Example(key, example.structure, example.label)
        for key, example in enumerate(examples)
    ]
