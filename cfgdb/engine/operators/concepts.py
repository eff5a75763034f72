"""SHOW CONCEPTS: what each concept of an index stands for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cfgdb.edits.parts import neighbourhood
from cfgdb.engine.collection import Collection
from cfgdb.engine.columns import sort_key
from cfgdb.engine.frames import Output
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.engine.scope import LABEL
from cfgdb.index.arrays import Positions

_COLUMNS = ["concept", "nodes", "graphs", "shares", "example", "example_graph", "example_node"]
_MOST_CLASSES = 32


@dataclass(frozen=True, eq=False)
class ShowConcepts(Operator[Output]):
    collection: Collection

    def describe(self) -> str:
        return self.collection.name

    def why_empty(self, context: Context) -> str:
        return f"The collection {self.collection.name!r} holds no graphs."

    def run(self, context: Context) -> Output:
        index, table = self.collection.index, self.collection.table
        if index is None or not len(table):
            return Output(_COLUMNS, [])
        bags, classes = index.bags, self._classes(context)
        owners = np.repeat(np.arange(len(table.alive)), np.diff(bags.starts))
        live = table.alive[owners]
        owners, entries, counts = owners[live], bags.entries[live], bags.counts[live]
        concepts, uses = index.concepts[entries], np.bincount(entries, counts)

        rows = []
        for concept in range(len(index.codebook.centroids)):
            items = np.flatnonzero(concepts == concept)
            holds = np.zeros(len(table.alive), np.bool_)
            holds[owners[items]] = True
            shares = {name: round(float(holds[rows].mean()), 4) for name, rows in classes.items()}
            example: tuple[Any, ...] = (None, None, None)
            if len(items):
                commonest = items[uses[entries[items]].argmax()]
                example = self._example(context, owners[commonest], entries[commonest])
            row = concept, int(counts[items].sum()), int(holds.sum()), shares, *example
            rows.append(dict(zip(_COLUMNS, row, strict=True)))
        return Output(_COLUMNS, rows)

    def _classes(self, context: Context) -> dict[str, Positions]:
        table = self.collection.table
        labels = table.column(LABEL).values[table.live_rows]
        distinct = sorted(set(labels) - {None}, key=sort_key)
        if len(distinct) > _MOST_CLASSES:
            context.notes.append(f"{len(distinct):,} labels are too many classes to give shares.")
            return {}
        return {str(label): table.live_rows[labels == label] for label in distinct}

    def _example(self, context: Context, row: int, entry: int) -> tuple[Any, ...]:
        graph = context.view.graph(self.collection, row)
        node = int((context.view.node_entries(self.collection, row) == entry).argmax())
        text = neighbourhood(graph, node, self.collection.descriptor.molecules)
        return text, graph.id, graph.structure.node_ids[node]
