"""What stays on the card, and how much else fits there."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cfgdb.errors import Error

_CPU_BATCH_BYTES = 2**28
_MOST_BATCH_BYTES = 2**33
"""Larger batches gain nothing, and their tensors would pass 2³¹ numbers."""

_turn = threading.RLock()


@dataclass
class _Mirror:
    tensor: Tensor
    filled: int = 0


_mirrors: dict[tuple[int, torch.device], _Mirror] = {}


@contextmanager
def turn() -> Iterator[None]:
    """One batch has the card at a time: it is sized by what is free, and faiss needs a lock."""
    with _turn, torch.inference_mode():
        try:
            yield
        except torch.OutOfMemoryError:
            message = "The GPU has too little free memory. CFGDB_DEVICE=cpu searches without it."
            raise Error("limit_exceeded", message) from None


def free_bytes(device: torch.device) -> int:
    """Counting what torch holds for reuse."""
    held = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + held


def batch_bytes(device: torch.device) -> int:
    return (
        _CPU_BATCH_BYTES
        if device.type == "cpu"
        else min(free_bytes(device) // 2, _MOST_BATCH_BYTES)
    )


def resident(array: NDArray[Any], device: torch.device, dtype: torch.dtype) -> Tensor:
    """One of an index's arrays on the card, uploading only the rows that are not there yet.

    A snapshot's array is a prefix of a `Growing` buffer, whose published rows never change. So all
    snapshots share one copy of the buffer, each sees its own prefix, and the copy goes when the
    buffer does.
    """
    buffer = _buffer_of(array)
    key = id(buffer), device
    with turn():
        if key not in _mirrors:
            _mirrors[key] = _Mirror(torch.empty(buffer.shape, dtype=dtype, device=device))
            weakref.finalize(buffer, _mirrors.pop, key)
        mirror = _mirrors[key]
        if len(array) > mirror.filled:
            mirror.tensor[mirror.filled : len(array)] = upload(
                array[mirror.filled :], device, dtype
            )
            mirror.filled = len(array)
        return mirror.tensor[: len(array)]


def upload(array: NDArray[Any], device: torch.device, dtype: torch.dtype) -> Tensor:
    return torch.tensor(array, device=device).to(dtype)


def _buffer_of(array: NDArray[Any]) -> NDArray[Any]:
    base = array.base
    if isinstance(base, np.ndarray) and base.ndim:
        prefix = base[: len(array)]
        if prefix.__array_interface__ == array.__array_interface__:
            return base
    return array
