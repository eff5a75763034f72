"""A read transaction that outlives any one statement."""

import threading
from collections.abc import Mapping
from typing import Any

import lmdb

from cfgdb.storage.backup_file import Record
from cfgdb.storage.transaction import Transaction

_PAGE_BYTES = 2**20


class Snapshot(Transaction):
    """One commit, for as long as anything refers to it. Threads may share its lookups."""

    def __init__(self, raw: lmdb.Transaction, tables: Mapping[str, Any]) -> None:
        super().__init__(raw, tables)
        self._lock = threading.Lock()  # LMDB lets one thread at a time use a transaction.

    def has_id_from(self, collection: int, beginning: str) -> bool:
        with self._lock:
            return super().has_id_from(collection, beginning)

    def page(self, table: str, after: bytes) -> list[Record]:
        """About a megabyte of the records whose keys follow `after`, or none at the end."""
        records, size = [], 0
        with self._lock, self._raw.cursor(self._tables[table]) as cursor:
            found = cursor.set_range(after + b"\0")
            while found and size < _PAGE_BYTES:
                key, value = map(bytes, cursor.item())
                records.append(Record(table, key, value))
                found, size = cursor.next(), size + len(key) + len(value)
        return records

    def _get(self, table: str, key: bytes) -> bytes | None:
        with self._lock:
            return super()._get(table, key)
