"""One version of an index: a dictionary of distinct embeddings, and each graph as a bag of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from cfgdb.graph import Structure
from cfgdb.growing import Columns, Growing
from cfgdb.index.arrays import Bags, Counts, Positions, Probe, Reals, Vectors, kernel
from cfgdb.index.codebook import Codebook
from cfgdb.index.layout import Layout
from cfgdb.index.lookup import Lookup, distinct
from cfgdb.index.tiles import tiled


@dataclass(frozen=True)
class Index:
    """Immutable for readers. Extending it shares memory with it, and is for one writer only."""

    codebook: Codebook
    _vectors: Growing
    _concepts: Growing
    _bags: Columns[Bags]
    layout: Layout
    _lookup: Lookup = field(default_factory=Lookup)

    @classmethod
    def empty(cls, codebook: Codebook) -> Self:
        vectors, concepts = codebook.centroids[:0], np.empty(0, np.int32)
        bags = _bag(np.zeros(1, np.int64), concepts, vectors, concepts)
        arrays = Growing.of(vectors), Growing.of(concepts), Columns.of(bags)
        return cls(codebook, *arrays, Layout.of(vectors, bags))

    @property
    def vectors(self) -> Vectors:
        """The dictionary. An entry is a row number in it."""
        return self._vectors.array

    @property
    def concepts(self) -> Counts:
        """The concept of each entry."""
        return self._concepts.array

    @property
    def bags(self) -> Bags:
        return self._bags.arrays

    def with_entries(self, vectors: Vectors, concepts: Counts) -> Self:
        if not len(vectors):
            return self
        extended = self._vectors.extended(vectors)
        return replace(
            self,
            _vectors=extended,
            _concepts=self._concepts.extended(concepts),
            layout=self.layout.with_entries(extended.array, len(self.vectors)),
        )

    def encoded(self, structures: Sequence[Structure]) -> tuple[Self, list[Counts]]:
        """The index with any new embeddings entered, and each graph's entry for each node."""
        index, entries = self, [np.empty(0, np.int32)]
        for embeddings, rows in self.codebook.encode(structures):
            found, new = self._lookup.enter(index.vectors, embeddings)
            index = index.with_entries(new, self.codebook.concepts_of(new))
            entries.append(found[rows])
        nodes = np.concatenate(entries)
        starts = accumulate((structure.node_count for structure in structures), initial=0)
        return index, [nodes[start:stop] for start, stop in pairwise(starts)]

    def with_graphs(self, graphs: Sequence[Counts]) -> Self:
        """The index with more graphs, each given as one entry per node."""
        if not graphs:
            return self
        starts = np.cumsum([0, *map(len, graphs)])
        added = _bag(starts, np.concatenate(graphs), self.vectors, self.concepts)
        bags = self._bags.extended(added._replace(starts=added.starts[1:] + self.bags.starts[-1]))
        return replace(self, _bags=bags, layout=self.layout.with_graphs(bags.arrays))

    def signature(self, row: int) -> bytes:
        """Equal for two graphs exactly when they have the same embeddings, equally often."""
        items = slice(self.bags.starts[row], self.bags.starts[row + 1])
        return self.bags.entries[items].tobytes() + self.bags.counts[items].tobytes()

    def stored_probe(self, row: int) -> Probe:
        return _probe(self.bags, row, self.vectors, self.concepts)

    def embed(self, structures: Sequence[Structure]) -> Iterator[Vectors]:
        """The embeddings of each graph, which stay out of the dictionary."""
        sizes = (structure.node_count for structure in structures)
        for vectors, rows in self.codebook.encode(structures):
            while len(rows):
                size = next(sizes)
                yield vectors[rows[:size]]
                rows = rows[size:]

    def probe(self, embeddings: Vectors) -> Probe:
        entries, vectors = distinct(embeddings)
        concepts = self.codebook.concepts_of(vectors)
        bags = _bag(np.array([0, len(entries)]), entries, vectors, concepts)
        return _probe(bags, 0, vectors, concepts)


def _probe(bags: Bags, row: int, vectors: Vectors, concepts: Counts) -> Probe:
    items = slice(bags.starts[row], bags.starts[row + 1])
    entries = bags.entries[items]
    return Probe(
        vectors[entries],
        concepts[entries],
        bags.counts[items],
        bags.factors[items],
        bags.shares[items],
        bags.spreads[items],
        int(bags.node_counts[row]),
        int(bags.factor_counts[row]),
        tiled(vectors, entries),
    )


def _bag(starts: Positions, nodes: Counts, vectors: Vectors, concepts: Counts) -> Bags:
    """Bags for the graphs whose nodes have the entries `nodes[starts[g]:starts[g + 1]]`."""
    return Bags(*_group(starts, nodes, vectors, concepts))


@kernel
def _group(
    starts: Positions, nodes: Counts, vectors: Vectors, concepts: Counts
) -> tuple[Positions, Counts, Counts, Counts, Reals, Reals, Counts, Counts]:
    item_starts = np.zeros(len(starts), np.int64)
    entries, counts, factors = np.zeros_like(nodes), np.zeros_like(nodes), np.zeros_like(nodes)
    shares, spreads = np.zeros(len(nodes)), np.zeros(len(nodes))
    factor_counts = np.zeros(len(starts) - 1, np.int32)
    item = -1
    for graph in range(len(starts) - 1):
        own = nodes[starts[graph] : starts[graph + 1]]
        own = own[np.argsort((concepts[own].astype(np.int64) << 32) + own)]
        first = item + 1
        for node, entry in enumerate(own):
            if node == 0 or entry != own[node - 1]:
                item += 1
                entries[item], factors[item] = entry, factor_counts[graph]
            counts[item] += 1
            if node + 1 == len(own) or concepts[own[node + 1]] != concepts[entry]:
                factor = slice(first, item + 1)
                spreads[factor] = _weigh(entries[factor], counts[factor], vectors, shares[factor])
                factor_counts[graph] += 1
                first = item + 1
        item_starts[graph + 1] = item + 1
    items = slice(0, item + 1)
    return (
        item_starts,
        entries[items],
        counts[items],
        factors[items],
        shares[items],
        spreads[items],
        (starts[1:] - starts[:-1]).astype(np.int32),
        factor_counts,
    )


@kernel
def _weigh(entries: Counts, counts: Counts, vectors: Vectors, shares: Reals) -> float:
    """Fill in the shares of one factor's items, and return its spread: E|x|² − |Ex|²."""
    size = counts.sum()
    for item in range(len(entries)):
        shares[item] = counts[item] / size
    if len(entries) == 1:
        return 0.0
    mean, squares = np.zeros(vectors.shape[1]), 0.0
    for item, entry in enumerate(entries):
        share = shares[item]
        for axis in range(len(mean)):
            mean[axis] += share * vectors[entry, axis]
            squares += share * vectors[entry, axis] * vectors[entry, axis]
    for coordinate in mean:
        squares -= coordinate * coordinate
    return squares
