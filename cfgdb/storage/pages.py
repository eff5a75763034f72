"""A walk over the data file's pages with ordinary reads, before LMDB maps it.

LMDB trusts its file: a missing page is SIGBUS, and a garbled one an abort. The file's length
settles nothing, since free pages at its end need never have been written. `lmdb.verify` does not
serve either: it passes a file cut within its last value, and fails one in which a value shrank.
The layouts are those of LMDB 0.9 on a 64-bit machine.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from struct import Struct, error, unpack_from
from typing import BinaryIO, NamedTuple

import lmdb

_META = Struct("=16x2I16xI36xQ40x3Q")
_PAGE = Struct("=Q2x3H")  # Its own number, its kind, and the bounds of its unused middle.
_NODE = Struct("=I2H")  # The value's size, its kind and the key's size. In a branch, a child.
_TABLE = Struct("=40xQ")  # The root.
_NUMBER = Struct("=Q")

_SIGNATURE = (0xBEEFC0DE, 1)
_PAGE_SIZES = {2**power for power in range(9, 17)}
_NO_PAGE = 2**64 - 1
_BRANCH, _LEAF, _OVERFLOW = 1, 2, 4
_LARGE_VALUE, _TABLE_VALUE = 1, 2


class _Meta(NamedTuple):
    magic: int
    version: int
    page_size: int
    free_root: int
    main_root: int
    last_page: int
    commit: int


def check_pages(path: Path) -> None:
    """Raise `lmdb.CorruptedError` unless all that the last commit points to is in the file."""
    with path.open("rb", buffering=0) as file:
        _Walk(file).run()


class _Walk:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        first = self._read_meta(0)
        self._meta = max(first, self._read_meta(first.page_size), key=lambda meta: meta.commit)
        self._page_size = first.page_size
        self._seen = {0, 1}

    def run(self) -> None:
        pending = [self._meta.free_root, self._meta.main_root]
        while pending:
            number = pending.pop()
            if number != _NO_PAGE:
                try:
                    pending += reversed(list(self._children(number)))
                except error:
                    raise self._damaged(number) from None

    def _children(self, number: int) -> Iterator[int]:
        page, kind, lower, upper = self._read_page(number)
        if kind not in (_BRANCH, _LEAF) or not _PAGE.size < lower <= upper <= len(page):
            raise self._damaged(number)
        for node in unpack_from(f"={(lower - _PAGE.size) // 2}H", page, _PAGE.size):
            size, flags, key_size = _NODE.unpack_from(page, node)
            value = node + _NODE.size + key_size
            if node < upper or value > len(page):
                raise self._damaged(number)
            if kind == _BRANCH:
                yield size | flags << 32
            elif flags == _TABLE_VALUE:
                yield _TABLE.unpack_from(page, value)[0]
            elif flags == _LARGE_VALUE:
                self._check_large_value(_NUMBER.unpack_from(page, value)[0], size)
            elif flags or value + size > len(page):
                raise self._damaged(number)

    def _check_large_value(self, number: int, size: int) -> None:
        if self._read_page(number)[1] != _OVERFLOW:
            raise self._damaged(number)
        self._require(number * self._page_size + _PAGE.size + size)

    def _read_page(self, number: int) -> tuple[bytes, int, int, int]:
        if number in self._seen or number > self._meta.last_page:
            raise self._damaged(number)
        self._seen.add(number)
        page = self._read(number * self._page_size, self._page_size)
        own_number, kind, lower, upper = _PAGE.unpack_from(page)
        if own_number != number:
            raise self._damaged(number)
        return page, kind, lower, upper

    def _read_meta(self, start: int) -> _Meta:
        meta = _Meta._make(_META.unpack(self._read(start, _META.size)))
        if (meta.magic, meta.version) != _SIGNATURE or meta.page_size not in _PAGE_SIZES:
            raise lmdb.CorruptedError("its data file does not begin as a database does")
        return meta

    def _read(self, start: int, size: int) -> bytes:
        self._require(start + size)
        self._file.seek(start)
        return self._file.read(size)

    def _require(self, size: int) -> None:
        if size > self._size:
            raise lmdb.CorruptedError(f"its data file is cut short at {self._size:,} bytes")

    def _damaged(self, number: int) -> lmdb.CorruptedError:
        return lmdb.CorruptedError(f"page {number:,} of its data file is damaged")
