"""What every writer is given, and how it owns up to what its format cannot hold."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from cfgdb.formats.values import show
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Progress

GraphObject = dict[str, Any]


@dataclass(frozen=True)
class Selection:
    """Stored graphs, which arrive once and in order, and the options of their collection."""

    graphs: Iterable[GraphObject]
    molecules: MoleculeOptions
    progress: Progress


class Losses:
    """One note for each kind of loss, however many graphs suffer it."""

    def __init__(self) -> None:
        self._remarks: list[str] = []
        self._sufferers: dict[str, tuple[int, str, str]] = {}

    def remark(self, sentence: str) -> None:
        self._remarks.append(sentence)

    def add(self, loss: str, graph: GraphObject) -> None:
        """Count a graph, once, against a sentence that lacks its full stop."""
        count, first, last = self._sufferers.get(loss, (0, graph["id"], ""))
        self._sufferers[loss] = count + (graph["id"] != last), first, graph["id"]

    def notes(self) -> list[str]:
        return self._remarks + [
            f"{loss} (graph {show(first)}{f' and {count - 1:,} more' * (count > 1)})."
            for loss, (count, first, _) in self._sufferers.items()
        ]


class Spool:
    """Keeps records on disk, for a format whose head depends on all that follows it."""

    def __init__(self, file: IO[bytes], progress: Progress) -> None:
        self._file = file
        self._progress = progress
        self._count = 0

    def append(self, record: object) -> None:
        pickle.dump(record, self._file)
        self._count += 1

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        for done in range(self._count):
            if done % 1024 == 0:
                self._progress("Writing", done, self._count)
            yield pickle.load(self._file)


@contextmanager
def spool(selection: Selection, beside: Path) -> Iterator[Spool]:
    """On the disk that was chosen for the export, since the temporary folder may be memory."""
    with TemporaryFile(dir=beside.parent) as file:
        yield Spool(file, selection.progress)
