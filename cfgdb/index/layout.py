"""A second copy of an index's arrays, in the order in which the bounds read them fastest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from cfgdb.growing import Growing
from cfgdb.index.arrays import Bags, Vectors
from cfgdb.index.lanes import WIDTH
from cfgdb.index.slices import Slices, arrange_slices
from cfgdb.index.sweep import Dictionary, arrange_dictionary


@dataclass(frozen=True)
class _Arranged:
    """What is appended is arranged only within itself, and padded. So in time all is redone."""

    parts: tuple[Growing, ...]
    room: int
    """How many more tiles or slices may be appended until then."""

    @classmethod
    def of(cls, arrays: Sequence[Any]) -> Self:
        return cls(tuple(map(Growing.of, arrays)), len(arrays[-1]) // 4)

    def extended(self, arrays: Sequence[Any]) -> Self:
        parts = tuple(old.extended(new) for old, new in zip(self.parts, arrays, strict=True))
        return type(self)(parts, self.room - len(arrays[-1]))


@dataclass(frozen=True)
class Layout:
    _dictionary: _Arranged
    _slices: _Arranged

    @classmethod
    def of(cls, vectors: Vectors, bags: Bags) -> Self:
        return cls(_Arranged.of(arrange_dictionary(vectors)), _Arranged.of(arrange_slices(bags)))

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary(*(part.array for part in self._dictionary.parts))

    @cached_property
    def slices(self) -> Slices:
        return Slices(*(part.array for part in self._slices.parts))

    def with_entries(self, vectors: Vectors, first: int) -> Self:
        """For a dictionary whose entries from `first` on are new."""
        if self._dictionary.room * WIDTH <= len(vectors) - first:
            return replace(self, _dictionary=_Arranged.of(arrange_dictionary(vectors)))
        added = arrange_dictionary(vectors, first)
        return replace(self, _dictionary=self._dictionary.extended(added))

    def with_graphs(self, bags: Bags) -> Self:
        """For bags that have more graphs at their end."""
        if self._slices.room * WIDTH <= len(bags.node_counts) - len(self.slices.slots):
            return replace(self, _slices=_Arranged.of(arrange_slices(bags)))
        return replace(self, _slices=self._slices.extended(arrange_slices(bags, self.slices)))
