"""A database folder: its lock, its format version and its transactions."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock
import lmdb

from cfgdb.errors import Error
from cfgdb.storage.transaction import TABLES, Transaction

FORMAT = 1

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
            self._tables = {name: self._environment.open_db(name.encode(), raw) for name in TABLES}
            transaction = Transaction(raw, self._tables)
            if is_new:
                transaction.set_counter("format", FORMAT)
            found = transaction.counter("format")
            if not found:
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
    lock, holder = filelock.FileLock(folder / "cfgdb.lock", thread_local=False), folder / "holder"
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        holder.touch()
        raise Error("locked", f"{folder} is already open. {holder.read_text()}".strip()) from None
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
