"""SHOW CONCEPTS: what each concept of an index stands for."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cfgdb.edits.parts import neighbourhood
from cfgdb.engine.collection import Collection
from cfgdb.engine.columns import sort_key
from cfgdb.engine.frames import Output
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.engine.scope import LABEL
from cfgdb.graph import Value

_COLUMNS = ["concept", "nodes", "graphs", "shares", "example", "example_graph", "example_node"]
_MOST_CLASSES = 32


class Concept(NamedTuple):
    nodes: int
    graphs: int
    holders: list[tuple[Value, int]]
    """How many graphs of each label have it."""
    uses: int = 0
    """How many nodes have the example's neighbourhood."""
    example: tuple[Any, ...] = (None, None, None)


class Census(NamedTuple):
    classes: list[tuple[Value, int]]
    concepts: list[Concept]


@dataclass(frozen=True, eq=False)
class ShowConcepts(Operator[Output]):
    collection: Collection

    def describe(self) -> str:
        return self.collection.name

    def why_empty(self, context: Context) -> str:
        return f"The collection {self.collection.name!r} holds no graphs."

    def run(self, context: Context) -> Output:
        if self.collection.index is None or not len(self.collection.table):
            return Output(_COLUMNS, [])
        censuses = self.censuses(context)
        sizes = Counter[Value]()
        for census in censuses:
            sizes.update(dict(census.classes))
        if len(sizes) > _MOST_CLASSES:
            context.notes.append(f"{len(sizes):,} labels are too many classes to give shares.")
            sizes.clear()

        rows = []
        for concept, parts in enumerate(zip(*(each.concepts for each in censuses), strict=True)):
            holders = Counter[Value]()
            for part in parts:
                holders.update(dict(part.holders))
            labels = sorted(sizes, key=sort_key)
            shares = {str(label): round(holders[label] / sizes[label], 4) for label in labels}
            nodes, graphs = sum(part.nodes for part in parts), sum(part.graphs for part in parts)
            row = concept, nodes, graphs, shares, *max(parts, key=lambda part: part.uses).example
            rows.append(dict(zip(_COLUMNS, row, strict=True)))
        return Output(_COLUMNS, rows)

    def censuses(self, context: Context) -> list[Census]:
        """One for each part of the collection."""
        index, table = self.collection.fitted_index, self.collection.table
        bags, labels = index.bags, table.column(LABEL).values[table.live_rows]
        sizes = Counter(label for label in labels if label is not None)
        few = sizes if len(sizes) <= _MOST_CLASSES else ()
        classes = {label: table.live_rows[labels == label] for label in few}
        owners = np.repeat(np.arange(len(table.alive)), np.diff(bags.starts))
        live = table.alive[owners]
        owners, entries, counts = owners[live], bags.entries[live], bags.counts[live]
        concepts, uses = index.concepts[entries], np.bincount(entries, counts)

        tallied = []
        for concept in range(len(index.codebook.centroids)):
            items = np.flatnonzero(concepts == concept)
            holds = np.zeros(len(table.alive), np.bool_)
            holds[owners[items]] = True
            holders = [(label, int(holds[rows].sum())) for label, rows in classes.items()]
            counted = Concept(int(counts[items].sum()), int(holds.sum()), holders)
            if len(items):
                commonest = items[uses[entries[items]].argmax()]
                example = self._example(context, owners[commonest], entries[commonest])
                counted = counted._replace(uses=int(uses[entries[commonest]]), example=example)
            tallied.append(counted)
        return [Census(list(sizes.items()), tallied)]

    def _example(self, context: Context, row: int, entry: int) -> tuple[Any, ...]:
        graph = context.view.graph(self.collection, row)
        node = int((context.view.node_entries(self.collection, row) == entry).argmax())
        text = neighbourhood(graph, node, self.collection.descriptor.molecules)
        return text, graph.id, graph.structure.node_ids[node]
