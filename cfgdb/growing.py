"""Arrays that one writer extends while readers keep the shorter versions that they hold."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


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
