"""What the held-out graphs decide: when to stop, the subgraph's size, and the figures reported."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from cfgdb.control import Control
from cfgdb.explainer.model import Explainer
from cfgdb.graph import Structure
from cfgdb.index.arrays import Flag, Positions, Reals

_SIZES = (3, 4, 5, 6, 8, 10, 12, 16)


def brier_score(probabilities: Reals, targets: Positions) -> float:
    """Averaged by class. Accuracy is too coarse to stop by, and cross entropy rises too soon."""
    wanted = targets[:, None] == np.arange(probabilities.shape[1])
    return _by_class(np.square(probabilities - wanted).sum(axis=1), targets)


def figures(probabilities: Reals, targets: Positions) -> dict[str, float | None]:
    """The AUC is the mean over the classes of each against the rest."""
    correct = probabilities.argmax(axis=1) == targets
    present = np.unique(targets)
    areas = [_auc(probabilities[:, n], targets == n) for n in present if len(present) > 1]
    return {
        "accuracy": float(correct.mean()),
        "balanced_accuracy": _by_class(correct, targets),
        "auc": float(np.mean(areas)) if areas else None,
    }


def choose_size(explainer: Explainer, structures: Sequence[Structure], control: Control) -> int:
    """The size that best trades fidelity against the share of the graph kept, as Eq. 3 does."""
    total = np.zeros(len(_SIZES))
    for done, structure in enumerate(structures, 1):
        shares = np.minimum(np.divide(_SIZES, structure.node_count), 1)
        total += explainer.fidelities(structure, _SIZES) - shares / 2
        control.report("Choosing the subgraph's size", done, len(structures))
    return _SIZES[total.argmax()]


def _by_class(values: Reals | Flag, targets: Positions) -> float:
    return float(np.mean([values[targets == number].mean() for number in np.unique(targets)]))


def _auc(scores: Reals, positive: Flag) -> float:
    """The Mann–Whitney statistic."""
    count = positive.sum()
    wins = rankdata(scores)[positive].sum() - count * (count + 1) / 2
    return float(wins / (count * (len(scores) - count)))
