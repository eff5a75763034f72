"""A database's folder: its files, and the lock that keeps it to one process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from cfgdb.errors import Error

DATA, UNFINISHED = "data.mdb", "unfinished.mdb"
_READERS, _LOCK, _HOLDER = "lock.mdb", "cfgdb.lock", "cfgdb.holder"
SIDE_FILES = frozenset({UNFINISHED, _READERS, _LOCK, _HOLDER})
FILES = SIDE_FILES | {DATA}

MAX_READERS = 1024
_READERS_BYTES = 64 * MAX_READERS + 4096


@contextmanager
def held(folder: Path, address: str | None) -> Iterator[None]:
    """LMDB would let two processes in, but each would then search an outdated index in memory."""
    lock = filelock.FileLock(folder / _LOCK, thread_local=False)
    holder = folder / _HOLDER
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        message = f"{folder} is already open."
        with suppress(FileNotFoundError):  # The holder is just arriving or just leaving.
            message += " " + holder.read_text()
        raise Error("locked", message.strip()) from None
    advice = (
        f"Connect to it at {address}."
        if address
        else "Close it there, or share it with `cfgdb serve` and connect by URL."
    )
    try:
        _reserve(folder / _READERS)
        with suppress(OSError):  # A full disk can still be read.
            holder.write_text(f"Process {os.getpid()} holds it. {advice}")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()


def _reserve(readers: Path) -> None:
    """LMDB would map a sparse file, and touching its holes on a full disk is SIGBUS."""
    if not readers.exists() or not readers.stat().st_size:
        try:
            readers.write_bytes(bytes(_READERS_BYTES))
        except OSError:
            readers.unlink(missing_ok=True)
            raise


def sync_names(folder: Path) -> None:
    """Syncing a new file saves its contents, but not its name or that of a new folder."""
    for each in (folder, folder.resolve().parent):
        with suppress(PermissionError):  # Windows opens no folder, and a parent may be private.
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
