"""The one way to read a file or a folder, whatever its format."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from cfgdb.formats import folders
from cfgdb.formats.bundles import gunzipped, is_bundle, open_bundle
from cfgdb.formats.options import ReadOptions
from cfgdb.formats.registry import FORMATS, format_of
from cfgdb.formats.side_tables import joined
from cfgdb.formats.source import Input, Records, Source
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings

__all__ = ["FORMATS", "ReadOptions", "Source", "read"]


@contextmanager
def read(
    path: Path, options: ReadOptions, molecules: MoleculeOptions, settings: Settings, cores: int = 1
) -> Iterator[Source]:
    """Open a file or a folder. A problem with it as a whole is raised before any record."""
    file = Input(path, options, molecules, settings, cores=cores)
    with ExitStack() as stack:
        with file.explaining_failures():
            path.stat()  # That a file is missing matters more than its suffix.
            source = _open(gunzipped(file), stack)
        if source.total == 0:
            source.notes.append("The file holds no records.")
        records = stack.enter_context(closing(_guarded(file, source.records)))
        yield replace(source, records=records)


def _open(file: Input, stack: ExitStack) -> Source:
    if not is_bundle(file):
        return joined(file, format_of(file).read)
    return folders.read(file, stack.enter_context(open_bundle(file)))


def _guarded(file: Input, records: Records) -> Records:
    with file.explaining_failures():
        yield from records
