"""The files in a folder or in a zip, seen alike."""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from cfgdb.formats.source import Input

Members = dict[PurePosixPath, Callable[[], IO[bytes]]]
"""How to open each file, by its path within the bundle."""


@contextmanager
def open_bundle(file: Input) -> Iterator[Members]:
    """A zip is read in place, so the paths inside it never reach the file system."""
    if file.path.is_dir():
        paths = [*file.path.glob("*"), *file.path.glob("*/*")]
        yield _without_junk(
            {
                PurePosixPath(path.relative_to(file.path).as_posix()): partial(_open, path)
                for path in paths
                if path.is_file()
            }
        )
        return
    try:
        with zipfile.ZipFile(file.path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if any(entry.flag_bits & 1 for entry in entries):
                raise file.invalid("the zip is encrypted. Unpack it, and load the folder.")
            # `zipfile` stops at an entry's declared size, so the declaration can be trusted.
            size = sum(entry.file_size for entry in entries)
            file.settings.enforce("max_unpacked_bytes", size, f"bytes in {file.path.name}")
            yield _without_junk(
                {PurePosixPath(entry.filename): partial(archive.open, entry) for entry in entries}
            )
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError) as cause:
        raise file.invalid(f"it cannot be read as a zip ({cause}).") from None


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _without_junk(members: Members) -> Members:
    """macOS adds a hidden twin of each file, under the same suffix."""
    return {
        path: opener
        for path, opener in members.items()
        if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    }
