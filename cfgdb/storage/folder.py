"""A database's folder: its files, and the lock that keeps it to one process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from cfgdb.errors import Error

DATA = "data.mdb"
_LOCK, _HOLDER = "cfgdb.lock", "cfgdb.holder"
LOCK_FILES = frozenset({"lock.mdb", _LOCK, _HOLDER})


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
        with suppress(OSError):  # A full disk can still be read.
            holder.write_text(f"Process {os.getpid()} holds it. {advice}")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()


def sync_names(folder: Path) -> None:
    """Syncing a new file saves its contents, but not its name or that of a new folder."""
    for each in (folder, folder.resolve().parent):
        with suppress(PermissionError):  # Windows opens no folder, and a parent may be private.
            descriptor = os.open(each, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
