"""`Scatter` runs the operators below it on every shard and merges what they find. `Gather` fetches
the graphs that are left, and so hands the operators above it an ordinary frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from cfgdb.cfql import syntax
from cfgdb.engine.columns import Column
from cfgdb.engine.frames import Frame, Query, StoredQueries
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.index.arrays import Positions
from cfgdb.server.shards.excerpts import Parts
from cfgdb.server.shards.trees import Figures, signature, upwards
from cfgdb.server.shards.views import ShardedView, Shards
from cfgdb.settings import Settings


@dataclass(frozen=True)
class Found:
    """A frame whose graphs are still on their shards."""

    ids: Sequence[str]
    queries: Sequence[Query] = ()
    owners: Positions = field(default_factory=lambda: np.zeros(1, np.int64))
    partners: Sequence[str] = ()
    """In place of queries, the first graph of each pair."""
    distances: Sequence[float] | None = None
    aggregates: Mapping[syntax.Aggregate, Column] = field(default_factory=dict)
    is_total: bool = False
    """Whether it is the one group of a SELECT without GROUP BY, which needs no graph."""

    def __len__(self) -> int:
        return 1 if self.is_total else len(self.ids)


@dataclass(frozen=True, eq=False)
class Gather(Operator[Frame]):
    source: "Scatter"
    parts: Parts
    cited: Sequence[int] = ()
    """The row keys of the graphs that an explainer retrieves from."""
    in_stored_order: bool = False

    def describe(self) -> str:
        listed = "".join(f", {part.name}".lower() for part in self.parts)
        return f"the stored fields{listed} of these graphs alone"

    def run(self, context: Context) -> Frame:
        found, name = context.pull(self.source), self.source.name
        stored = [str(query.head.id) for query in found.queries if query.row is not None]
        view = self.source.view.excerpt(
            name, self.parts, [*found.ids, *found.partners, *stored], self.cited
        )
        own = iter(view.rows(stored).tolist())
        queries = [q if q.row is None else replace(q, row=next(own)) for q in found.queries]
        rows = np.zeros(1, np.int64) if found.is_total else view.rows(found.ids)
        if self.in_stored_order:
            rows.sort()
        frame = Frame(view, context.control, view.part, rows, queries, found.owners)
        if found.partners:
            partners = StoredQueries(view.part.table)
            frame = replace(frame, queries=partners, owners=view.rows(found.partners))
        distances = None if found.distances is None else np.array(found.distances)
        return replace(frame, distances=distances, aggregates=found.aggregates)


@dataclass(frozen=True, eq=False)
class Scatter(Operator[Found]):
    """Shards plan `statement` for themselves. `source` is here to be shown, and to say why."""

    source: Operator[Frame]
    view: ShardedView
    name: str
    statement: bytes
    settings: Settings

    merging: ClassVar[str]

    @property
    def title(self) -> str:
        return "Scatter"

    @property
    def inputs(self) -> list[Operator[Any]]:
        return [self.source]

    def describe(self) -> str:
        return f"on {self.shards.count} shards, {self.merging}"

    @property
    def shards(self) -> Shards:
        return self.view.shards

    def ask_all(self, task: str, **arguments: Any) -> list[Any]:
        return self.shards.ask_all(task, self.name, statement=self.statement, **arguments)


def account(context: Context, root: Operator[Any], replies: Iterable[Any]) -> None:
    """Take the shards' sums as the rows and times of the operators up to `root`."""
    tallies: list[Figures] = [reply["figures"] for reply in replies]
    for operator in upwards(root):
        rows, seconds = summed(operator, tallies)
        context.record(operator, range(rows))
        context.tally.seconds[operator] = seconds


def summed(operator: Operator[Any], tallies: Sequence[Figures]) -> tuple[int, float]:
    name = signature(operator)
    own = [tally[name] for tally in tallies if name in tally]
    return sum(rows for rows, _ in own), sum(seconds for _, seconds in own)
