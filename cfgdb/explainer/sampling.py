"""Which graphs are trained on, held out and put in the bank."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cfgdb.errors import Error
from cfgdb.explainer.explanation import Example
from cfgdb.graph import Value
from cfgdb.index.arrays import Positions

_FEWEST_GRAPHS = 8
_MOST_NUMERIC_CLASSES = 32

MOST_ELEMENTS = 1_500_000
"""The nodes and edges that training holds in memory: about 25,000 molecules."""

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 1000


def classes_of(examples: Sequence[Example], target: str) -> list[Value]:
    """The target's values in order, if there is enough of them to learn."""
    counts = Counter(example.target for example in examples)
    numbers = sorted(value for value in counts if isinstance(value, int | float))
    fractional = any(number != int(number) for number in numbers)
    if len(numbers) > _MOST_NUMERIC_CLASSES and (fractional or 10 * len(numbers) > len(examples)):
        raise Error(
            "invalid_option",
            f"An explainer predicts classes, but {target!r} is a quantity with {len(numbers):,} "
            "different values. Store a class for each graph with UPDATE … SET, and train "
            "WITH (target = 'that field').",
        )
    repeated = sum(count >= 2 for count in counts.values())
    if len(examples) < _FEWEST_GRAPHS or repeated < 2:
        raise Error(
            "invalid_query",
            f"An explainer needs at least {_FEWEST_GRAPHS} graphs with a value of {target!r}, and "
            f"two values that each occur twice or more. Graphs with a value: {len(examples):,}. "
            f"Values that occur twice or more: {repeated}.",
        )
    return [*numbers, *sorted(value for value in counts if isinstance(value, str))]


def interleaved(targets: Positions, random: np.random.Generator) -> Positions:
    """A random order that takes the classes in turn, so that every prefix is balanced."""
    turns = np.empty(len(targets), np.int64)
    for number in np.unique(targets):
        own = np.flatnonzero(targets == number)
        turns[own] = random.permutation(len(own))
    return np.argsort(turns, kind="stable")


def partition(
    targets: Positions, sizes: Positions, random: np.random.Generator
) -> tuple[Positions, Positions]:
    """The graphs to train on and those to hold out, which take the same share of each class.

    If there are too many, the commonest classes give up graphs.
    """
    order = interleaved(targets, random)
    fitting = np.count_nonzero(sizes[order].cumsum() <= MOST_ELEMENTS)
    order = order[: max(fitting, 4 * (targets.max() + 1))]
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(order))
    held_out = np.zeros(len(order), np.bool_)
    for number in np.unique(targets):
        own = np.flatnonzero(targets[order] == number)
        if len(own) >= 2:
            held_out[own[: max(1, round(share * len(own)))]] = True
    return order[~held_out], order[held_out]


def draw(targets: Positions, count: int, random: np.random.Generator) -> Positions:
    """An epoch's graphs, with each class in proportion to the square root of its size.

    That lifts a rare class without teaching the model that it is as common as the others.
    Evenly spaced draws repeat a graph only as often as its weight demands.
    """
    order = random.permutation(len(targets))
    reach = (np.bincount(targets)[targets[order]] ** -0.5).cumsum()
    marks = (np.arange(count) + 0.5) * reach[-1] / count
    return random.permutation(order[np.searchsorted(reach, marks)])
