"""What may be asked of the database, and the shapes of its replies.

The Python client and the server both check requests here. The engine therefore sees only what JSON
can carry, and a mistake gets the same error whether or not it had a network to cross.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from cfgdb.errors import Code, Error, suggest
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport
from cfgdb.server.values import plain

BINARY = "application/octet-stream"
JSON = "application/json"
JSON_LINES = "application/x-ndjson"
"""A client that accepts this is sent a long job's progress, line by line, before its answer."""


class Query(NamedTuple):
    """The body of `POST /v1/query`."""

    query: str
    params: dict[str, Any]
    collection: str | None
    timeout: float | None


def checked_query(text: object, params: object, collection: object, timeout: object) -> Query:
    if params is None:
        params = {}
    if not isinstance(params, Mapping):
        raise Error(
            "invalid_parameter",
            f"params maps names to values, as in {{'g': graph}}; it is a {type(params).__name__}.",
        )
    values = plain(params, "params", member="$")
    statement = checked_text(text, "The statement")
    return Query(statement, values, checked_collection(collection), _checked_timeout(timeout))


def _checked_timeout(timeout: object) -> float | None:
    if timeout is None:
        return None
    if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < 1e9:
        raise Error("invalid_request", "timeout is a number of seconds above 0 and below 1e9.")
    return float(timeout)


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
        return str(plain(value, subject))
    except Error as problem:
        raise Error(code, problem.message) from None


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
