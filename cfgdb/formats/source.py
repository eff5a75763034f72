"""What every reader is given, and what it hands back."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from cfgdb.errors import Error
from cfgdb.formats.objects import to_graph
from cfgdb.formats.options import ReadOptions
from cfgdb.graph import Graph, MoleculeOptions
from cfgdb.results import Rejection
from cfgdb.settings import Settings

Record = tuple[int, Graph] | Rejection
"""A Rejection is a pair too, so tell them apart with `isinstance`."""

Records = Generator[Record, None, None]


@dataclass(frozen=True)
class Source:
    """A file that has been checked as a whole. Its records stream, numbered from 1."""

    name: str
    """The stem of the ids that are generated for it."""
    notes: list[str]
    total: int | None
    records: Records


@dataclass(frozen=True)
class Input:
    """A file or a folder, and how to read it."""

    path: Path
    options: ReadOptions
    molecules: MoleculeOptions
    settings: Settings

    @property
    def name(self) -> str:
        return self.path.resolve().name if self.path.is_dir() else self.path.stem

    def text(self) -> TextIO:
        return self.path.open(encoding="utf-8-sig", newline="")

    def invalid(self, problem: str) -> Error:
        """An error about the whole file. An upload's folder is no business of the client's."""
        return Error("invalid_file", f"{self.path.name or self.name}: {problem}")

    def record(self, position: int, graph_object: object) -> Record:
        try:
            return position, to_graph(graph_object, self.molecules, self.settings)
        except Error as error:
            return Rejection(position, error.message)


Reader = Callable[[Input], Source]
"""Raises on a problem with the whole file, and opens nothing that outlives `records`."""
