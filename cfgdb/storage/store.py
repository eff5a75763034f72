"""An open database, and its transactions."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cfgdb.storage.building import create
from cfgdb.storage.environment import FORMAT, check_format, open_environment, reporting
from cfgdb.storage.folder import DATA, FILES, held
from cfgdb.storage.pages import check_pages
from cfgdb.storage.snapshot import Snapshot
from cfgdb.storage.transaction import TABLES, Transaction

__all__ = ["FILES", "FORMAT", "Store"]


class Store:
    def __init__(self, folder: Path, address: str | None = None) -> None:
        """Open or create the store. `address` is where other processes are told to connect."""
        self.folder = folder
        with reporting(folder, writing=True), ExitStack() as opened:
            folder.mkdir(parents=True, exist_ok=True)
            opened.enter_context(held(folder, address))
            if not (folder / DATA).exists():
                create(folder)
            check_pages(folder / DATA)
            self._environment = environment = opened.enter_context(open_environment(folder))
            # Tables stay open only after a write transaction. This one writes nothing.
            with environment.begin(write=True) as raw:
                check_format(environment, raw, str(folder))
                self._tables = {name: environment.open_db(name.encode(), raw) for name in TABLES}
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    def snapshot(self) -> Snapshot:
        with reporting(self.folder, writing=False):
            return Snapshot(self._environment.begin(), self._tables)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Transaction]:
        """Commits on leaving, unless by an exception. A write must stay on one thread."""
        with reporting(self.folder, writing=write), self._environment.begin(write=write) as raw:
            yield Transaction(raw, self._tables)
