"""The table of file formats, and the one way to read any of them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cfgdb.errors import suggest
from cfgdb.formats import delimited, jsonl, tu
from cfgdb.formats.options import ReadOptions
from cfgdb.formats.source import Input, Reader, Records, Source
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings

__all__ = ["FORMATS", "ReadOptions", "Source", "read"]

FOLDER = "/"
"""What a folder has in place of a suffix."""


class Format(NamedTuple):
    read: Reader
    suffixes: tuple[str, ...]


FORMATS = {
    "csv": Format(delimited.read, (".csv",)),
    "tsv": Format(delimited.read, (".tsv", ".tab")),
    "jsonl": Format(jsonl.read, (".jsonl", ".ndjson")),
    "tu": Format(tu.read, (".zip", FOLDER)),
}


@contextmanager
def read(
    path: Path, options: ReadOptions, molecules: MoleculeOptions, settings: Settings
) -> Iterator[Source]:
    """Open a file or a folder. A problem with it as a whole is raised before any record."""
    file = Input(path, options, molecules, settings)
    with _explaining_failures(file):
        path.stat()  # That a file is missing matters more than its suffix.
        source = _format(file).read(file)
    with closing(_guarded(file, source.records)) as records:
        yield replace(source, records=records)


def _format(file: Input) -> Format:
    if (name := file.options.format) is not None:
        if chosen := FORMATS.get(name.lower()):
            return chosen
        raise file.invalid(f"there is no format {name!r}. {suggest(name, FORMATS)}")
    suffix = FOLDER if file.path.is_dir() else file.path.suffix.lower()
    for candidate in FORMATS.values():
        if suffix in candidate.suffixes:
            return candidate
    raise file.invalid(
        f"its name does not say what format it has. Give --format one of {', '.join(FORMATS)}."
    )


def _guarded(file: Input, records: Records) -> Records:
    with _explaining_failures(file):
        yield from records


@contextmanager
def _explaining_failures(file: Input) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise file.invalid(
            "it is not UTF-8 text. Save it as UTF-8 (in Excel, as 'CSV UTF-8')."
        ) from None
    except OSError as failure:
        raise file.invalid(f"{failure.strerror or 'it cannot be read'}.") from None
