"""An open database: its format version and its transactions."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import lmdb

from cfgdb.errors import Error
from cfgdb.storage.folder import DATA, LOCK_FILES, held
from cfgdb.storage.transaction import TABLES, Transaction

FORMAT = 1

FILES = LOCK_FILES | {DATA}

_MAP_BYTES = 2**40
"""Address space, not disk. It is taken at once because growing the map invalidates readers."""


class Store:
    def __init__(self, folder: Path, address: str | None = None) -> None:
        """Open or create the store. `address` is where other processes are told to connect."""
        self._folder = folder
        with reporting(folder), ExitStack() as opened:
            folder.mkdir(parents=True, exist_ok=True)
            opened.enter_context(held(folder, address))
            self._environment = opened.enter_context(open_environment(folder))
            self._prepare()
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Transaction]:
        """Commits on leaving, unless by an exception. A write must stay on one thread."""
        with reporting(self._folder), self._environment.begin(write=write) as raw:
            yield Transaction(raw, self._tables)

    def _prepare(self) -> None:
        """Check the format before anything is written, and give a new store its tables."""
        is_new = self._environment.stat()["entries"] == 0
        with self._environment.begin(write=True) as raw:
            if not is_new:
                check_format(self._environment, raw, str(self._folder))
            self._tables = {name: self._environment.open_db(name.encode(), raw) for name in TABLES}
            if is_new:
                Transaction(raw, self._tables).set_counter("format", FORMAT)


def open_environment(path: Path) -> lmdb.Environment:
    """A store's folder, or a lone data file that one thread uses."""
    shared = path.is_dir()
    return lmdb.open(
        str(path), map_size=_MAP_BYTES, subdir=shared, lock=shared, max_dbs=32, max_readers=1024
    )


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
def reporting(folder: Path) -> Iterator[None]:
    try:
        yield
    except (lmdb.Error, OSError) as failure:
        message = f"The database in {folder} cannot be used: {failure}"
        raise Error("storage_error", message) from failure
