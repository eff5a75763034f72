"""The backend that runs the engine in this process."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import TypeVar

from cfgdb.cfql import parse
from cfgdb.clients.interrupts import interruptibly
from cfgdb.control import Control
from cfgdb.engine.database import Database
from cfgdb.engine.jobs import Job
from cfgdb.errors import Error, as_error
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport, Sink
from cfgdb.server.protocol import Query
from cfgdb.settings import Settings


@dataclass
class _Shared:
    database: Database
    clients: int = 0


_Result = TypeVar("_Result")
_Identity = tuple[int, int, int]

_opened: dict[_Identity | None, _Shared] = {}
_lock = RLock()  # Re-entrant, since the garbage collector may close a client at any point.


class Embedded:
    """Clients of one folder share one `Database`, and the last to leave closes it."""

    def __init__(self, folder: Path) -> None:
        with _lock, _as_errors():
            shared = _opened.get(_identify(folder))
            self._shared = shared or _Shared(Database(folder, Settings.from_environment()))
            self._shared.clients += 1
            self._database = self._shared.database
            self._identity = _identify(folder)
            _opened[self._identity] = self._shared

    def execute(self, query: Query, control: Control) -> Answer:
        def work(job: Job) -> Answer:
            statement = parse(query.query, self._database.settings)
            return self._database.execute(job, statement, query.params, query.collection)

        return self._run(query.query, work, control, query.timeout)

    def load(
        self, path: Path, collection: str | None, options: ReadOptions, control: Control
    ) -> LoadReport:
        def work(job: Job) -> LoadReport:
            return self._database.load(job, path, collection, options)

        return self._run(f"load {path.name}", work, control)

    def backup(self, write: Sink, control: Control) -> None:
        self._run("backup", lambda job: self._database.backup(job, write), control)

    def check(self, control: Control) -> Answer:
        return self._run("check", self._database.check, control)

    def close(self) -> None:
        with _lock:
            self._shared.clients -= 1
            if not self._shared.clients:
                del _opened[self._identity]
                self._database.close()

    def _run(
        self,
        statement: str,
        work: Callable[[Job], _Result],
        control: Control,
        timeout: float | None = None,
    ) -> _Result:
        with _as_errors(), self._database.jobs.start(statement, control, timeout) as job:
            return interruptibly(lambda: work(job), control)


def _identify(folder: Path) -> _Identity | None:
    """Tells stores apart where paths cannot: through links, deletion and re-creation, or a fork."""
    try:
        store = (folder / "data.mdb").stat()
    except OSError:
        return None
    return os.getpid(), store.st_dev, store.st_ino


@contextmanager
def _as_errors() -> Iterator[None]:
    """Report a fault in the engine as a server would."""
    try:
        yield
    except Error:
        raise
    except Exception as fault:
        raise as_error(fault) from fault
