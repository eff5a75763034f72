"""The backend that runs the engine in this process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import RLock

from cfgdb.engine.database import Database
from cfgdb.errors import Error
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport, Progress
from cfgdb.server.protocol import Query, unexpected
from cfgdb.settings import Settings


@dataclass
class _Shared:
    database: Database
    clients: int = 0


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
            self._identity = _identify(folder)
            _opened[self._identity] = self._shared

    def execute(self, query: Query, progress: Progress | None) -> Answer:
        with _as_errors():
            return self._shared.database.execute(*query, progress)

    def load(
        self, path: Path, collection: str | None, options: ReadOptions, progress: Progress | None
    ) -> LoadReport:
        with _as_errors():
            return self._shared.database.load(path, collection, options, progress)

    def close(self) -> None:
        with _lock:
            self._shared.clients -= 1
            if not self._shared.clients:
                del _opened[self._identity]
                self._shared.database.close()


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
        raise unexpected(fault) from fault
