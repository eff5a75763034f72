"""Finding equal embeddings, with a hash table that holds row numbers and no copy of the rows."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from cfgdb.index.arrays import GRID, Counts, Vectors, kernel

_FREE = -1


class Lookup:
    """The entries of one growing dictionary, for the one writer that extends it."""

    def __init__(self) -> None:
        self._slots = np.empty(0, np.int32)
        self._count = 0

    def enter(self, known: Vectors, arriving: Vectors) -> tuple[Counts, Vectors]:
        """The entry of each arriving embedding, and those that the caller must add to `known`."""
        most = len(known) + len(arriving)
        # The count is behind on opening, and ahead after a write that failed.
        if self._count != len(known) or 2 * most > len(self._slots):
            self._slots = _free_slots(4 * most)
            self._enter(known[:0], known)
        return self._enter(known, arriving)

    def _enter(self, known: Vectors, arriving: Vectors) -> tuple[Counts, Vectors]:
        self._count = -1  # Should this be interrupted, the slots are not to be trusted.
        entries, new = _find(self._slots, known, arriving, _multipliers(known.shape[1]))
        self._count = len(known) + len(new)
        return entries, arriving if len(new) == len(arriving) else arriving[new]


def distinct(embeddings: Vectors) -> tuple[Counts, Vectors]:
    """Each embedding's row among the distinct ones, and those, in the order that they came."""
    slots, multipliers = _free_slots(2 * len(embeddings)), _multipliers(embeddings.shape[1])
    rows, firsts = _find(slots, embeddings[:0], embeddings, multipliers)
    return rows, embeddings[firsts]


def _free_slots(at_least: int) -> Counts:
    return np.full(1 << at_least.bit_length(), _FREE, np.int32)


@cache
def _multipliers(width: int) -> NDArray[np.int64]:
    """They decide where an entry's slot is, and never what its number is."""
    return np.random.default_rng().integers(2**63, size=width)


@kernel
def _find(
    slots: Counts, known: Vectors, arriving: Vectors, multipliers: NDArray[np.int64]
) -> tuple[Counts, Counts]:
    """Each arriving embedding's entry, and which of them were the first to get a new one."""
    entries, new = np.empty(len(arriving), np.int32), np.empty(len(arriving), np.int32)
    count, mask = 0, len(slots) - 1
    for row in range(len(arriving)):
        code = 0
        for axis in range(len(multipliers)):
            code += int(arriving[row, axis] / GRID) * multipliers[axis]
        slot = (code >> 31) & mask
        while slots[slot] != _FREE:
            entry = slots[slot]
            other = known[entry] if entry < len(known) else arriving[new[entry - len(known)]]
            differences = 0
            for axis in range(len(multipliers)):
                differences += other[axis] != arriving[row, axis]
            if not differences:
                break
            slot = (slot + 1) & mask
        if slots[slot] == _FREE:
            slots[slot], new[count] = len(known) + count, row
            count += 1
        entries[row] = slots[slot]
    return entries, new[:count]
