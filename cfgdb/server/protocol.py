"""What may be asked of the database, and the shapes of its replies.

The Python client and the server both check requests here. The engine therefore sees only what JSON
can carry, and a mistake gets the same error whether or not it had a network to cross.
"""

import math
from collections.abc import Iterator, KeysView, Mapping, Set, ValuesView
from numbers import Integral, Real
from typing import Any, NamedTuple

from pydantic import ValidationError

from cfgdb.errors import Code, Error, suggest
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport

MAX_DEPTH = 16
"""A list of graphs with properties on their nodes is five deep."""


class Query(NamedTuple):
    """The body of `POST /v1/query`."""

    query: str
    params: dict[str, Any]
    collection: str | None


def checked_query(text: object, params: object, collection: object) -> Query:
    if params is None:
        params = {}
    if not isinstance(params, Mapping):
        raise Error(
            "invalid_parameter",
            f"params maps names to values, as in {{'g': graph}}; it is a {type(params).__name__}.",
        )
    try:
        values = _plain(params, depth=0)
    except _NotJsonError as problem:
        where = "".join(reversed(problem.steps))
        subject = f"${where.removeprefix('.')}" if where else "params"
        raise Error("invalid_parameter", f"{subject} {problem}.") from None
    return Query(checked_text(text, "The statement"), values, checked_collection(collection))


def checked_collection(name: object) -> str | None:
    return None if name is None else checked_text(name, "The collection's name")


def checked_options(given: Mapping[str, object]) -> ReadOptions:
    known = ReadOptions.model_fields
    for name, value in given.items():
        if name not in known:
            raise Error("invalid_option", f"There is no option {name!r}. {suggest(name, known)}")
        if isinstance(value, str):
            checked_text(value, f"The option {name}", "invalid_option")
    try:
        return ReadOptions.model_validate(given)
    except ValidationError as invalid:
        raise Error("invalid_option", first_problem(invalid)) from None


def checked_text(value: object, subject: str, code: Code = "invalid_request") -> str:
    if not isinstance(value, str):
        raise Error(code, f"{subject} must be text, not {type(value).__name__}.")
    try:
        return _plain_text(value)
    except _NotJsonError as problem:
        raise Error(code, f"{subject} {problem}.") from None


def first_problem(invalid: ValidationError) -> str:
    """One sentence that, unlike pydantic's own report, does not echo the input."""
    problem = invalid.errors(include_input=False)[0]
    return ": ".join([*map(str, problem["loc"][:1]), f"{problem['msg'].rstrip('.')}."])


def answer_body(answer: Answer) -> dict[str, Any]:
    return {"columns": answer.columns, "rows": answer.rows, "stats": answer.stats}


def report_body(report: LoadReport) -> dict[str, Any]:
    return vars(report) | {"rejected": [record._asdict() for record in report.rejected]}


def error_body(error: Error) -> dict[str, Any]:
    fields = ("code", "message", "line", "column")
    return {"error": {name: getattr(error, name) for name in fields}}


def unexpected(fault: Exception) -> Error:
    return Error("internal", f"cfgdb failed unexpectedly: {fault!r}")


class _NotJsonError(Exception):
    """Collects the way to the value as it unwinds, so that good values pay nothing for paths."""

    def __init__(self, predicate: str) -> None:
        super().__init__(predicate)
        self.steps: list[str] = []


def _plain(value: Any, depth: int) -> Any:
    """A copy of `value` made of JSON's own types."""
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
    plain = {}
    for name, value in fields.items():
        if not isinstance(name, str):
            raise _NotJsonError(f"has a key of type {type(name).__name__}, and keys must be text")
        key = _plain(name, 0)
        try:
            plain[key] = _plain(value, depth)
        except _NotJsonError as problem:
            problem.steps.append(f".{key}")
            raise
    return plain


def _plain_list(items: list[Any], depth: int) -> list[Any]:
    plain = []
    try:
        for item in items:
            plain.append(_plain(item, depth))
    except _NotJsonError as problem:
        problem.steps.append(f"[{len(plain)}]")
        raise
    return plain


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
        case _ if hasattr(value, "tolist") and not isinstance(value, type):
            # NumPy, pandas and torch, without importing them.
            return value.tolist()
    raise _NotJsonError(f"is of type {type(value).__name__}, which JSON cannot hold")
