"""The backup file: a header, every record of a store, and a checksum. See docs/durability.md.

It holds records and not LMDB's pages, so it is the same on every machine, names no path, and never
reaches C code that would trust it.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from struct import Struct
from typing import BinaryIO, NamedTuple

from cfgdb.errors import Error

VERSION = 1

MAGIC, _END = b"cfgdb backup\n", b"end of backup\n"
_HEADER = Struct(f">{len(MAGIC)}sH")
_LENGTHS = Struct(">BHI")
_DIGEST_BYTES = hashlib.sha256().digest_size
_CHUNK_BYTES = 2**20


class Record(NamedTuple):
    table: str
    key: bytes
    value: bytes


def encode(records: Iterable[Record]) -> Iterator[bytes]:
    """The file's bytes, about a megabyte at a time."""
    digest = hashlib.sha256()
    chunk = bytearray(_HEADER.pack(MAGIC, VERSION))
    for table, key, value in records:
        name = table.encode()
        chunk += _LENGTHS.pack(len(name), len(key), len(value)) + name + key + value
        if len(chunk) >= _CHUNK_BYTES:
            digest.update(chunk)
            yield bytes(chunk)
            chunk.clear()
    chunk += _END
    digest.update(chunk)
    yield bytes(chunk) + digest.digest()


class BackupFile:
    """An open file that has been found to be a whole, undamaged backup."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self._name = name
        self.size = file.seek(0, os.SEEK_END)
        self._records_end = self.size - len(_END) - _DIGEST_BYTES
        self._check_header()
        self.sha256 = self._check_trailer()

    def records(self) -> Iterator[Record]:
        read, position = self._file.read, self._file.seek(_HEADER.size)
        while position < self._records_end:
            name, key, value = _LENGTHS.unpack(read(_LENGTHS.size))
            position += _LENGTHS.size + name + key + value
            if position > self._records_end:
                raise self._refusal("is damaged: a record runs past its end")
            yield Record(read(name).decode(errors="replace"), read(key), read(value))

    def _refusal(self, reason: str) -> Error:
        return Error("invalid_file", f"{self._name} {reason}.")

    def _check_header(self) -> None:
        self._file.seek(0)
        magic, version = _HEADER.unpack(self._file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
        if magic != MAGIC:
            raise self._refusal("is not a cfgdb backup")
        if version > VERSION:
            raise Error(
                "incompatible_store",
                f"{self._name} is a backup of version {version}, and this version of cfgdb reads "
                f"up to version {VERSION}. Upgrade cfgdb to restore it.",
            )

    def _check_trailer(self) -> str:
        self._file.seek(max(self._records_end, _HEADER.size))
        end, expected = self._file.read(len(_END)), self._file.read()
        if end != _END or len(expected) != _DIGEST_BYTES:
            raise self._refusal("is incomplete: the end of the backup is missing")
        digest, covered = hashlib.sha256(), self.size - _DIGEST_BYTES
        self._file.seek(0)
        for start in range(0, covered, _CHUNK_BYTES):
            digest.update(self._file.read(min(_CHUNK_BYTES, covered - start)))
        if digest.digest() != expected:
            raise self._refusal("is damaged: its contents do not match its checksum")
        digest.update(expected)
        return digest.hexdigest()
