"""Operators that have no graphs to gather: changes by WHERE, and figures about an index."""

from dataclasses import dataclass, replace

import numpy as np

from cfgdb.engine.frames import Frame, Output
from cfgdb.engine.operators.base import Context, Operator
from cfgdb.engine.operators.concepts import Census, Concept, ShowConcepts
from cfgdb.engine.operators.explain import Queries
from cfgdb.engine.operators.schema import CreateIndex
from cfgdb.engine.operators.writes import Delete, Update
from cfgdb.errors import Error
from cfgdb.server.shards.excerpts import Excerpt
from cfgdb.server.shards.ledger import Ledger
from cfgdb.server.shards.operators.base import account
from cfgdb.server.shards.views import Shards
from cfgdb.server.shards.writer import ShardedWriter


@dataclass(frozen=True, eq=False)
class ScatterChange(Operator[Output]):
    """Asks what an UPDATE or DELETE would do. The shards that it touches run it on commit."""

    source: Update | Delete
    name: str
    statement: bytes

    @property
    def title(self) -> str:
        return "Scatter"

    def describe(self) -> str:
        return "counted on every shard, and then committed on all or none"

    def run(self, context: Context) -> Output:
        writer, change = context.writer, self.source
        assert isinstance(writer, ShardedWriter)
        replies = writer.shards.ask_all("matches", self.name, statement=self.statement)
        account(context, change.source, replies)
        context.tally.rows[change], rows = 1, context.tally.rows[change.source]
        for shard, reply in enumerate(replies):
            if reply["rows"]:
                writer.tell(shard, "run", name=self.name, statement=self.statement)
        if isinstance(change, Delete):
            writer.resize(self.name, -rows)
            return Output.single(deleted=rows)
        fields = list(change.assignments)
        firsts = sorted(first for reply in replies for first in reply["firsts"])
        writer.catalogue(self.name, ((fields[at], value) for _, at, value in firsts))
        return Output.single(updated=rows)


@dataclass(frozen=True, eq=False)
class CountEntries(Operator[Output]):
    """Completes the row that describes an index."""

    source: Operator[Output]
    name: str
    ledger: Ledger

    def describe(self) -> str:
        return "of all the shards' dictionaries"

    def run(self, context: Context) -> Output:
        output = context.pull(self.source)
        (row,), shards = output.rows, self.ledger.latest.under(context.control).shards
        if row["index_version"] is not None:
            try:
                hashes = np.concatenate(shards.ask_all("entries", self.name))
                row["distinct_embeddings"] = len(np.unique(hashes))
            except Error:
                if not isinstance(self.source, CreateIndex):
                    raise
                row["distinct_embeddings"] = None  # The index is committed all the same.
        return output


@dataclass(frozen=True, eq=False)
class ScatterConcepts(ShowConcepts):
    shards: Shards

    def censuses(self, context: Context) -> list[Census]:
        return [
            Census(classes, list(map(Concept._make, concepts)))
            for ((classes, concepts),) in self.shards.ask_all("concepts", self.collection.name)
        ]


@dataclass(frozen=True, eq=False)
class GatherQueries(Queries):
    """The stored queries were fetched for the planner."""

    excerpt: Excerpt

    def run(self, context: Context) -> Frame:
        return replace(super().run(context), view=self.excerpt)
