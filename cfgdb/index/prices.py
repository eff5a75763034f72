"""A nearly tight lower bound on one term of Δ, from a few rounds of pricing the query's items.

With savings S, counts a (hit) and b (query), and any prices v ≥ 0, no matching saves more than
Σ b[j]·v[j] + Σ a[i]·max over j of (S[i, j] − v[j])⁺. Proof: a pair saves its price plus at most
that maximum, and no item is in more pairs than its count. Every choice of prices is thus valid, so
the rounds need not converge: they only raise the prices of items in too much demand.
"""

from typing import NamedTuple

import numpy as np

from cfgdb.index.arrays import ROUNDING, Counts, Reals, Vectors, kernel
from cfgdb.index.lanes import WIDTH, greatest, greatest_lane, lane_sum, load, repeat, store
from cfgdb.index.options import Penalties

STEPS = tuple(0.3 * 0.75**turn for turn in range(8))
"""In caps: how far a round may move a price, and how near its best an offer still draws demand."""

_FIRST_PRICE = 0.3

_STOCK, _PRICE, _DEMAND, _INTEREST = range(4)


class Market(NamedTuple):
    savings: Vectors
    """(hit, query), in caps, with the query padded to whole lanes."""
    buyers: Counts
    columns: Vectors
    """For each query item: its count, its price, the demand for it, and one buyer's interest."""
    unmatched: float
    """The cost of matching nothing."""
    cap: float


@kernel
def open_market(
    distances: Vectors | Reals, hit_counts: Counts, query_counts: Counts, penalties: Penalties
) -> Market:
    cap = penalties.delete + penalties.insert
    scale = np.float32(min(penalties.substitute / cap, 1e30) if cap else 0.0)
    width = len(query_counts) + -len(query_counts) % WIDTH
    savings, columns = (
        np.zeros((len(hit_counts), width), np.float32),
        np.zeros((4, width), np.float32),
    )
    for item in range(len(hit_counts)):
        for own in range(len(query_counts)):
            savings[item, own] = np.float32(1) - scale * np.float32(max(distances[item, own], 0))
    for own, count in enumerate(query_counts):
        columns[_STOCK, own], columns[_PRICE, own] = count, _FIRST_PRICE
    unmatched = penalties.delete * query_counts.sum() + penalties.insert * hit_counts.sum()
    return Market(savings, hit_counts, columns, unmatched, cap)


@kernel
def trade(market: Market, step: float) -> float:
    """The bound at the present prices, which then move towards demand."""
    savings, buyers, columns, unmatched, cap = market
    width, zero, near = savings.shape[1], repeat(np.float32(0)), np.float32(step)
    saved = 0.0
    for item, count in enumerate(buyers):
        best = zero
        for at in range(0, width, WIDTH):
            offers = load(savings, item * width + at) - load(columns, _PRICE * width + at)
            best = greatest(best, offers)
        profit = greatest_lane(best)
        saved += count * float(profit)

        total = zero
        for at in range(0, width, WIDTH):
            offers = load(savings, item * width + at) - load(columns, _PRICE * width + at)
            interest = greatest(offers + repeat(near - profit), zero) * load(columns, at)
            store(columns, _INTEREST * width + at, interest)
            total += interest
        # Staying unmatched is an offer too, of no profit.
        abstaining = max(near - profit, np.float32(0)) * np.float32(count)
        portion = repeat(np.float32(count) / (lane_sum(total) + abstaining))
        for at in range(0, width, WIDTH):
            more = load(columns, _INTEREST * width + at) * portion
            store(columns, _DEMAND * width + at, load(columns, _DEMAND * width + at) + more)

    for own in range(width):
        stock, price, demand = columns[_STOCK, own], columns[_PRICE, own], columns[_DEMAND, own]
        saved += float(stock) * price
        excess = (demand - stock) / max(demand, stock, np.float32(1))
        columns[_PRICE, own], columns[_DEMAND, own] = max(price + near * excess, np.float32(0)), 0
    return unmatched * (1 - 8 * ROUNDING) - cap * saved * (1 + 8 * ROUNDING)
