"""Typed reads and writes of one LMDB transaction."""

from collections.abc import Iterable, Iterator, Mapping
from struct import Struct
from typing import Any, cast

import lmdb
import numpy as np
from numpy.typing import NDArray

from cfgdb.graph import MAX_ID_BYTES, Graph, Structure
from cfgdb.storage import records
from cfgdb.storage.backup_file import Record
from cfgdb.storage.records import Descriptor, Head

_INDEX_TABLES = ("entries", "index_rows")
COLLECTION_TABLES = ("heads", "structures", "ids", "models", *_INDEX_TABLES)
TABLES = ("meta", "collections", *COLLECTION_TABLES)

# Big-endian, so that a collection's rows are adjacent and in the order that they were written.
PREFIX, ROW = Struct(">I"), Struct(">IQ")


class Transaction:
    """In every method, `collection` is a descriptor's number and `key` a graph's row key."""

    def __init__(self, raw: lmdb.Transaction, tables: Mapping[str, Any]) -> None:
        self._raw = raw
        self._tables = tables

    def counter(self, name: str) -> int:
        return int(self._get("meta", name.encode()) or 0)

    def set_counter(self, name: str, value: int) -> None:
        self._put("meta", name.encode(), b"%d" % value)

    def increment(self, name: str) -> int:
        value = self.counter(name) + 1
        self.set_counter(name, value)
        return value

    def put_record(self, record: Record) -> None:
        """As a backup holds it."""
        self._put(*record)

    # Collections

    def descriptors(self) -> list[Descriptor]:
        return [records.unpack_descriptor(stored) for _, stored in self._scan("collections", b"")]

    def put_descriptor(self, descriptor: Descriptor) -> None:
        self._put("collections", descriptor.name.encode(), records.pack_descriptor(descriptor))

    def drop(self, descriptor: Descriptor) -> None:
        self._raw.delete(descriptor.name.encode(), db=self._tables["collections"])
        self._clear(COLLECTION_TABLES, descriptor.number)

    # Graphs

    def heads(self, collection: int) -> Iterator[tuple[int, Head]]:
        for key, stored in self._scan("heads", PREFIX.pack(collection)):
            yield ROW.unpack(key)[1], records.unpack_head(stored)

    def structure(self, collection: int, key: int) -> Structure:
        return records.unpack_structure(self._require("structures", ROW.pack(collection, key)))

    def key_of(self, collection: int, graph_id: str) -> int | None:
        if len(graph_id.encode()) > MAX_ID_BYTES:
            return None
        stored = self._get("ids", _named(collection, graph_id))
        return None if stored is None else int(stored)

    def has_id_from(self, collection: int, beginning: str) -> bool:
        return next(self._scan("ids", _named(collection, beginning)), None) is not None

    def put_graph(self, collection: int, key: int, graph: Graph) -> Head:
        assert graph.id is not None
        head = Head.of(graph)
        self.put_head(collection, key, head)
        self._put("structures", ROW.pack(collection, key), records.pack_structure(graph.structure))
        self._put("ids", _named(collection, graph.id), b"%d" % key)
        return head

    def put_head(self, collection: int, key: int, head: Head) -> None:
        self._put("heads", ROW.pack(collection, key), records.pack(head))

    def delete_graph(self, collection: int, key: int, graph_id: str) -> None:
        for table in ("heads", "structures", "index_rows"):
            self._raw.delete(ROW.pack(collection, key), db=self._tables[table])
        self._raw.delete(_named(collection, graph_id), db=self._tables["ids"])

    # Models and the index

    def model(self, collection: int, name: str) -> bytes | None:
        return self._get("models", _named(collection, name))

    def put_model(self, collection: int, name: str, safetensors: bytes) -> None:
        self._put("models", _named(collection, name), safetensors)

    def entries(self, collection: int, width: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """The dictionary: each distinct embedding, and its concept."""
        stored = b"".join(value for _, value in self._scan("entries", PREFIX.pack(collection)))
        entries = np.frombuffer(stored, _entry_type(width))
        return entries["vector"].astype(np.float32), entries["concept"].astype(np.int32)

    def put_entries(
        self, collection: int, first: int, vectors: NDArray[np.float32], concepts: NDArray[np.int32]
    ) -> None:
        entries = np.empty(len(vectors), _entry_type(vectors.shape[1]))
        entries["concept"], entries["vector"] = concepts, vectors
        for entry, stored in enumerate(entries.view(f"V{entries.itemsize}"), first):
            self._put("entries", ROW.pack(collection, entry), stored.tobytes())

    def index_row(self, collection: int, key: int) -> NDArray[np.int32]:
        """The dictionary entry of each of a graph's nodes."""
        return np.frombuffer(self._require("index_rows", ROW.pack(collection, key)), "<i4")

    def put_index_row(self, collection: int, key: int, entries: NDArray[np.int32]) -> None:
        self._put("index_rows", ROW.pack(collection, key), entries.astype("<i4").tobytes())

    def clear_index(self, collection: int) -> None:
        self._clear(_INDEX_TABLES, collection)

    def _get(self, table: str, key: bytes) -> bytes | None:
        # lmdb gives memoryviews only to a transaction that asks for buffers.
        return cast(bytes | None, self._raw.get(key, db=self._tables[table]))

    def _require(self, table: str, key: bytes) -> bytes:
        stored = self._get(table, key)
        if stored is None:
            raise lmdb.CorruptedError(f"a graph is missing from the table {table!r}")
        return stored

    def _put(self, table: str, key: bytes, value: bytes) -> None:
        self._raw.put(key, value, db=self._tables[table])

    def _scan(self, table: str, prefix: bytes) -> Iterator[tuple[bytes, bytes]]:
        cursor = self._raw.cursor(self._tables[table])
        if cursor.set_range(prefix):
            for key, value in cast(Iterable[tuple[bytes, bytes]], cursor):
                if not key.startswith(prefix):
                    break
                yield key, value

    def _clear(self, tables: Iterable[str], collection: int) -> None:
        prefix = PREFIX.pack(collection)
        for table in tables:
            cursor = self._raw.cursor(self._tables[table])
            cursor.set_range(prefix)
            while cursor.key()[: len(prefix)] == prefix:
                cursor.delete()


def _entry_type(width: int) -> np.dtype[np.void]:
    return np.dtype([("concept", "<u2"), ("vector", "<f2", (width,))])


def _named(collection: int, name: str) -> bytes:
    return PREFIX.pack(collection) + name.encode()
