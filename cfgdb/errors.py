"""The one exception that cfgdb raises, and its stable codes."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

Code = Literal[
    # The caller's statement or request is at fault.
    "syntax_error",
    "invalid_query",
    "invalid_parameter",
    "invalid_option",
    "invalid_request",
    "unknown_field",
    "type_mismatch",
    # The caller's data is.
    "invalid_graph",
    "invalid_file",
    "limit_exceeded",
    # The request is well formed, but does not fit what is stored or allowed.
    "not_found",
    "already_exists",
    "unauthorized",
    "forbidden",
    "cancelled",
    "deadline_exceeded",
    # The database is.
    "closed",
    "locked",
    "overloaded",
    "incompatible_store",
    "storage_error",
    "unreachable",
    "internal",
]


class Error(Exception):
    """A failure, with a stable `code`, and a `line` and `column` if a statement caused it."""

    def __init__(
        self, code: Code, message: str, line: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(code, message, line, column)
        self.code = code
        self.message = message
        self.line = line
        self.column = column

    def __str__(self) -> str:
        if self.line is None:
            return self.message
        return f"line {self.line}, column {self.column}: {self.message}"


def as_error(fault: Exception) -> Error:
    """Any other exception is a bug, and is reported alike embedded and by a server."""
    if isinstance(fault, Error):
        return fault
    return Error("internal", f"cfgdb failed unexpectedly: {fault!r}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name closest to a mistyped one, or else lists them."""
    spellings = {candidate.casefold(): candidate for candidate in sorted(known)}
    if close := get_close_matches(name.casefold()[:100], spellings, n=1):
        return f"Did you mean {spellings[close[0]]!r}?"
    names = [repr(candidate) for candidate in spellings.values()]
    if not names:
        return "There are none."
    return f"The choices are {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."
