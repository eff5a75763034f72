"""Columns of values, and SQL's three-valued operations on them."""

import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cfgdb.graph import Value
from cfgdb.index.arrays import Positions, Reals

Mask = NDArray[np.bool_]
Objects = NDArray[np.object_]

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    # As in SQL, the remainder has the sign of the dividend.
    "%": lambda left, right: abs(left) % abs(right) * (1 - 2 * (left < 0)),
}

_MAX_DEPTH = 16
"""Lazy values recurse through their operands, so a longer chain is worked out at once."""


def kind_of(value: Value) -> str:
    """Booleans count as the numbers 1 and 0."""
    return "text" if isinstance(value, str) else "number"


def objects(values: Iterable[object]) -> Objects:
    return np.fromiter(values, object)


class Column:
    """Values as floats for speed, and as themselves only when asked. One value broadcasts."""

    def __init__(
        self, numbers: Reals, known: Mask, values: Callable[[], Objects], depth: int = 0
    ) -> None:
        self.numbers = numbers  # NaN for text and for missing values.
        self.known = known
        self.depth = depth  # How many calculations the values wait on.
        self._values = values

    @classmethod
    def of(cls, values: Sequence[Value]) -> Self:
        numbers = np.array([None if isinstance(v, str) else v for v in values], np.float64)
        held = objects(values)
        return cls(numbers, np.array([v is not None for v in values], np.bool_), lambda: held)

    @classmethod
    def of_truth(cls, truth: Mask, known: Mask) -> Self:
        truth, known = np.broadcast_arrays(truth, known)
        numbers = np.where(known, truth, np.nan)
        return cls(numbers, known, lambda: _or_missing(truth.astype(object), known))

    @cached_property
    def values(self) -> Objects:
        return self._values()

    @property
    def true(self) -> Mask:
        return np.abs(self.numbers) > 0

    @property
    def false(self) -> Mask:
        false: Mask = self.numbers == 0
        return false

    @property
    def text(self) -> Mask:
        return self.known & np.isnan(self.numbers)

    @property
    def rounded(self) -> Mask:
        """Where `numbers` may be off: an integer past 2^53 shares its float with others."""
        return np.abs(self.numbers) >= 2**53

    @cached_property
    def is_plain(self) -> bool:
        """Whether `numbers` says all that there is to say of the known values."""
        return not (self.text | self.rounded).any()

    def take(self, positions: Positions) -> "Column":
        taken = Column(
            self.numbers[positions], self.known[positions], lambda: self.values[positions]
        )
        if 2 * len(positions) > len(self.known) and self.is_plain:
            taken.is_plain = True
        return taken

    def followed_by(self, other: "Column") -> "Column":
        values = np.concatenate([self.values, other.values])
        numbers = np.concatenate([self.numbers, other.numbers])
        return Column(numbers, np.concatenate([self.known, other.known]), lambda: values)

    def to_list(self, length: int) -> list[Any]:
        listed: list[Any] = self.values.tolist()
        return listed if len(listed) == length else listed * length


def compare(symbol: str, left: Column, right: Column) -> Column:
    """Where a field holds both kinds, text and a number are unequal and have no order."""
    test = COMPARISONS[symbol]
    truth, known = test(left.numbers, right.numbers), left.known & right.known
    if not (left.is_plain and right.is_plain):
        inexact = left.text | right.text | left.rounded | right.rounded
        alike = known & (left.text == right.text)
        exactly = inexact & alike
        lefts, rights = np.broadcast_arrays(left.values, right.values)
        truth[exactly] = test(lefts[exactly], rights[exactly])
        if symbol not in ("=", "!="):
            known = alike
    return Column.of_truth(truth, known)


def calculate(function: Callable[..., Any], *operands: Column) -> Column:
    """Missing where an operand is not a number, and on overflow or division by zero."""
    with np.errstate(all="ignore"):
        numbers = function(*(operand.numbers for operand in operands))
    known = np.isfinite(numbers)

    def values() -> Objects:
        # Python's own arithmetic keeps integers whole.
        given = [np.broadcast_to(operand.values, len(known))[known] for operand in operands]
        results = np.full(len(known), None, object)
        results[known] = objects(map(storable, map(function, *given)))
        return results

    depth = 1 + max(operand.depth for operand in operands)
    if depth > _MAX_DEPTH or any(operand.rounded.any() for operand in operands):
        return Column.of(values().tolist())
    return Column(np.where(known, numbers, np.nan), known, values, depth)


def storable(number: int | float) -> int | float:
    return number if -(2**63) <= number < 2**63 else float(number)


def negate(column: Column) -> Column:
    return Column.of_truth(column.false, column.true | column.false)


def conjoin(left: Column, right: Column) -> Column:
    truth = left.true & right.true
    return Column.of_truth(truth, truth | left.false | right.false)


def disjoin(left: Column, right: Column) -> Column:
    truth = left.true | right.true
    return Column.of_truth(truth, truth | (left.false & right.false))


def among(column: Column, choices: Collection[Value]) -> Column:
    if not choices:  # Not even a missing value could be among them.
        return Column.of([False])
    found = np.fromiter(map(choices.__contains__, column.values), np.bool_) & column.known
    return Column.of_truth(found, found if None in choices else column.known)


def matches(column: Column, test: Callable[[str], bool]) -> Column:
    is_text = column.text
    truth = np.zeros(len(is_text), np.bool_)
    truth[is_text] = [test(text) for text in column.values[is_text]]
    return Column.of_truth(truth, is_text)


def sort_key(value: Value) -> tuple[bool, Any]:
    """Numbers sort before text."""
    return isinstance(value, str), value


def _or_missing(values: Objects, known: Mask) -> Objects:
    values[~known] = None
    return values
