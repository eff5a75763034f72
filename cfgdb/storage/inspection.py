"""Reads that take nothing for granted, for backing a store up and for checking it."""

from collections import Counter
from collections.abc import Iterator
from typing import Self

import numpy as np
from safetensors import SafetensorError

from cfgdb.storage.backup_file import Record
from cfgdb.storage.transaction import COLLECTION_TABLES, PREFIX, TABLES, Transaction

UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, SafetensorError)
"""What decoding a damaged record raises."""

_NUMBER_BYTES = PREFIX.size


class Inspection(Transaction):
    @classmethod
    def of(cls, transaction: Transaction) -> Self:
        """The same transaction, and so the same commit."""
        return cls(transaction._raw, transaction._tables)

    def record_count(self) -> int:
        return sum(self._raw.stat(table)["entries"] for table in self._tables.values())

    def records(self) -> Iterator[Record]:
        """Every record, table by table and in the order of the keys."""
        for table in TABLES:
            for key, value in self._scan(table, b""):
                yield Record(table, key, value)

    def numbered(self, table: str, collection: int) -> Iterator[tuple[int, bytes]]:
        """A collection's records in a table whose keys are row keys or entry numbers."""
        for key, value in self._scan(table, PREFIX.pack(collection)):
            yield int.from_bytes(key[_NUMBER_BYTES:]), value

    def ids(self, collection: int) -> Iterator[tuple[str, bytes]]:
        for key, value in self._scan("ids", PREFIX.pack(collection)):
            yield key[_NUMBER_BYTES:].decode(errors="replace"), value

    def index_is_in_range(self, collection: int) -> bool:
        """Whether every index row names entries that the dictionary has."""
        entries = sum(1 for _ in self._scan("entries", PREFIX.pack(collection)))
        rows = b"".join(value for _, value in self._scan("index_rows", PREFIX.pack(collection)))
        return bool((np.frombuffer(rows, "<u4") < entries).all())

    def owners(self) -> Counter[tuple[str, int]]:
        """How many records there are, by table and collection number."""
        return Counter(
            (table, int.from_bytes(key[:_NUMBER_BYTES]))
            for table in COLLECTION_TABLES
            for key, _ in self._scan(table, b"")
        )
