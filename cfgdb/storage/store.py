"""A database folder: its lock, its format version and its transactions."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock
import lmdb

from cfgdb.errors import Error
from cfgdb.storage.transaction import TABLES, Transaction

FORMAT = 1

_LOCK, _HOLDER = "cfgdb.lock", "cfgdb.holder"
FILES = frozenset({"data.mdb", "lock.mdb", _LOCK, _HOLDER})

_MAP_BYTES = 2**40
"""Address space, not disk. It is taken at once because growing the map invalidates readers."""


class Store:
    def __init__(self, folder: Path, address: str | None = None) -> None:
        """Open or create the store. `address` is where other processes are told to connect."""
        self._folder = folder
        with self._reporting(), ExitStack() as opened:
            folder.mkdir(parents=True, exist_ok=True)
            opened.enter_context(_held(folder, address))
            self._environment = opened.enter_context(
                lmdb.open(str(folder), map_size=_MAP_BYTES, max_dbs=32, max_readers=1024)
            )
            self._prepare()
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Transaction]:
        """Commits on leaving, unless by an exception. A write must stay on one thread."""
        with self._reporting(), self._environment.begin(write=write) as raw:
            yield Transaction(raw, self._tables)

    def _prepare(self) -> None:
        """Check the format before anything is written, and give a new store its tables."""
        is_new = self._environment.stat()["entries"] == 0
        with self._environment.begin(write=True) as raw:
            if not is_new:
                self._check_format(raw)
            self._tables = {name: self._environment.open_db(name.encode(), raw) for name in TABLES}
            if is_new:
                Transaction(raw, self._tables).set_counter("format", FORMAT)

    def _check_format(self, raw: lmdb.Transaction) -> None:
        """Only `meta` is opened, because a later format may lay the other tables out otherwise."""
        try:
            meta = self._environment.open_db(b"meta", raw, create=False)
            found = Transaction(raw, {"meta": meta}).counter("format")
        except (lmdb.NotFoundError, lmdb.IncompatibleError, ValueError):
            found = 0
        if found < 1:
            raise Error("incompatible_store", f"{self._folder} is another program's database.")
        if found > FORMAT:
            raise Error(
                "incompatible_store",
                f"{self._folder} has format {found}, and this version of cfgdb reads up to "
                f"format {FORMAT}. Upgrade cfgdb to open it.",
            )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (lmdb.Error, OSError) as failure:
            message = f"The database in {self._folder} cannot be used: {failure}"
            raise Error("storage_error", message) from failure


@contextmanager
def _held(folder: Path, address: str | None) -> Iterator[None]:
    """LMDB would let two processes in, but each would then search an outdated index in memory."""
    lock = filelock.FileLock(folder / _LOCK, thread_local=False)
    holder = folder / _HOLDER
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        message = f"{folder} is already open."
        with suppress(FileNotFoundError):  # The holder is just arriving or just leaving.
            message += " " + holder.read_text()
        raise Error("locked", message) from None
    advice = (
        f"Connect to it at {address}."
        if address
        else "Close it there, or share it with `cfgdb serve` and connect by URL."
    )
    try:
        holder.write_text(f"Process {os.getpid()} holds it. {advice}")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
