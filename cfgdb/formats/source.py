"""What every reader is given, and what it hands back."""

import lzma
import shutil
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from gzip import BadGzipFile
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any, TextIO
from zipfile import BadZipFile

from cfgdb.errors import Error
from cfgdb.formats.objects import to_graph
from cfgdb.formats.options import ReadOptions
from cfgdb.formats.workers import parsed_ahead, worker_count
from cfgdb.graph import Graph, MoleculeOptions, Structure
from cfgdb.results import Rejection
from cfgdb.settings import Settings

Record = tuple[int, Graph] | Rejection
"""A Rejection is a pair too, so tell them apart with `isinstance`."""

Records = Generator[Record, None, None]

Unchecked = tuple[int, dict[str, Any]] | Rejection
"""A record whose graph is still an object with a SMILES."""

Opener = Callable[[], IO[bytes]]


@dataclass(frozen=True)
class Source:
    """A file that has been checked as a whole. Its records stream, numbered from 1."""

    name: str
    """The stem of the ids that are generated for it."""
    notes: list[str]
    """Complete once the records have been read."""
    total: int | None
    records: Records


@dataclass
class _Unpacked:
    """One limit covers all the archives of a load, or nesting them would multiply it."""

    counted: set[Path] = field(default_factory=set)
    size: int = 0


@dataclass(frozen=True)
class Input:
    """A file or a folder, and how to read it."""

    path: Path
    options: ReadOptions
    molecules: MoleculeOptions
    settings: Settings
    opener: Opener | None = None
    """Of a file inside an archive, whose `path` only names it."""
    unpacked: _Unpacked = field(default_factory=_Unpacked)
    cores: int = 1
    """How many the reading may use."""

    @property
    def is_folder(self) -> bool:
        return self.opener is None and self.path.is_dir()

    @property
    def name(self) -> str:
        return self.path.resolve().name if self.is_folder else self.path.stem

    def open(self) -> IO[bytes]:
        return self.opener() if self.opener else self.path.open("rb")

    def text(self) -> TextIO:
        return TextIOWrapper(self.open(), encoding="utf-8-sig", newline="")

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """For formats that jump about: in an archive, each jump back would unpack it again."""
        with self.open() as stream:
            if self.opener is None:
                yield stream
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.seek(0)
                yield copy

    def with_options(self, **changes: Any) -> "Input":
        return replace(self, options=self.options.model_copy(update=changes))

    def count_unpacked(self, size: int) -> None:
        """Hold this archive's contents against `max_unpacked_bytes`."""
        if self.path not in self.unpacked.counted:
            self.unpacked.counted.add(self.path)
            self.unpacked.size += size
        what = f"bytes unpacked from {self.path.name}"
        self.settings.enforce("max_unpacked_bytes", self.unpacked.size, what)

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turn the ways in which reading bytes can fail into errors about this file."""
        try:
            yield
        except UnicodeDecodeError:
            raise self.invalid(
                "it is not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8')."
            ) from None
        except (BadGzipFile, BadZipFile, EOFError, lzma.LZMAError, zlib.error) as cause:
            raise self.invalid(f"it cannot be unpacked ({cause}).") from None
        except OSError as failure:
            raise self.invalid(f"{failure.strerror or 'it cannot be read'}.") from None

    def invalid(self, problem: str) -> Error:
        """An error about the whole file. An upload's folder is no business of the client's."""
        return Error("invalid_file", f"{self.path.name or self.name}: {problem}")

    def record(
        self, position: int, graph_object: object, parsed: Structure | None = None
    ) -> Record:
        try:
            return position, to_graph(graph_object, self.molecules, self.settings, parsed)
        except Error as error:
            return Rejection(position, error.message)

    def molecule_records(self, unchecked: Iterable[Unchecked], total: int) -> Records:
        workers = worker_count(total, self.cores)
        ahead = parsed_ahead(unchecked, _smiles_of, self.molecules, self.settings, workers)
        with closing(ahead):
            for item, parsed in ahead:
                yield item if isinstance(item, Rejection) else self.record(*item, parsed)


def _smiles_of(item: Unchecked) -> str | None:
    return None if isinstance(item, Rejection) else item[1]["smiles"]


Reader = Callable[[Input], Source]
"""Raises on a problem with the whole file, and opens nothing that outlives `records`."""
