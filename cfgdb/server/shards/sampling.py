"""Choosing an explainer's examples from more graphs than it can hold."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, takewhile
from random import Random
from typing import Any

from cfgdb.explainer.sampling import MOST_ELEMENTS
from cfgdb.graph import Value

Candidate = Sequence[Any]
"""A graph's id, its class, and its nodes plus edges."""


def within_budget(candidates: Sequence[Candidate], seed: int) -> list[Candidate]:
    """All, if training can hold them. Otherwise the commonest classes give up graphs, at random."""
    seen = Counter[Value]()

    def turn(candidate: Candidate) -> int:
        seen[candidate[1]] += 1
        return seen[candidate[1]]

    order = sorted(Random(seed).sample(candidates, len(candidates)), key=turn)
    spent = accumulate(size for _, _, size in order)
    return order[: len(list(takewhile(lambda total: total <= MOST_ELEMENTS, spent)))]
