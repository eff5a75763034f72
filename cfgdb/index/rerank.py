"""Exact distances for a search's candidates, in an order that leaves most of them unsolved."""

import heapq

import numpy as np

from cfgdb.control import Control
from cfgdb.index.arrays import Bags, Flag, Positions, Probe, Reals, Vectors, kernel
from cfgdb.index.distance import DECIMALS, goods_of, pair_bound, pair_distance, with_slack
from cfgdb.index.options import Penalties
from cfgdb.index.snapshot import Index

_FIRST_QUEUED, _GROWTH = 256, 8
"""Only the least bounds are ever needed in order: this many, and then more by this factor."""

_SAMPLED = 16
"""How many of those are seen, to guess the level that they are within."""

_END = (np.inf, -1)
"""At the bottom of a heap of bounds and rows."""

_GLANCE = 2
"""For each hit wanted, how many rows get a tight bound before any is solved for a threshold."""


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
    `bounds` are lower bounds. The threshold falls as hits are found, and others may lower it too.
    """
    wanted = min(limit or len(rows) + 1, len(rows) + 1)
    search = probe, index.vectors, index.bags, node, factor
    found, distances, solved = _nearest(*search, rows, bounds, wanted, threshold, control.flag)
    control.check()
    return found, distances.round(DECIMALS), solved


@kernel
def _nearest(
    probe: Probe,
    vectors: Vectors,
    bags: Bags,
    node: Penalties,
    factor: Penalties,
    rows: Positions,
    bounds: Reals,
    limit: int,
    threshold: Reals,
    cancelled: Flag,
) -> tuple[Positions, Reals, int]:
    """Best first: a row gets its tight bound, and then its Δ, only when nothing is nearer."""
    found, distances = np.empty(len(rows), np.int64), np.empty(len(rows))
    best, rough, tight = np.full(limit, np.inf), [_END], [_END]
    goods, floor, size = goods_of(probe), -np.inf, np.int64(_FIRST_QUEUED)
    bounded = solved = kept = 0
    while not cancelled[0]:
        ceiling = with_slack(threshold[0])
        if len(rough) == 1 and floor < ceiling:
            reach = _reach(bounds, floor, ceiling, size)
            for position, bound in enumerate(bounds):
                if bound <= reach and bound > floor:
                    heapq.heappush(rough, (bound, rows[position]))
            floor, size = reach, size * _GROWTH
        if len(rough) == len(tight) == 1 or min(rough[0][0], tight[0][0]) > ceiling:
            break
        wants_threshold = kept < limit and bounded >= _GLANCE * limit and len(tight) > 1
        if rough[0][0] < tight[0][0] and not wants_threshold:
            (bound, row), bounded = heapq.heappop(rough), bounded + 1
            if ceiling < np.inf or len(rows) > limit:  # Or all are hits.
                priced = pair_bound(probe, vectors, bags, row, node, factor, ceiling, goods)
                bound = max(bound, priced)
            if bound <= ceiling:
                heapq.heappush(tight, (bound, row))
            continue
        row, solved = heapq.heappop(tight)[1], solved + 1
        distance = pair_distance(probe, vectors, bags, row, node, factor, ceiling, cancelled)
        if distance < np.inf:
            found[kept], distances[kept], kept = row, distance, kept + 1
            _replace_largest(best, distance)
            threshold[0] = min(threshold[0], best[0])
    return found[:kept], distances[:kept], solved


@kernel
def _reach(bounds: Reals, floor: float, ceiling: float, size: np.int64) -> float:
    """From a sample, a level that about `size` of the bounds above the floor are within."""
    if size >= len(bounds):
        return ceiling
    lowest = np.full(_SAMPLED, ceiling)
    for position in range(0, len(bounds), size // _SAMPLED):
        if bounds[position] > floor:
            _replace_largest(lowest, bounds[position])
    return float(lowest[0])


@kernel
def _replace_largest(heap: Reals, value: float) -> None:
    """Keep the smallest values seen in a max-heap of fixed size."""
    if value >= heap[0]:
        return
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= value:
            break
        heap[parent], parent = heap[child], child
    heap[parent] = value
