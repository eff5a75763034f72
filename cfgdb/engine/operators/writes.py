"""Operators that change graphs. They run inside the statement's one write transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from secrets import token_hex

from cfgdb.cfql import unparse
from cfgdb.engine.collection import Collection
from cfgdb.engine.expressions import Compiled
from cfgdb.engine.frames import Frame, Output
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.engine.table import StoredField
from cfgdb.errors import Error
from cfgdb.graph import Graph, Value


@dataclass(frozen=True, eq=False)
class Insert(Operator[Output]):
    collection: str
    graphs: Sequence[Graph]
    replace: bool

    def describe(self) -> str:
        replacing = ", replacing those with the same id" * self.replace
        return f"{len(self.graphs):,} graphs into {self.collection}{replacing}"

    def run(self, context: Context) -> Output:
        writer = context.writer
        collection = writer.collection(self.collection)
        ids, seen = [graph.id for graph in self.graphs if graph.id], set()
        taken = set() if self.replace else writer.stored_ids(collection, ids)
        for graph_id in ids:
            if graph_id in seen:
                raise Error("invalid_graph", f"The id {graph_id!r} is given twice.")
            if graph_id in taken:
                message = f"{self.collection!r} already holds {graph_id!r}. UPSERT replaces it."
                raise Error("already_exists", message)
            seen.add(graph_id)

        graphs = [replace(graph, id=graph.id or token_hex(10)) for graph in self.graphs]
        if generated := [graph.id for graph in graphs if graph.id not in seen]:
            context.stats["generated_ids"] = generated
        replaced = writer.put(self.collection, graphs)
        if self.replace:
            return Output.single(inserted=len(graphs) - replaced, replaced=replaced)
        return Output.single(inserted=len(graphs))


@dataclass(frozen=True, eq=False)
class Update(Operator[Output]):
    source: Operator[Frame]
    assignments: Mapping[StoredField, Compiled]

    def describe(self) -> str:
        assignments = self.assignments.items()
        return ", ".join(f"{field.name} = {unparse(value.source)}" for field, value in assignments)

    def run(self, context: Context) -> Output:
        frame = context.pull(self.source)
        heads = {row: frame.collection.table.head(row) for row in frame.rows.tolist()}
        for field, compiled in self.assignments.items():
            values = compiled.evaluate(frame).to_list(len(frame))
            for row, value in zip(heads, values, strict=True):
                heads[row] = field.set(heads[row], value)
        context.writer.update(frame.collection.name, heads, list(self.assignments))
        return Output.single(updated=len(frame))


@dataclass(frozen=True, eq=False)
class UpdateFrom(Operator[Output]):
    collection: Collection
    values: Mapping[str, Mapping[StoredField, Value]]
    """By graph id."""

    def describe(self) -> str:
        return f"{len(self.values):,} graphs of {self.collection.name}, by id"

    def run(self, context: Context) -> Output:
        stored = context.writer.stored_ids(self.collection, self.values)
        found = {name: values for name, values in self.values.items() if name in stored}
        context.writer.assign(self.collection.name, found)
        if missing := [graph_id for graph_id in self.values if graph_id not in stored]:
            context.notes.append(
                f"No graph has the id {missing[0]!r}, the first of {len(missing):,} such."
            )
        return Output.single(updated=len(found), missing=len(missing))


@dataclass(frozen=True, eq=False)
class Delete(Operator[Output]):
    source: Operator[Frame]

    def describe(self) -> str:
        return "with their index rows"

    def run(self, context: Context) -> Output:
        frame = context.pull(self.source)
        context.writer.delete(frame.collection.name, frame.rows.tolist())
        return Output.single(deleted=len(frame))
