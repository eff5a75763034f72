"""Opening LMDB, checking the format of what it holds, and putting its failures into words."""

import errno
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lmdb

from cfgdb.errors import Error
from cfgdb.storage.folder import DATA, MAX_READERS
from cfgdb.storage.transaction import Transaction

FORMAT = 1

_MAP_BYTES = 2**40
"""Address space, not disk. It is taken at once because growing the map invalidates readers."""

_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)]
"""LMDB reports a write that only partly fitted as EIO, and gives no error's number."""


class NoRoomError(Error):
    """A write did not fit. Nothing of it was stored, and the store is as usable as before."""


def open_environment(path: Path, expected_bytes: int = 0) -> lmdb.Environment:
    """A store's folder, or a lone data file that one thread fills with `expected_bytes`."""
    shared = path.is_dir()
    return lmdb.open(
        str(path),
        map_size=_map_size((path / DATA).stat().st_size if shared else expected_bytes),
        subdir=shared,
        lock=shared,
        max_dbs=32,
        max_readers=MAX_READERS,
    )


def _map_size(used: int) -> int:
    """Under `ulimit -v`, most of what is allowed must be left for the index and the libraries."""
    if sys.platform == "win32":
        return _MAP_BYTES
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return _MAP_BYTES if limit == resource.RLIM_INFINITY else min(_MAP_BYTES, used + limit // 8)


def check_format(environment: lmdb.Environment, raw: lmdb.Transaction, name: str) -> None:
    """Only `meta` is opened, because a later format may lay the other tables out otherwise."""
    try:
        meta = environment.open_db(b"meta", raw, create=False)
        found = Transaction(raw, {"meta": meta}).counter("format")
    except (lmdb.NotFoundError, lmdb.IncompatibleError, ValueError):
        found = 0
    if found < 1:
        raise Error("incompatible_store", f"{name} is another program's database.")
    if found > FORMAT:
        raise Error(
            "incompatible_store",
            f"{name} has format {found}, and this version of cfgdb reads up to "
            f"format {FORMAT}. Upgrade cfgdb to open it.",
        )


@contextmanager
def reporting(folder: Path, *, writing: bool) -> Iterator[None]:
    try:
        yield
    except lmdb.MapFullError as failure:
        raise NoRoomError(
            "storage_error",
            f"Nothing was written: the database in {folder} has filled its address space, which "
            "is 1 TiB or a share of `ulimit -v`. Raise that limit, and open the database again.",
        ) from failure
    except lmdb.CorruptedError as failure:
        message = f"The database in {folder} cannot be used: {failure}. Restore it from a backup."
        raise Error("storage_error", message) from failure
    except (lmdb.Error, OSError) as failure:
        reason = next((words for words in _NO_ROOM if words in str(failure)), None)
        if writing and reason:
            existing = next(each for each in (folder, *folder.parents) if each.exists())
            raise NoRoomError(
                "storage_error",
                f"Nothing was written: the disk that holds {folder} is full or failing ({reason}; "
                f"{shutil.disk_usage(existing).free:,} bytes free). Make room and try again.",
            ) from failure
        message = f"The database in {folder} cannot be used: {failure}"
        raise Error("storage_error", message) from failure
