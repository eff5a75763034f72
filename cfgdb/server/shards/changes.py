"""What a committed write does to one shard. None of it can be refused, or cancelled."""

from dataclasses import replace
from typing import Any

from cfgdb.cfql import syntax
from cfgdb.engine.collection import Collection
from cfgdb.engine.indexer import Rows, swap
from cfgdb.engine.operators.base import Context
from cfgdb.engine.planning.updates import plan_delete, plan_update
from cfgdb.engine.table import StoredField
from cfgdb.graph import MoleculeOptions
from cfgdb.index.codebook import Codebook
from cfgdb.index.options import IndexOptions
from cfgdb.index.snapshot import Index
from cfgdb.server.shards.trusting import TrustingScope
from cfgdb.server.shards.wire import unpack_statement
from cfgdb.storage.records import Head, unpack_structure

INDEX_FIELDS = ("feature_width", "index_options", "index_version", "fitted_on", "automatic_index")
"""Those of a descriptor that a shard copies from the coordinator."""


class Staged:
    """For each collection, an index that was encoded aside and waits for its commit."""

    def __init__(self) -> None:
        self._waiting: dict[int, tuple[bytes, Index, Rows]] = {}

    def put(self, collection: Collection, codebook: bytes, index: Index, rows: Rows) -> None:
        self._waiting[collection.descriptor.number] = codebook, index, rows

    def take(self, collection: Collection, codebook: bytes) -> tuple[Index, Rows] | None:
        staged = self._waiting.pop(collection.descriptor.number, None)
        return staged[1:] if staged and staged[0] == codebook else None


class Changes:
    """A method for each kind of change. Its arguments are plain data."""

    def __init__(self, context: Context, staged: Staged) -> None:
        self._context, self._writer, self._staged = context, context.writer, staged

    def create(self, name: str, molecules: dict[str, bool]) -> None:
        self._writer.create(name, MoleculeOptions(**molecules))

    def drop(self, name: str) -> None:
        self._staged.take(self._writer.collection(name), b"")
        self._writer.drop(name)

    def put(self, name: str, graphs: list[list[Any]]) -> None:
        keys = [key for key, _, _ in graphs]
        whole = [Head(*head).with_structure(unpack_structure(packed)) for _, head, packed in graphs]
        self._writer.put_at(name, keys, whole)

    def assign(self, name: str, values: dict[str, list[list[Any]]]) -> None:
        fields = {
            graph_id: {StoredField(*field): value for field, value in pairs}
            for graph_id, pairs in values.items()
        }
        self._writer.assign(name, fields)

    def run(self, name: str, statement: bytes) -> None:
        """An UPDATE or a DELETE. The graphs are as they were when it was counted."""
        command, parameters = unpack_statement(statement, self._context.control)
        scope = TrustingScope(self._writer.collection(name), parameters)
        plan = plan_update if isinstance(command, syntax.Update) else plan_delete
        self._context.pull(plan(command, scope).root)

    def index(self, name: str, fields: dict[str, Any], codebook: bytes | None) -> None:
        """After a restart nothing is staged, and every graph is encoded here."""
        collection = self._writer.collection(name)
        descriptor = replace(collection.descriptor, **fields)
        if codebook is None:
            self._writer.drop_index(descriptor)
            return
        fitted = Codebook.from_bytes(IndexOptions(**descriptor.index_options), codebook)
        index, rows = self._staged.take(collection, codebook) or (Index.empty(fitted), {})
        swap(self._writer, descriptor, replace(index, codebook=fitted), rows, self._context.control)

    def settle(self) -> None:
        """End a restore, which gave every shard the whole of each dictionary."""
        for collection in list(self._writer.collections.values()):
            if collection.index:
                self._writer.compact(collection)
