"""Scanning, filtering, grouping, ordering and projecting rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cfgdb.cfql import syntax, unparse
from cfgdb.engine.collection import Collection
from cfgdb.engine.columns import Column, sort_key, storable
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


def _total(values: list[Value]) -> Value:
    numbers = [value for value in values if isinstance(value, int | float)]
    total = sum(numbers)
    return storable(total) if numbers and math.isfinite(total) else None


def _mean(values: list[Value]) -> Value:
    numbers = [value for value in values if isinstance(value, int | float)]
    mean = sum(numbers) / max(len(numbers), 1)
    return mean if numbers and math.isfinite(mean) else None


_AGGREGATES: dict[str, Callable[[list[Value]], Value]] = {
    "count": len,
    "sum": _total,
    "avg": _mean,
    "min": lambda values: min(values, key=sort_key, default=None),
    "max": lambda values: max(values, key=sort_key, default=None),
}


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
        groups: dict[tuple[Value, ...], list[int]] = {}
        keys = [key.evaluate(frame).to_list(len(frame)) for key in self.keys]
        for position, key in enumerate(zip(*keys, strict=True)):
            groups.setdefault(key, []).append(position)
        members = list(groups.values()) if self.keys else [list(range(len(frame)))]

        aggregates = {}
        for aggregate, argument in self.aggregates.items():
            values = argument.evaluate(frame).to_list(len(frame))
            known = ([values[at] for at in group if values[at] is not None] for group in members)
            aggregates[aggregate] = Column.of(list(map(_AGGREGATES[aggregate.function], known)))
        # Without keys there is one group even of no rows, and nothing may read its row.
        rows = frame.rows[[group[0] for group in members]] if self.keys else np.zeros(1, np.int64)
        return replace(frame, rows=rows, aggregates=aggregates)


@dataclass(frozen=True, eq=False)
class Sort(Operator[Frame]):
    """Stable, with missing values last in either direction."""

    source: Operator[Frame]
    keys: Sequence[tuple[Compiled, bool]]

    def describe(self) -> str:
        return ", ".join(unparse(key.source) + " DESC" * down for key, down in self.keys)

    def run(self, context: Context) -> Frame:
        frame = context.pull(self.source)
        order = list(range(len(frame)))
        for key, descending in reversed(self.keys):
            values = key.evaluate(frame).to_list(len(frame))
            keyed = {at: sort_key(values[at]) for at in order if values[at] is not None}
            missing = [at for at in order if at not in keyed]
            order = sorted(keyed, key=keyed.__getitem__, reverse=descending) + missing
        return frame.take(np.array(order, np.int64))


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
