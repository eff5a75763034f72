"""Building a store, empty or from a backup, in a file that takes its name only when it is whole."""

from collections.abc import Iterable
from pathlib import Path

import lmdb

from cfgdb.errors import Error
from cfgdb.storage.backup_file import Record
from cfgdb.storage.environment import FORMAT, check_format, open_environment, reporting
from cfgdb.storage.folder import DATA, SIDE_FILES, UNFINISHED, held, sync_names
from cfgdb.storage.transaction import TABLES

_NOT_DATA = SIDE_FILES | {"lost+found"}
"""What an interrupted restore leaves, and what a new volume comes with."""


def create(folder: Path) -> None:
    """The caller holds the folder."""
    _build(folder, [Record("meta", b"format", b"%d" % FORMAT)], str(folder), 0)


def restore(folder: Path, records: Iterable[Record], source: str, size: int) -> None:
    """The work happens inside the folder, which may be a mount point and cannot be swapped."""
    with reporting(folder, writing=True):
        folder.mkdir(parents=True, exist_ok=True)
        _require_empty(folder)  # Before the lock adds its files to someone else's folder.
        with held(folder, None):
            _require_empty(folder)
            _build(folder, records, source, 2 * size)  # Pages may be half empty.


def _require_empty(folder: Path) -> None:
    if any(child.name not in _NOT_DATA for child in folder.iterdir()):
        raise Error(
            "already_exists",
            f"{folder} is not empty. A backup is restored only into a new or empty folder.",
        )


def _build(folder: Path, records: Iterable[Record], source: str, expected_bytes: int) -> None:
    unfinished = folder / UNFINISHED
    unfinished.unlink(missing_ok=True)
    try:
        with open_environment(unfinished, expected_bytes) as environment:
            _fill(environment, records, source)
        unfinished.rename(folder / DATA)
    finally:
        unfinished.unlink(missing_ok=True)
    sync_names(folder)


def _fill(environment: lmdb.Environment, records: Iterable[Record], source: str) -> None:
    with environment.begin(write=True) as raw:
        tables = {name: environment.open_db(name.encode(), raw) for name in TABLES}
        for table, key, value in records:
            usable = table in tables and 0 < len(key) <= environment.max_key_size()
            # Appending fills every page, and fails on a key that is repeated or out of order.
            if not (usable and raw.put(key, value, append=True, db=tables[table])):
                check_format(environment, raw, source)  # A later format may have other tables.
                raise Error("invalid_file", f"{source} is damaged: it has a record out of place.")
        check_format(environment, raw, source)
