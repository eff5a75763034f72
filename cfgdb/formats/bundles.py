"""The files in a folder, a zip or a gzip, seen alike."""

import gzip
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from cfgdb.formats.source import Input, Opener

Members = dict[PurePosixPath, Input]
"""Each file by its path within the bundle, in natural order: 2.gml comes before 10.gml."""

_JUNK = (".", "__MACOSX", "~$")
"""Hidden files, macOS's twin of each file in a zip, and Excel's lock on an open workbook."""


def is_bundle(file: Input) -> bool:
    return file.is_folder or file.path.suffix.lower() == ".zip"


@contextmanager
def open_bundle(file: Input) -> Iterator[Members]:
    """A zip is read in place, so the paths inside it never reach the file system."""
    if file.is_folder:
        yield _tidy({name: replace(file, path=file.path / name) for name in _walk(file.path)})
        return
    with file.seekable() as stream, open_zip(file, stream) as archive:
        entries = {
            PurePosixPath(entry.filename.replace("\\", "/").lstrip("/")): entry
            for entry in archive.infolist()
            if not entry.is_dir()
        }
        yield _tidy(
            {
                name: replace(file, path=file.path / name, opener=partial(archive.open, entry))
                for name, entry in entries.items()
            }
        )


@contextmanager
def open_zip(file: Input, stream: IO[bytes]) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(stream) as archive:
            if any(entry.flag_bits & 1 for entry in archive.infolist()):
                raise file.invalid("the zip is encrypted. Unpack it, and load the folder.")
            # `zipfile` stops at an entry's declared size, so the declaration can be trusted.
            file.count_unpacked(sum(entry.file_size for entry in archive.infolist()))
            yield archive
    except (zipfile.BadZipFile, NotImplementedError) as cause:
        raise file.invalid(f"it cannot be read as a zip ({cause}).") from None


def gunzipped(file: Input) -> Input:
    """The file inside a gzip, or any other file as it is."""
    if file.is_folder or file.path.suffix.lower() != ".gz":
        return file
    opener = cast(Opener, partial(_Gunzip, file))
    inner = replace(file, path=file.path / file.path.stem, opener=opener)
    # The size that a gzip declares may be false. Measuring also finds a download that was cut.
    size = 0
    with file.explaining_failures(), inner.open() as stream:
        while size <= file.settings.max_unpacked_bytes and (block := stream.read(2**16)):
            size += len(block)
    file.count_unpacked(size)
    return inner


class _Gunzip(gzip.GzipFile):
    """A GzipFile that closes the stream beneath it."""

    def __init__(self, file: Input) -> None:
        self._packed = file.open()
        super().__init__(fileobj=self._packed, mode="rb")

    def close(self) -> None:
        with self._packed:
            super().close()


def _walk(folder: Path) -> Iterator[PurePosixPath]:
    """A folder's files at any depth, which is also what a remote client uploads."""
    for path in filter(Path.is_file, folder.rglob("*")):
        yield PurePosixPath(path.relative_to(folder).as_posix())


def _tidy(members: Members) -> Members:
    kept = (name for name in members if not any(part.startswith(_JUNK) for part in name.parts))
    return {name: members[name] for name in sorted(kept, key=_natural)}


def _natural(name: PurePosixPath) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(40), str(name).casefold()), str(name)
