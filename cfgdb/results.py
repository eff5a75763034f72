"""What the database hands back, in the same shape embedded and over HTTP."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Row = dict[str, Any]

Progress = Callable[[str, int, int | None], None]
"""Told a stage's name, how much of it is done, and its total where that is known."""

Sink = Callable[[bytes], object]
"""Takes a file's bytes, a piece at a time."""


@dataclass(frozen=True)
class Answer:
    """A statement's rows, each keyed by `columns`. All of it is ready for JSON."""

    columns: list[str]
    rows: list[Row]
    stats: dict[str, Any]


class BackupReport(NamedTuple):
    size: int
    """Of the file, in bytes."""
    sha256: str
    """Of the whole file, as `sha256sum` prints it."""


class Rejection(NamedTuple):
    """A record that was not loaded. Positions count a file's records from 1."""

    position: int
    reason: str


@dataclass(frozen=True)
class LoadReport:
    """Every record of a file is counted in `loaded` or listed in `rejected`."""

    collection: str
    loaded: int
    rejected: list[Rejection]
    notes: list[str] = field(default_factory=list)
    preview: list[Row] = field(default_factory=list)
    """After a dry run, the first few graphs that would be loaded, without nodes and edges."""
