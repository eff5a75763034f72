"""A collection in which some graphs have a counterfactual a known number of edits away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from random import Random
from typing import NamedTuple

import numpy as np

from benchmarks.planted.editing import Editor
from benchmarks.planted.graphs import Edit, Graph
from benchmarks.planted.network import Network
from cfgdb.index.arrays import Positions, Reals

EDIT_COUNTS = 1, 3

_MOST_ATTEMPTS, _CANDIDATE_EDITS = 500, 32


class Case(NamedTuple):
    query: int
    planted: int
    edits: int


@dataclass(frozen=True)
class Pool:
    """Original and planted graphs in a random order, so that no row or id tells them apart."""

    graphs: list[Graph]
    predictions: Positions
    edits: Positions
    """How many made each graph: 0 for an original."""
    cases: list[Case]

    def candidates(self, query: int, edits: int) -> Positions:
        """Graphs planted with another number of edits belong to another experiment."""
        present = (self.edits == 0) | (self.edits == edits)
        return np.flatnonzero(present & (self.predictions != self.predictions[query]))


def plant(
    originals: Sequence[Graph], classifier: Network, editor: Editor, count: int, random: Random
) -> Pool:
    """Up to `count` cases for each number of edits, among the graphs likeliest to flip."""
    scores = classifier.scores(originals)
    unsure = _margins(scores, scores.argmax(axis=1)).argsort()[:_MOST_ATTEMPTS].tolist()

    def flips(edits: int) -> Iterator[tuple[int, Graph]]:
        for query in random.sample(unsure, len(unsure)):
            if script := _flip(originals[query], edits, classifier, editor, random):
                yield query, originals[query].edited(script).shuffled(random)

    graphs, cases = list(originals), []
    for edits in EDIT_COUNTS:
        for query, planted in islice(flips(edits), count):
            cases.append(Case(query, len(graphs), edits))
            graphs.append(planted)

    order = random.sample(range(len(graphs)), len(graphs))
    row = {old: new for new, old in enumerate(order)}
    return Pool(
        [graphs[old] for old in order],
        classifier.scores(graphs).argmax(axis=1)[order],
        np.array([0] * len(originals) + [case.edits for case in cases])[order],
        [Case(row[query], row[planted], edits) for query, planted, edits in cases],
    )


def _flip(
    graph: Graph, length: int, classifier: Network, editor: Editor, random: Random
) -> list[Edit] | None:
    """Edits that flip the prediction, though no proper subset of them does.

    All but the last go as near to the boundary as they can. The last is any that crosses it.
    """
    own = int(classifier.scores([graph]).argmax())

    def margins(scripts: Sequence[Sequence[Edit]]) -> Reals:
        scores = classifier.scores([graph.edited(script) for script in scripts])
        return _margins(scores, np.full(len(scripts), own))

    script: list[Edit] = []
    for left in range(length, 0, -1):
        touched = {edit.target for edit in script}
        proposed = editor.propose(graph.edited(script), _CANDIDATE_EDITS)
        options = [[*script, edit] for edit in proposed if edit.target not in touched]
        if not options:
            return None
        after = margins(options)
        if left == 1:
            break
        if after.max() <= 0:
            return None
        script = options[np.where(after > 0, after, np.inf).argmin()]

    crossing = [option for option, margin in zip(options, after, strict=True) if margin < 0]
    for option in random.sample(crossing, len(crossing)):
        subsets = [part for size in range(length) for part in combinations(option, size)]
        if margins(subsets).min() > 0:
            return option
    return None


def _margins(scores: Reals, classes: Positions) -> Reals:
    """How far each row's given class leads the best of the others."""
    given = np.arange(scores.shape[1]) == classes[:, None]
    margins: Reals = scores[given] - np.where(given, -np.inf, scores).max(axis=1)
    return margins
