"""Cells of text → values, with one type for a whole column."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cfgdb.formats.values import INTEGERS
from cfgdb.graph import Value

MARKS = (".", ",")

_BOOLEANS = {"true": True, "false": False}
_FORMULA_ERRORS = {"#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?"}
_PLACEHOLDERS = {"na", "n/a", "n.a.", "nan", "null", "none", "-", "–", "—", "?"} | _FORMULA_ERRORS
"""Absent among numbers or booleans, but ordinary words among text: a compound may be called NA."""

_GROUPING = {".": ",'’ \u00a0\u202f", ",": ".'’ \u00a0\u202f"}
_NUMBER = {
    # A leading zero marks a code, such as 007, which would not survive as a number.
    mark: re.compile(
        rf"[-+−]?(?=[{mark}]?\d)(0|[1-9]\d{{0,39}}|[1-9]\d{{0,2}}([{grouping}]\d{{3}}){{1,6}})?"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in _GROUPING.items()
}
_TO_PYTHON = {
    mark: str.maketrans(f"{mark}−", ".-", grouping) for mark, grouping in _GROUPING.items()
}


@lru_cache(maxsize=1024)  # Outcomes and flags repeat.
def to_number(text: str, mark: str) -> int | float | None:
    """The number that the text spells with this decimal mark, if any. 1.0 is the integer 1."""
    if not _NUMBER[mark].fullmatch(text):
        return None
    text = text.translate(_TO_PYTHON[mark])
    if text.lstrip("+-").isdigit():
        return int(text) if int(text) in INTEGERS else None
    number = float(text)
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def to_cell(value: object, mark: str | None) -> str:
    """A typed value as a CSV would hold it, so that one set of rules types every table."""
    match value:
        case None:
            return ""
        case float() | np.floating():
            text = "" if math.isnan(value) else str(value).removesuffix(".0")
            return text.replace(".", mark or ".")
        case Decimal():
            return format(value, "f").replace(".", mark or ".")
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value).strip()


class Cell(NamedTuple):
    line: int
    text: str


@dataclass
class _Reading:
    """How a column reads under one decimal mark."""

    numbers: int = 0
    fractions: bool = False
    misfit: Cell | None = None


@dataclass
class Column:
    """What a pass over a column's cells has shown about its type, in constant memory."""

    name: str
    filled: int = 0
    """Cells that are neither blank nor placeholders."""
    booleans: int = 0
    placeholder: Cell | None = None
    ambiguous: Cell | None = None
    """The first cell whose value depends on the decimal mark, as that of 1,234 does."""
    readings: dict[str, _Reading] = field(
        default_factory=lambda: {mark: _Reading() for mark in MARKS}
    )

    def observe(self, line: int, text: str) -> None:
        if not text:
            return
        if text.lower() in _PLACEHOLDERS:
            self.placeholder = self.placeholder or Cell(line, text)
            return
        self.filled += 1
        self.booleans += text.lower() in _BOOLEANS
        numbers = set()
        for mark, reading in self.readings.items():
            if (number := to_number(text, mark)) is None:
                reading.misfit = reading.misfit or Cell(line, text)
            else:
                reading.numbers += 1
                reading.fractions |= isinstance(number, float)
                numbers.add(number)
        if len(numbers) > 1:
            self.ambiguous = self.ambiguous or Cell(line, text)

    @property
    def marks(self) -> list[str]:
        """The decimal marks under which the column is all numbers."""
        return [mark for mark in MARKS if 0 < self.readings[mark].numbers == self.filled]

    @property
    def is_boolean(self) -> bool:
        return 0 < self.booleans == self.filled

    def converter(self, mark: str) -> Callable[[str], Value]:
        if self.is_boolean:
            return lambda text: _BOOLEANS.get(text.lower())
        if mark not in self.marks:
            return lambda text: text or None
        kind = float if self.readings[mark].fractions else int
        return lambda text: None if (number := to_number(text, mark)) is None else kind(number)

    def note(self, mark: str) -> str | None:
        """What a user might not expect of the column's type."""
        if self.is_boolean or mark in self.marks:
            if self.placeholder:
                return f"In column {self.name!r}, {self.placeholder.text!r} is read as absent."
            return None
        mostly_numbers = any(2 * each.numbers >= self.filled for each in self.readings.values())
        if mostly_numbers and (misfit := self.readings[mark].misfit):
            return (
                f"Column {self.name!r} is kept as text, because {misfit.text[:40]!r} "
                f"on line {misfit.line} is not read as a number."
            )
        return None
