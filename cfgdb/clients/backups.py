"""Saving a backup on this machine, wherever its bytes come from."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cfgdb.engine.backup import verify_backup
from cfgdb.errors import Error
from cfgdb.results import BackupReport, Sink
from cfgdb.storage.backup_file import MAGIC


def save(produce: Callable[[Sink], None], path: Path) -> BackupReport:
    """The file appears only once it is on disk and has passed its checksum."""
    with _writing(path):
        target = path.resolve()  # A link stays, and what it points to is replaced.
        if target.exists() and not _is_replaceable(target):
            raise Error("already_exists", f"{str(path)!r} exists, and is not an earlier backup.")
        with TemporaryDirectory(prefix=".cfgdb-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            with draft.open("wb") as file:
                # Caught at once, or the engine would take a full disk here for its own fault.
                produce(_writing(path)(file.write))
                file.flush()
                os.fsync(file.fileno())
            report = verify_backup(draft, "The new backup")
            draft.replace(target)
    return report


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as fault:
        raise Error("invalid_file", f"Cannot write {str(path)!r}: {fault.strerror}.") from None


def _is_replaceable(target: Path) -> bool:
    if not target.is_file():
        return False
    with target.open("rb") as file:
        return file.read(len(MAGIC)) in (MAGIC, b"")
