"""Building a store from records, in a file that becomes the store only when it is whole."""

from collections.abc import Iterable
from pathlib import Path

import lmdb

from cfgdb.errors import Error
from cfgdb.storage.backup_file import Record
from cfgdb.storage.folder import DATA, LOCK_FILES, held, sync_names
from cfgdb.storage.store import check_format, open_environment, reporting
from cfgdb.storage.transaction import TABLES

_UNFINISHED = "restoring.mdb"
_NOT_DATA = {*LOCK_FILES, _UNFINISHED, "lost+found"}
"""What an interrupted restore leaves, and what a new volume comes with."""


def restore(records: Iterable[Record], folder: Path, source: str) -> None:
    """The work happens inside the folder, which may be a mount point and cannot be swapped."""
    with reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _require_empty(folder)  # Before the lock adds its files to someone else's folder.
        with held(folder, None):
            _require_empty(folder)
            unfinished = folder / _UNFINISHED
            unfinished.unlink(missing_ok=True)
            try:
                with open_environment(unfinished) as environment:
                    _fill(environment, records, source)
                unfinished.rename(folder / DATA)
            finally:
                unfinished.unlink(missing_ok=True)
            sync_names(folder)


def _require_empty(folder: Path) -> None:
    if any(child.name not in _NOT_DATA for child in folder.iterdir()):
        raise Error(
            "already_exists",
            f"{folder} is not empty. A backup is restored only into a new or empty folder.",
        )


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
