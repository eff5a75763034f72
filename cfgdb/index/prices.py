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

STEPS = tuple(0.3 * 0.75**turn for turn in range(7))
"""In caps: how far a round may move a price, and how near its best an offer still draws demand."""

_FIRST_PRICE = 0.3

_MEMORY = 0.85
"""What one hit wants of the query, the next mostly does too, so it starts from recent prices."""

_STOCK, _PRICE, _USUAL_PRICE, _DEMAND, _INTEREST = range(5)


class Market(NamedTuple):
    """A hit's items as buyers of the query's. Amounts are in caps, but for the last two."""

    goods: Vectors
    savings: Vectors
    """(hit, query), with the query padded to whole lanes."""
    buyers: Counts
    profits: Vectors
    """Each buyer's best saving less its price, as `market_bound` last found it."""
    unmatched: float
    """The cost of matching nothing."""
    cap: float


@kernel
def as_goods(counts: Counts) -> Vectors:
    """A column for each of the query's items, with the rows named above. It serves every hit."""
    goods = np.zeros((5, len(counts) + -len(counts) % WIDTH), np.float32)
    for own, count in enumerate(counts):
        goods[_STOCK, own] = count
        goods[_PRICE, own] = goods[_USUAL_PRICE, own] = _FIRST_PRICE
    return goods


@kernel
def open_market(
    goods: Vectors, distances: Vectors | Reals, buyers: Counts, stock: int, penalties: Penalties
) -> Market:
    cap, width = penalties.delete + penalties.insert, goods.shape[1]
    scale = np.float32(min(penalties.substitute / cap, 1e30) if cap else 0.0)
    savings, demand = np.zeros((len(buyers), width), np.float32), 0
    for item, count in enumerate(buyers):
        demand += count
        for own in range(distances.shape[1]):
            cost = scale * max(np.float32(distances[item, own]), np.float32(0))
            savings[item, own] = np.float32(goods[_STOCK, own] > 0) - cost
    for own in range(width):
        usual = _MEMORY * goods[_USUAL_PRICE, own] + (1 - _MEMORY) * goods[_PRICE, own]
        goods[_PRICE, own] = goods[_USUAL_PRICE, own] = usual
    unmatched = penalties.delete * stock + penalties.insert * demand
    return Market(goods, savings, buyers, np.empty(len(buyers), np.float32), unmatched, cap)


@kernel
def market_bound(market: Market) -> float:
    goods, savings, buyers, profits, unmatched, cap = market
    width, saved = goods.shape[1], 0.0
    for item, count in enumerate(buyers):
        best = repeat(np.float32(0))
        for at in range(0, width, WIDTH):
            offers = load(savings, item * width + at) - load(goods, _PRICE * width + at)
            best = greatest(best, offers)
        profits[item] = greatest_lane(best)
        saved += count * profits[item]
    for own in range(width):
        saved += goods[_STOCK, own] * goods[_PRICE, own]
    return unmatched * (1 - 8 * ROUNDING) - cap * saved * (1 + 8 * ROUNDING)


@kernel
def adjust_prices(market: Market, step: float) -> None:
    """Each buyer spreads its demand over the offers near its best, and prices follow demand."""
    goods, savings, buyers, profits, _, _ = market
    width, zero, near = goods.shape[1], repeat(np.float32(0)), np.float32(step)
    for item, count in enumerate(buyers):
        total, margin = zero, near - profits[item]
        for at in range(0, width, WIDTH):
            offers = load(savings, item * width + at) - load(goods, _PRICE * width + at)
            interest = greatest(offers + repeat(margin), zero) * load(goods, _STOCK * width + at)
            store(goods, _INTEREST * width + at, interest)
            total += interest
        # Staying unmatched is an offer too, of no profit.
        abstaining = max(margin, np.float32(0)) * np.float32(count)
        portion = repeat(np.float32(count) / (lane_sum(total) + abstaining))
        for at in range(0, width, WIDTH):
            more = load(goods, _INTEREST * width + at) * portion
            store(goods, _DEMAND * width + at, load(goods, _DEMAND * width + at) + more)
    for own in range(width):
        stock, price, demand = goods[_STOCK, own], goods[_PRICE, own], goods[_DEMAND, own]
        excess = (demand - stock) / max(demand, stock, np.float32(1))
        goods[_PRICE, own], goods[_DEMAND, own] = max(price + near * excess, np.float32(0)), 0
