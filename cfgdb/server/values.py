"""Python's and other libraries' values → what JSON can carry."""

import math
import sys
from collections.abc import Iterator, KeysView, Mapping, Set, ValuesView
from numbers import Integral, Real
from typing import Any

from cfgdb.errors import Code, Error
from cfgdb.formats.options import ReadOptions
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Rejection
from cfgdb.settings import Settings

MAX_DEPTH = 16
"""A list of graphs with properties on their nodes is five deep."""


def plain(value: object, name: str, member: str | None = None) -> Any:
    """A copy of `value` made of JSON's own types. An error spells the way to the culprit from
    `name`, or from `member` if that stands for both the name and its dot, as `$` does."""
    try:
        return _plain(value, depth=0)
    except _NotJsonError as problem:
        where = "".join(reversed(problem.steps))
        subject = member + where.removeprefix(".") if member and where else name + where
        raise Error(problem.code, f"{subject} {problem}.") from None


def is_frame(value: object) -> bool:
    """Without importing pandas: whoever has a frame has done that."""
    return isinstance(value, getattr(sys.modules.get("pandas"), "DataFrame", ()))


class _NotJsonError(Exception):
    """Collects the way to the value as it unwinds, so that good values pay nothing for paths."""

    def __init__(self, predicate: str, code: Code = "invalid_parameter") -> None:
        super().__init__(predicate)
        self.code = code
        self.steps: list[str] = []


def _plain(value: Any, depth: int) -> Any:
    kind = type(value)
    if kind is str:
        return value if value.isascii() else _plain_text(value)
    if kind is int:
        if value.bit_length() > 1023:
            raise _NotJsonError("is too large a number")
        return value
    if kind is float:
        if not math.isfinite(value):
            raise _NotJsonError(f"is {value}: numbers must be finite, and a missing value is null")
        return value
    if kind is bool or value is None:
        return value
    if depth > MAX_DEPTH:
        raise _NotJsonError(f"is nested more than {MAX_DEPTH} deep")
    if kind is dict:
        return _plain_object(value, depth + 1)
    if kind is list:
        return _plain_list(value, depth + 1)
    return _plain(_nearest_builtin(value), depth + 1)


def _plain_text(text: str) -> str:
    try:
        return text.encode().decode()
    except UnicodeEncodeError as invalid:
        raise _NotJsonError(f"holds {text[invalid.start]!r}, which is not a character") from None


def _plain_object(fields: dict[Any, Any], depth: int) -> dict[str, Any]:
    copy = {}
    for name, value in fields.items():
        if not isinstance(name, str):
            raise _NotJsonError(f"has a key of type {type(name).__name__}, and keys must be text")
        key = _plain(name, 0)
        try:
            copy[key] = _plain(value, depth)
        except _NotJsonError as problem:
            problem.steps.append(f".{key}")
            raise
    return copy


def _plain_list(items: list[Any], depth: int) -> list[Any]:
    copy = []
    try:
        for item in items:
            copy.append(_plain(item, depth))
    except _NotJsonError as problem:
        problem.steps.append(f"[{len(copy)}]")
        raise
    return copy


def _nearest_builtin(value: Any) -> Any:
    match value:
        case str():
            return _plain_text(value)
        case Integral():
            return int(value)
        case Real():
            return float(value)
        case Mapping():
            return dict(value)
        case list() | tuple() | range() | Iterator() | KeysView() | ValuesView():
            return list(value)
        case Set():
            # A set's own order changes from one process to the next.
            return sorted(value, key=repr)
        case _ if hasattr(type(value), "tolist"):
            # NumPy, pandas and torch, without importing them.
            return value.tolist()
        case _ if (graphs := _library_graphs(value)) is not None:
            return graphs
    raise _NotJsonError(f"is of type {type(value).__name__}, which JSON cannot hold")


def _library_graphs(value: Any) -> Any:
    from cfgdb.formats.libraries import from_library

    try:
        return _frame_graphs(value) if is_frame(value) else from_library(value)
    except Error as error:
        cause = error.message.removesuffix(".")
        raise _NotJsonError(f"cannot be converted. {cause}", error.code) from None


def _frame_graphs(frame: Any) -> list[dict[str, Any]]:
    """Without nodes and edges, which the collection makes by its own options."""
    from cfgdb.formats.rows import read_frame

    graphs = []
    source = read_frame(frame, ReadOptions(), MoleculeOptions(), Settings.from_environment())
    for record in source.records:
        if isinstance(record, Rejection):
            raise Error("invalid_graph", f"Row {record.position}: {record.reason}")
        keys = ("id", "label", "properties", "smiles")
        graphs.append({k: value for k in keys if (value := getattr(record[1], k)) is not None})
    return graphs
