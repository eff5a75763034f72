"""Scanning, filtering, grouping, ordering and projecting rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cfgdb.cfql import syntax, unparse
from cfgdb.engine.aggregates import AGGREGATES
from cfgdb.engine.collection import Collection
from cfgdb.engine.columns import Column, sort_key
from cfgdb.engine.expressions import Compiled
from cfgdb.engine.frames import Frame, Output
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.graph import Value


@dataclass(frozen=True, eq=False)
class Scan(Operator[Frame]):
    collection: Collection

    def describe(self) -> str:
        return f"{self.collection.name}, {len(self.collection.table):,} graphs"

    def run(self, context: Context) -> Frame:
        rows = self.collection.table.live_rows
        if context.target is None:
            return Frame(context.view, context.control, self.collection, rows)
        query = context.target.query
        frame = Frame(context.view, context.control, self.collection, rows, [query])
        return frame.without(query.row)

    def why_empty(self, context: Context) -> str:
        holds = "only the query itself" if len(self.collection.table) else "no graphs"
        return f"The collection {self.collection.name!r} holds {holds}."


@dataclass(frozen=True, eq=False)
class Filter(Operator[Frame]):
    source: Operator[Frame]
    terms: Sequence[Compiled]
    """All must be true. Each is tried only on the rows that passed those before it."""

    def describe(self) -> str:
        terms = tuple(term.source for term in self.terms)
        return unparse(terms[0] if len(terms) == 1 else syntax.And(terms))

    def run(self, context: Context) -> Frame:
        frame = context.pull(self.source)
        for term in self.terms:
            context.control.check()
            frame = frame.where(term.evaluate(frame).true)
        return frame

    def why_empty(self, context: Context) -> str:
        return f"No graph passes WHERE, of {len(context.pull(self.source)):,} tried."


@dataclass(frozen=True, eq=False)
class Group(Operator[Frame]):
    source: Operator[Frame]
    keys: Sequence[Compiled]
    aggregates: Mapping[syntax.Aggregate, Compiled]
    """Each with its argument."""

    def describe(self) -> str:
        keys = ", ".join(unparse(key.source) for key in self.keys) or "nothing"
        return f"{', '.join(map(unparse, self.aggregates))} by {keys}".strip()

    def run(self, context: Context) -> Frame:
        frame = context.pull(self.source)
        members, aggregates = list(self.groups(frame).values()), {}
        for aggregate, argument in self.aggregates.items():
            values = argument.evaluate(frame).to_list(len(frame))
            known = ([values[at] for at in group if values[at] is not None] for group in members)
            aggregates[aggregate] = Column.of(list(map(AGGREGATES[aggregate.function], known)))
        # Without keys there is one group even of no rows, and nothing may read its row.
        rows = frame.rows[[group[0] for group in members]] if self.keys else np.zeros(1, np.int64)
        return replace(frame, rows=rows, aggregates=aggregates)

    def groups(self, frame: Frame) -> dict[tuple[Value, ...], list[int]]:
        """Each group's keys and positions, in the order of their first rows."""
        if not self.keys:
            return {(): list(range(len(frame)))}
        groups: dict[tuple[Value, ...], list[int]] = {}
        keys = [key.evaluate(frame).to_list(len(frame)) for key in self.keys]
        for position, key in enumerate(zip(*keys, strict=True)):
            groups.setdefault(key, []).append(position)
        return groups


@dataclass(frozen=True, eq=False)
class Sort(Operator[Frame]):
    """Stable, with missing values last in either direction."""

    source: Operator[Frame]
    keys: Sequence[tuple[Compiled, bool]]

    def describe(self) -> str:
        return ", ".join(unparse(key.source) + " DESC" * down for key, down in self.keys)

    def run(self, context: Context) -> Frame:
        frame = context.pull(self.source)
        order = self.ordered(list(range(len(frame))), self.values(frame))
        return frame.take(np.array(order, np.int64))

    def values(self, frame: Frame) -> list[list[Value]]:
        return [key.evaluate(frame).to_list(len(frame)) for key, _ in self.keys]

    def ordered(self, order: list[int], columns: Sequence[Sequence[Value]]) -> list[int]:
        """Positions in the keys' values, sorted. Ties keep their order."""
        for (_, descending), values in zip(reversed(self.keys), reversed(columns), strict=True):
            keyed = {at: sort_key(values[at]) for at in order if values[at] is not None}
            missing = [at for at in order if at not in keyed]
            order = sorted(keyed, key=keyed.__getitem__, reverse=descending) + missing
        return order


@dataclass(frozen=True, eq=False)
class Limit(Operator[Frame]):
    source: Operator[Frame]
    count: int | None
    offset: int

    def describe(self) -> str:
        count = "all" if self.count is None else self.count
        return f"{count}, after {self.offset}" if self.offset else str(count)

    def run(self, context: Context) -> Frame:
        frame = context.pull(self.source)
        return frame.take(np.arange(len(frame))[self.offset :][: self.count])

    def why_empty(self, context: Context) -> str:
        return "LIMIT is 0." if self.count == 0 else "OFFSET is past the last row."


@dataclass(frozen=True, eq=False)
class Project(Operator[Output]):
    source: Operator[Frame]
    outputs: Mapping[str, Callable[[Frame], list[Any]]]
    pictures: Sequence[str] = ()
    """The outputs that cfgdb drew. Only these may be shown as pictures, and never users' text."""

    def describe(self) -> str:
        return ", ".join(self.outputs)

    def run(self, context: Context) -> Output:
        frame = context.pull(self.source)
        if self.pictures:
            context.stats["pictures"] = list(self.pictures)
        names, columns = list(self.outputs), [compute(frame) for compute in self.outputs.values()]
        rows = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        return Output(names, rows)
