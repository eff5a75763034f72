"""The aggregates. A sum is rounded once, so neither order nor grouping changes its last digit."""

import math
from collections.abc import Callable, Sequence

from cfgdb.engine.columns import sort_key, storable
from cfgdb.graph import Value


def numbers_in(values: Sequence[Value]) -> list[float]:
    return [value for value in values if isinstance(value, int | float)]


def condensed(numbers: Sequence[float]) -> list[float]:
    """A few numbers with exactly the same sum: the integers', and then the floats' in parts."""
    whole, floats = _split(numbers)
    parts: list[float] = []
    while floats and (not parts or (parts[-1] and math.isfinite(parts[-1]))):
        parts.append(_rounded_sum([*floats, *(-part for part in parts)]))
    return [whole, *parts] if numbers else []


def total(numbers: Sequence[float]) -> Value:
    exact = _sum(numbers)
    return storable(exact) if numbers and math.isfinite(exact) else None


def mean(numbers: Sequence[float], count: int) -> Value:
    exact = _sum(numbers)
    return exact / count if count and math.isfinite(exact) else None


def _sum(numbers: Sequence[float]) -> float:
    whole, floats = _split(numbers)
    return _rounded_sum([whole, *floats]) if floats else whole


def _split(numbers: Sequence[float]) -> tuple[int, list[float]]:
    whole = sum(number for number in numbers if isinstance(number, int))
    return whole, [number for number in numbers if not isinstance(number, int)]


def _rounded_sum(numbers: Sequence[float]) -> float:
    try:
        return math.fsum(numbers)
    except OverflowError:
        return math.inf


AGGREGATES: dict[str, Callable[[list[Value]], Value]] = {
    "count": len,
    "sum": lambda values: total(numbers_in(values)),
    "avg": lambda values: mean(numbers := numbers_in(values), len(numbers)),
    "min": lambda values: min(values, key=sort_key, default=None),
    "max": lambda values: max(values, key=sort_key, default=None),
}
"""Each takes a group's known values."""
