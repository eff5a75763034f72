"""Exact distances for a search's candidates, as an answer gives them."""

from collections.abc import Iterator

import numpy as np

from cfgdb.control import Control
from cfgdb.index.arrays import Positions, Probe, Reals, kernel
from cfgdb.index.distance import DECIMALS, nearest, pair_bounds, replace_largest, with_slack
from cfgdb.index.options import Penalties
from cfgdb.index.snapshot import Index

_FIRST_ROUND, _GROWTH = 3, 16
"""The first round takes this many rows for each hit wanted, and each later one more by a factor."""


def rerank(
    index: Index,
    probe: Probe,
    node: Penalties,
    factor: Penalties,
    rows: Positions,
    bounds: Reals,
    limit: int | None,
    threshold: Reals,
    control: Control,
) -> tuple[Positions, Reals, int]:
    """The rows that were solved to the end, their rounded Δ, and how many the solver was given.

    They include every row that is among the `limit` nearest and within `threshold[0]`, in no order.
    Rows come up in rounds, by their lower `bounds`. Each round's get tighter ones, and are solved
    in that order, so little is solved but the hits.
    """
    problem = probe, index.vectors, index.bags, node, factor
    best = np.full(min(limit or len(rows) + 1, len(rows) + 1), np.inf)
    finished, found, solved = [rows[:0]], [bounds[:0]], 0
    for taken in _rounds(bounds, _FIRST_ROUND * len(best), threshold):
        chosen, lower, ceiling = rows[taken], bounds[taken], with_slack(threshold[0])
        if ceiling < np.inf or len(rows) > len(best):  # Or all are hits.
            lower = pair_bounds(*problem, chosen, lower, ceiling, control.flag)
        order = lower.argsort()
        chosen = chosen[order]
        distances, count = nearest(*problem, chosen, lower[order], best, threshold, control.flag)
        control.check()
        near = distances < np.inf
        finished.append(chosen[near])
        found.append(distances[near])
        solved += count
    return np.concatenate(finished), np.concatenate(found).round(DECIMALS), solved


def _rounds(bounds: Reals, size: int, threshold: Reals) -> Iterator[Positions]:
    """Positions of ever larger bounds, for as long as any are within the falling threshold."""
    floor = -np.inf
    while floor < (ceiling := with_slack(threshold[0])):
        taken, floor = _next_round(bounds, floor, ceiling, size)
        yield taken
        size *= _GROWTH


@kernel
def _next_round(bounds: Reals, floor: float, ceiling: float, size: int) -> tuple[Positions, float]:
    """The `size` least bounds above the floor and within the ceiling, with ties, and their top."""
    lowest = np.full(min(size, len(bounds) + 1), ceiling)
    taken, count = np.empty(len(bounds), np.int64), 0
    for position, bound in enumerate(bounds):
        if bound <= ceiling and bound > floor:
            taken[count], count = position, count + 1
            replace_largest(lowest, bound)
            ceiling = lowest[0]
    return taken[:count][bounds[taken[:count]] <= ceiling], ceiling
