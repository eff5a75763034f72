"""Where torch computes, and which searches are worth a GPU. Few of them import torch to ask."""

import ctypes
import sys
from functools import cache
from typing import TYPE_CHECKING

from cfgdb.errors import Error

if TYPE_CHECKING:
    import torch

# Estimates, not yet measured on a card. A batch costs a few hundred kernel launches whatever its
# size, and in a small collection most of a query's time is work that stays on the CPU.
_LEAST_QUERIES, _LEAST_GRAPHS, _LEAST_PAIRS = 32, 10_000, 10_000_000

_LEAST_FREE_BYTES = 2**31


def choose_device(setting: str) -> "torch.device":
    import torch

    if setting != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if setting == "cuda":
        raise Error("invalid_option", "CFGDB_DEVICE is 'cuda', but torch finds no GPU.")
    return torch.device("cpu")


def gpu_for_search(setting: str, queries: int, graphs: int) -> "torch.device | None":
    """The card for an exact search of this size, or None to run the CPU's plan."""
    if setting == "cpu" or not queries or not graphs:
        return None
    if setting == "cuda":
        return choose_device(setting)
    if queries < _LEAST_QUERIES or graphs < _LEAST_GRAPHS or queries * graphs < _LEAST_PAIRS:
        return None
    if not _has_driver() or (device := choose_device(setting)).type == "cpu":
        return None
    from cfgdb.index.gpu.memory import free_bytes

    return device if free_bytes(device) >= _LEAST_FREE_BYTES else None


@cache
def _has_driver() -> bool:
    """Asking torch would take seconds, on every machine that has no card."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
