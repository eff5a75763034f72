"""What the coordinator can ask of one commit of a shard. The ordinary operators do the work."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from cfgdb.cfql import syntax
from cfgdb.engine.collection import CODEBOOK, Collection, View
from cfgdb.engine.columns import Column, compare, kind_of
from cfgdb.engine.frames import Frame, Query
from cfgdb.engine.indexer import Rows, encode
from cfgdb.engine.operators.base import Context, Operator, Target
from cfgdb.engine.operators.concepts import Census, ShowConcepts
from cfgdb.engine.operators.pairs import ClosestPairs
from cfgdb.engine.operators.relational import Group, Limit, Project, Scan, Sort
from cfgdb.engine.operators.writes import Update
from cfgdb.engine.planning.clauses import filtered
from cfgdb.engine.planning.pairs import closest_pairs
from cfgdb.engine.planning.search import search_operators
from cfgdb.engine.planning.select import plan_select
from cfgdb.engine.planning.updates import plan_update
from cfgdb.engine.scope import Scope
from cfgdb.engine.table import StoredField
from cfgdb.graph import Value
from cfgdb.index.arrays import Positions, Reals
from cfgdb.index.codebook import Codebook, as_keys
from cfgdb.index.options import IndexOptions
from cfgdb.index.snapshot import Index
from cfgdb.server.shards.changes import Staged
from cfgdb.server.shards.excerpts import Excerpt, Parcel, Parts, parcel
from cfgdb.server.shards.grouping import partial_groups
from cfgdb.server.shards.guests import GuestPairs
from cfgdb.server.shards.placement import shard_of
from cfgdb.server.shards.sampling import within_budget
from cfgdb.server.shards.trees import Figures, figures, find
from cfgdb.server.shards.trusting import TrustingScope
from cfgdb.server.shards.wire import unpack_statement
from cfgdb.settings import Settings
from cfgdb.storage.backup_file import Record
from cfgdb.storage.records import Head
from cfgdb.storage.snapshot import Snapshot

Reply = dict[str, Any]

_REMEMBERED = 8


class Memo:
    """The rows that passed WHERE in the latest statements that come back for many rounds."""

    def __init__(self) -> None:
        self._rows: dict[tuple[int, str, bytes], Positions] = {}

    def rows(self, key: tuple[int, str, bytes], compute: Callable[[], Positions]) -> Positions:
        rows = self._rows.get(key)
        if rows is None:
            rows = compute()
            self._rows = dict([*self._rows.items(), (key, rows)][-_REMEMBERED:])
        return rows


class Reads:
    """A public method for each task. Arguments and answers are plain data."""

    def __init__(
        self, context: Context, name: str, settings: Settings, staged: Staged, memo: Memo
    ) -> None:
        self._context, self._view, self._name = context, context.view, name
        self._settings, self._staged, self._memo = settings, staged, memo

    # Lookups

    def ready(self) -> None:
        """That it answers is the answer."""

    def stored_ids(self, ids: list[str]) -> list[str]:
        if self._name not in self._view.collections:  # The same write creates it.
            return []
        return list(self._view.stored_ids(self._collection, ids))

    def has_id_from(self, beginning: str) -> bool:
        return self._view.has_id_from(self._collection, beginning)

    def first_value(self, field: list[Any]) -> list[tuple[int, Value]]:
        table, stored = self._collection.table, StoredField(*field)
        rows = np.flatnonzero(table.column(stored).known & table.alive)[:1].tolist()
        return [(table.key(row), stored.of(table.head(row))) for row in rows]

    def fetch(self, ids: list[str], keys: list[int], parts: int) -> Parcel:
        """Those of the graphs that are here."""
        collection = self._collection
        rows = {self._view.row_of(collection, graph_id) for graph_id in ids}
        rows.update(collection.table.find(keys).tolist())
        found = [row for row in rows if row is not None and row >= 0]
        return parcel(self._view, collection, found, Parts(parts))

    def page(self, table: str, after: bytes) -> list[Record]:
        assert isinstance(self._view.transaction, Snapshot)
        return self._view.transaction.page(table, after)

    def inventory(self, number: int, count: int) -> Reply:
        """What must agree with the coordinator, for each collection."""
        return {
            name: {
                "graphs": len(held.table),
                "index": index_stamp(self._view, held),
                "strays": [
                    graph_id
                    for graph_id in self._ids(held, held.table.live_rows)
                    if shard_of(graph_id, count) != number
                ],
            }
            for name, held in self._view.collections.items()
        }

    # Searches

    def search(self, statement: bytes, queries: list[Any], thresholds: Reals, start: int) -> Reply:
        """Each query's hits. Shards start at different queries, to find thresholds for the rest."""
        order = [*range(start, len(queries)), *range(start)]
        asked = [
            replace(self._query(*queries[at]), threshold=thresholds[at : at + 1]) for at in order
        ]
        search, scope = self._scope(statement, asked)
        each, candidates = search_operators(search, scope, self._settings)
        # Another shard's threshold may leave a query without hits, WITHIN or not.
        frame = self._context.pull(replace(each, within=math.inf))
        self._settings.enforce("max_result_rows", len(frame), "rows or more in the answer")
        tally = self._context.tally
        return {
            "queries": [order[owner] for owner in frame.owners.tolist()],
            "distances": np.asarray(frame.distances).tolist(),
            "ids": self._ids(frame.collection, frame.rows),
            "work": {"candidates": tally.rows[candidates], "solved": tally.counts["solved"]},
            "figures": figures(tally),
        }

    def candidates(self, statement: bytes, queries: list[Any]) -> list[Figures]:
        """For each query, how many graphs passed each filter."""
        asked = [self._query(*query) for query in queries]
        settings = self._settings.model_copy(update={"device": "cpu"})
        _, candidates = search_operators(*self._scope(statement, asked), settings)
        counted = []
        for query in asked:
            inner = self._context.for_target(Target(query, None, np.zeros(1)))
            inner.pull(candidates)
            counted.append(figures(inner.tally))
        return counted

    def _query(self, head: list[Any], vectors: Any) -> Query:
        graph_id = head[0]
        row = None if graph_id is None else self._view.row_of(self._collection, graph_id)
        embeddings = None if vectors is None else vectors.astype(np.float32)
        return Query("", Head(*head), row, embeddings=embeddings)

    # Pairs

    def outcomes(self, statement: bytes) -> Reply:
        """The commonest outcomes of the graphs that may be paired, and how many have any."""
        pairs = self._pairs(statement)
        frame = self._context.pull(pairs.source)
        known = Counter(frame.collection.table.column(pairs.outcome).values[frame.rows].tolist())
        del known[None]
        return {
            "commonest": known.most_common(8),
            "known": known.total(),
            "figures": figures(self._context.tally),
        }

    def guests(self, statement: bytes, last: Value, skip: int, count: int) -> Parcel:
        """A page of the graphs that pairs are searched from."""
        pairs, collection = self._pairs(statement), self._collection
        rows = self._context.pull(pairs.source).rows
        outcomes = collection.table.column(pairs.outcome).take(rows)
        page = rows[compare("!=", outcomes, Column.of([last])).true][skip : skip + count]
        return parcel(self._view, collection, page.tolist(), Parts.EMBEDDINGS)

    def pairs(
        self, statement: bytes, guests: Parcel, last: Value, limit: int | None, within: float
    ) -> Reply:
        ordinary = replace(self._pairs(statement), limit=limit, within=within)
        excerpt = Excerpt(self._view, self._collection, [guests])
        pairs = GuestPairs(**vars(ordinary), guests=excerpt, last=last)
        frame = self._context.pull(pairs)
        found = zip(np.asarray(frame.distances).tolist(), frame.owners, frame.rows, strict=True)
        return {
            "pairs": [(apart, *(pairs.id_of(frame, row) for row in two)) for apart, *two in found],
            "work": self._context.stats,
        }

    def _pairs(self, statement: bytes) -> ClosestPairs:
        """The operator, with its source already run."""
        context = self._context
        pairs = closest_pairs(*self._scope(statement), self._settings)
        key = self._view.transaction.counter("step"), self._name, statement
        rows = self._memo.rows(key, lambda: context.pull(pairs.source).rows)
        context.record(pairs.source, Frame(self._view, context.control, self._collection, rows))
        return pairs

    # SELECT

    def select(self, statement: bytes, most: int) -> Reply:
        """The first rows in the statement's order, with what the coordinator merges them by."""
        source = self._selected(statement)
        frame = self._context.pull(source.source if isinstance(source, Limit) else source)
        frame, sort = frame.take(np.arange(min(most, len(frame)))), find(source, Sort)
        return {
            "keys": list(map(frame.collection.table.key, frame.rows)),
            "ids": self._ids(frame.collection, frame.rows),
            "values": sort.values(frame) if sort else [],
            "figures": figures(self._context.tally),
        }

    def groups(self, statement: bytes) -> Reply:
        group = find(self._selected(statement), Group)
        assert group is not None
        groups = partial_groups(group, self._context.pull(group.source))
        self._settings.enforce("max_result_rows", len(groups), "groups or more")
        return {"groups": groups, "figures": figures(self._context.tally)}

    def _selected(self, statement: bytes) -> Operator[Frame]:
        root = plan_select(*self._scope(statement)).root
        assert isinstance(root, Project)
        return root.source

    # Before a write

    def matches(self, statement: bytes) -> Reply:
        """What an UPDATE or DELETE would do: its rows, and its first value of each kind."""
        command, scope = self._scope(statement)
        frame, firsts = self._passing(command.where, scope), {}
        if isinstance(command, syntax.Update) and len(frame):
            update = plan_update(command, scope).root
            assert isinstance(update, Update)
            for at, compiled in enumerate(update.assignments.values()):
                values = compiled.evaluate(frame).to_list(len(frame))
                for row, value in zip(frame.rows.tolist(), values, strict=True):
                    if value is not None and (at, kind_of(value)) not in firsts:
                        firsts[at, kind_of(value)] = frame.collection.table.key(row), at, value
        tally = figures(self._context.tally)
        return {"rows": len(frame), "firsts": list(firsts.values()), "figures": tally}

    # Indices and explainers

    def keys(self, stride: int) -> Positions:
        table = self._collection.table
        return np.fromiter(map(table.key, table.live_rows[::stride]), np.int64)

    def stage(self, options: dict[str, Any], codebook: bytes) -> None:
        rows: Rows = {}
        index = Index.empty(Codebook.from_bytes(IndexOptions(**options), codebook))
        index = encode(self._view, self._collection, index, rows, self._context.control)
        self._staged.put(self._collection, codebook, index, rows)

    def entries(self) -> Positions:
        """A hash of each, by which those that several shards have are counted once."""
        keys = as_keys(index.vectors) if (index := self._collection.index) else []
        return np.frombuffer(b"".join(sha256(key).digest()[:8] for key in keys), np.int64)

    def concepts(self) -> list[Census]:
        return ShowConcepts(self._collection).censuses(self._context)

    def examples(self, statement: bytes, target: list[Any], seed: int) -> Reply:
        command, scope = self._scope(statement)
        frame, stored = self._passing(command.where, scope), StoredField(*target)
        known = [
            (head.id, value, head.node_count + head.edge_count)
            for head in map(frame.collection.table.head, frame.rows)
            if (value := stored.of(head)) is not None
        ]
        return {
            "examples": within_budget(known, seed),
            "missing": len(frame) - len(known),
            "figures": figures(self._context.tally),
        }

    @property
    def _collection(self) -> Collection:
        return self._view.collection(self._name)

    def _scope(self, statement: bytes, queries: list[Query] | None = None) -> tuple[Any, Scope]:
        command, parameters = unpack_statement(statement, self._context.control)
        return command, TrustingScope(self._collection, parameters, queries)

    def _passing(self, where: syntax.Expression | None, scope: Scope) -> Frame:
        return self._context.pull(filtered(Scan(scope.collection), where, scope))

    def _ids(self, collection: Collection, rows: Positions) -> list[str]:
        return [str(collection.table.head(row).id) for row in rows.tolist()]


def index_stamp(view: View, collection: Collection) -> str:
    """Equal on two stores exactly when their distances are."""
    descriptor = collection.descriptor
    codebook = collection.index and view.transaction.model(descriptor.number, CODEBOOK)
    described = descriptor.index_version, sorted(descriptor.index_options.items())
    return sha256(repr(described).encode() + (codebook or b"")).hexdigest()
