"""Backing a store up while it is in use, and restoring it. Imports neither numba nor torch."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.results import BackupReport
from cfgdb.storage import backup_file
from cfgdb.storage.backup_file import BackupFile, Record
from cfgdb.storage.building import restore
from cfgdb.storage.inspection import Inspection
from cfgdb.storage.store import Store

_RECORDS_PER_REPORT = 4096


def backup_chunks(store: Store, control: Control) -> Generator[bytes, None, None]:
    """The backup of one commit, in pieces. Neither readers nor writers wait for it.

    Any thread may take the next piece. Exhaust or close the iterator before closing the store.
    """
    with store.transaction() as transaction:
        stored = Inspection.of(transaction)
        records = reported(stored.records(), "Backing up", stored.record_count(), control)
        yield from backup_file.encode(records)


def verify_backup(path: Path, name: str | None = None) -> BackupReport:
    """Refuse a file that is not a whole, undamaged backup. Messages call it `name`, if given."""
    with opened_backup(path, name or str(path)) as backup:
        return BackupReport(backup.size, backup.sha256)


def restore_backup(path: Path, folder: Path, control: Control) -> BackupReport:
    """Verify a backup, and make a new or empty folder its store. It gets all of it, or nothing."""
    with opened_backup(path, str(path)) as backup:
        records = reported(backup.records(), "Restoring", None, control)
        restore(folder, records, str(path), backup.size)
        return BackupReport(backup.size, backup.sha256)


@contextmanager
def opened_backup(path: Path, name: str) -> Iterator[BackupFile]:
    try:
        with path.open("rb") as file:
            yield BackupFile(file, name)
    except OSError as failure:
        reason = failure.strerror or failure
        raise Error("invalid_file", f"Cannot read {name}: {reason}.") from None


def reported(
    records: Iterable[Record], stage: str, total: int | None, control: Control
) -> Iterator[Record]:
    done = 0
    for record in records:
        if done % _RECORDS_PER_REPORT == 0:
            control.report(stage, done, total)
        yield record
        done += 1
    control.report(stage, done, done)
