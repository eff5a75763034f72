"""Arrays that one writer extends while readers keep the shorter versions that they hold."""

from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

_Arrays = TypeVar("_Arrays", bound=tuple[NDArray[Any], ...])


@dataclass(frozen=True, slots=True)
class Growing:
    """A prefix of a buffer with room to spare, so that appending does not copy what is there.

    Only the newest published version may be extended. A version that was never published, because
    its write failed, is overwritten by the next extension.
    """

    array: NDArray[Any]
    _buffer: NDArray[Any]

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        return cls(array, array)

    def __len__(self) -> int:
        return len(self.array)

    def extended(self, rows: NDArray[Any]) -> Self:
        start, stop = len(self), len(self) + len(rows)
        buffer = self._buffer
        if stop > len(buffer):
            buffer = np.empty((stop + stop // 4, *buffer.shape[1:]), buffer.dtype)
            buffer[:start] = self.array
        buffer[start:stop] = rows
        return type(self)(buffer[:stop], buffer)


@dataclass(frozen=True, slots=True)
class Columns(Generic[_Arrays]):
    """A named tuple of arrays that grow together."""

    arrays: _Arrays
    _parts: list[Growing]

    @classmethod
    def of(cls, arrays: _Arrays) -> Self:
        return cls(arrays, list(map(Growing.of, arrays)))

    def extended(self, more: _Arrays) -> Self:
        parts = [old.extended(new) for old, new in zip(self._parts, more, strict=True)]
        return type(self)(type(more)(*(part.array for part in parts)), parts)
