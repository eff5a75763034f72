"""Recall@1, MRR and concept-edit F1 (C.1.2 of CF-GDB), as expectations over the order of ties."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks.planted.planting import Case
from cfgdb.index.snapshot import Index

DEPTH = 10
"""A planted graph ranked below this counts as not found."""

Ranking = dict[int, float]
"""Distances by row: at least the DEPTH nearest that a method finds, and all that tie with them."""

Search = Callable[[int, int], Ranking]
"""From a query's row and its experiment's number of edits. No method sees the planted row."""

Factors = frozenset[tuple[tuple[int, int], ...]]
"""A graph's concept instances, each as the embeddings in it and how many nodes have each."""


class Score(NamedTuple):
    recall: float
    reciprocal_rank: float
    f1: float


def score(case: Case, ranking: Ranking, factors: Sequence[Factors]) -> Score:
    own = ranking.get(case.planted)
    ranks = [rank for rank, found in enumerate(sorted(ranking.values()), 1) if found == own]
    planted_edits = factors[case.query] ^ factors[case.planted]
    return Score(
        fmean([rank == 1 for rank in ranks] or [0]),
        fmean([1 / rank if rank <= DEPTH else 0 for rank in ranks] or [0]),
        fmean(_f1(factors[case.query] ^ factors[hit], planted_edits) for hit in first(ranking)),
    )


def first(ranking: Ranking) -> list[int]:
    least = min(ranking.values())
    return [row for row, distance in ranking.items() if distance == least]


def factors_of(index: Index, row: int) -> Factors:
    bags, members = index.bags, defaultdict(list)
    for item in range(bags.starts[row], bags.starts[row + 1]):
        members[bags.factors[item]].append((int(bags.entries[item]), int(bags.counts[item])))
    return frozenset(tuple(sorted(factor)) for factor in members.values())


def _f1(predicted: Factors, planted: Factors) -> float:
    if predicted == planted:
        return 1.0
    return 2 * len(predicted & planted) / (len(predicted) + len(planted))
