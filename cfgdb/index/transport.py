"""Optimal partial matching of two multisets, solved exactly as a transport problem."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfgdb.index.arrays import Counts, Flag, Reals, Vectors, kernel
from cfgdb.index.options import Penalties


class Problem(NamedTuple):
    """Ship all of each row's supply into the columns' capacity at least cost, and pay `fixed`."""

    costs: Reals
    supply: Counts
    capacity: Counts
    fixed: float


@kernel
def pose(
    distances: Vectors | Reals, hit_counts: Counts, query_counts: Counts, penalties: Penalties
) -> Problem:
    """One term of Δ (Eq. 3 of CF-GDB), from squared `distances` of shape (hit, query) or more.

    No pair costs more than deleting one item and inserting the other. With costs capped there, the
    smaller side may as well be matched in full, and only the larger side's surplus pays a penalty.
    """
    cap, shape = penalties.delete + penalties.insert, (len(hit_counts), len(query_counts))
    surplus = hit_counts.sum() - query_counts.sum()
    if surplus > 0:
        costs = _capped(distances.T, shape[::-1], penalties.substitute, cap)
        return Problem(costs, query_counts, hit_counts, surplus * penalties.insert)
    costs = _capped(distances, shape, penalties.substitute, cap)
    return Problem(costs, hit_counts, query_counts, -surplus * penalties.delete)


@kernel
def _capped(
    distances: Vectors | Reals, shape: tuple[int, int], substitute: float, cap: float
) -> Reals:
    costs = np.empty(shape)
    for row in range(shape[0]):
        for column in range(shape[1]):
            costs[row, column] = min(substitute * max(distances[row, column], 0.0), cap)
    return costs


@kernel
def lower_bound(problem: Problem) -> float:
    """Row minima, plus the smallest column minima of what they leave.

    Proof: a unit shipped from i to j costs at least least[i] + residual[j]. Every unit of supply
    is shipped, and at best into the capacity with the smallest residuals.
    """
    costs, supply, capacity, total = problem
    residuals = np.full(len(capacity), np.inf)
    for row in range(len(supply)):
        least = _least(costs[row])
        total += supply[row] * least
        for column in range(len(capacity)):
            residuals[column] = min(residuals[column], costs[row, column] - least)
    unused = capacity.sum() - supply.sum()
    while unused > 0:
        dearest = residuals.argmax()
        total += max(capacity[dearest] - unused, 0) * residuals[dearest]
        unused -= capacity[dearest]
        residuals[dearest] = -1.0
    for column in range(len(capacity)):
        total += capacity[column] * max(residuals[column], 0.0)
    return total


@kernel
def _least(costs: Reals) -> float:
    least = costs[0]
    for cost in costs:
        least = min(least, cost)
    return float(least)


@kernel
def solve(problem: Problem, ceiling: float, cancelled: Flag) -> tuple[float, NDArray[np.int32]]:
    """The least cost and a flow (columns, rows) that reaches it, by successive shortest paths.

    The prices stay dual feasible, so `total`, their value, is a rising lower bound that ends at
    the optimum. The cost is infinite if that bound passes `ceiling`, or once `cancelled` is set.
    """
    costs, supply, capacity, total = problem
    rows, columns = costs.shape
    flow, spare = np.zeros((columns, rows), np.int32), capacity.copy()
    row_price, column_price = np.empty(rows), np.zeros(columns)
    for row in range(rows):
        row_price[row] = _least(costs[row])
        total += supply[row] * row_price[row]

    # The shortest-path tree: how far each row and column is, and what it was reached from.
    row_reach, column_reach = np.empty(rows), np.empty(columns)
    row_parent, column_parent = np.empty(rows, np.int64), np.empty(columns, np.int64)
    queue, settled = np.empty(rows, np.int64), np.empty(columns, np.bool_)

    for source in range(rows):
        left = supply[source]
        while left > 0:
            if total > ceiling or cancelled[0]:
                return np.inf, flow
            row_reach[:], column_reach[:], settled[:] = np.inf, np.inf, False
            row_reach[source], queue[0] = 0.0, source
            scanned, queued = 0, 1
            while True:
                for row in queue[scanned:queued]:
                    base = row_reach[row] - row_price[row]
                    for column in range(columns):
                        reach = base + costs[row, column] - column_price[column]
                        if reach < column_reach[column] and not settled[column]:
                            column_reach[column], column_parent[column] = reach, row
                scanned = queued
                # Capped costs tie often, and among ties a column with room ends the search.
                sink, length = 0, np.inf
                for column in range(columns):
                    reach = column_reach[column]
                    if (
                        reach <= length
                        and not settled[column]
                        and (reach < length or spare[column])
                    ):
                        sink, length = column, reach
                if spare[sink]:
                    break
                settled[sink] = True
                for row in range(rows):
                    if flow[sink, row] and row_reach[row] == np.inf:
                        row_reach[row], row_parent[row], queue[queued] = length, sink, row
                        queued += 1

            total += left * length
            for row in queue[:queued]:
                row_price[row] += length - row_reach[row]
            for column in range(columns):
                if settled[column]:
                    column_price[column] -= length - column_reach[column]

            amount, row = min(left, spare[sink]), column_parent[sink]
            while row != source:
                amount = min(amount, flow[row_parent[row], row])
                row = column_parent[row_parent[row]]
            row = column_parent[sink]
            flow[sink, row] += amount
            while row != source:
                column = row_parent[row]
                flow[column, row] -= amount
                row = column_parent[column]
                flow[column, row] += amount
            spare[sink] -= amount
            left -= amount
    return (total if total <= ceiling else np.inf), flow
