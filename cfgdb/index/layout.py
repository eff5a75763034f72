"""A second copy of an index's arrays, in the order in which the bounds read them fastest."""

from dataclasses import dataclass, replace
from typing import Self

from cfgdb.growing import Columns
from cfgdb.index.arrays import Bags, Vectors
from cfgdb.index.lanes import WIDTH
from cfgdb.index.slices import Slices, arrange_slices
from cfgdb.index.sweep import Dictionary, arrange_dictionary

_GROWTH = 1.25
"""What is appended is ordered only within itself, and padded. After this much, all is redone."""


@dataclass(frozen=True)
class Layout:
    dictionary: Columns[Dictionary]
    slices: Columns[Slices]
    _ordered_entries: int = 0
    _ordered_rows: int = 0

    @classmethod
    def of(cls, vectors: Vectors, bags: Bags) -> Self:
        return cls(Columns.of(arrange_dictionary(vectors)), Columns.of(arrange_slices(bags)))

    def with_entries(self, vectors: Vectors, first: int) -> Self:
        """For a dictionary whose entries from `first` on are new."""
        lanes = self.dictionary.arrays.entries.size + len(vectors) - first
        if lanes > _GROWTH * self._ordered_entries:
            dictionary = Columns.of(arrange_dictionary(vectors))
            return replace(self, dictionary=dictionary, _ordered_entries=len(vectors))
        added = arrange_dictionary(vectors, first)
        return replace(self, dictionary=self.dictionary.extended(added))

    def with_graphs(self, bags: Bags) -> Self:
        """For bags that have more graphs at their end."""
        earlier, rows = self.slices.arrays, len(bags.node_counts)
        if len(earlier.stops) * WIDTH + rows - len(earlier.slots) > _GROWTH * self._ordered_rows:
            return replace(self, slices=Columns.of(arrange_slices(bags)), _ordered_rows=rows)
        return replace(self, slices=self.slices.extended(arrange_slices(bags, earlier)))
