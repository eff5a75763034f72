"""Loading a file into a collection, a batch of records at a time."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.collection import Collection, View, check_features
from cfgdb.engine.cores import CORES
from cfgdb.errors import Error
from cfgdb.formats.files import read
from cfgdb.formats.options import ReadOptions
from cfgdb.graph import Graph, MoleculeOptions
from cfgdb.results import LoadReport, Rejection, Row
from cfgdb.settings import Settings
from cfgdb.storage.records import Head
from cfgdb.storage.store import FILES as STORE_FILES

_BATCH_SIZE = 200_000
"""Nodes plus edges in one transaction: few commits, and no long wait for other writers."""

_PREVIEWED = 5

_Record = tuple[int, Graph]


def load(
    catalog: Catalog,
    path: Path,
    name: str | None,
    options: ReadOptions,
    settings: Settings,
    control: Control,
) -> LoadReport:
    """Records replace stored graphs with the same id, so an interrupted load can be run again."""
    if name is None:
        with read(path, options, MoleculeOptions(), settings) as source:
            name = source.name
    with catalog.read() as view:
        existing = view.collections.get(name)
    molecules = existing.descriptor.molecules if existing else MoleculeOptions()

    with read(path, options, molecules, settings, CORES) as source:
        intake = _Intake(path, options, source.name)
        for batch in _batches(source.records, source.total, intake.rejected, control):
            if options.dry_run:
                with catalog.read() as view:
                    intake.admit(view, view.collections.get(name), batch)
                continue
            with catalog.write(control) as writer:
                if name not in writer.collections:
                    writer.create(name, molecules)
                graphs = intake.admit(writer, writer.collection(name), batch)
                writer.describe(replace(writer.collection(name).descriptor, sources=intake.sources))
                writer.put(name, graphs)
        notes = [*source.notes, *intake.notes(options.dry_run)]
    preview = intake.preview if options.dry_run else []
    return LoadReport(name, len(intake.positions), sorted(intake.rejected), notes, preview)


class _Intake:
    """Names a file's graphs, and decides which of them the collection can take."""

    def __init__(self, path: Path, options: ReadOptions, stem: str) -> None:
        self._path, self._options, self._stem = path, options, stem
        self._prefix: str | None = None
        self._replaced = self._width = 0
        self.sources: dict[str, str] = {}
        self.positions: dict[str, int] = {}
        self.rejected: list[Rejection] = []
        self.preview: list[Row] = []

    def admit(self, view: View, collection: Collection | None, batch: list[_Record]) -> list[Graph]:
        filled = collection if collection and len(collection.table) else None
        self.sources = dict(filled.descriptor.sources) if filled else {}
        self._width = (filled and filled.descriptor.feature_width) or self._width
        graphs = []
        for position, graph in batch:
            graph_id = graph.id or f"{self._claim_prefix(view, filled)}:{position}"
            named = replace(graph, id=graph_id)
            try:
                if graph_id in self.positions:
                    message = (
                        f"The id {graph_id!r} is also that of record {self.positions[graph_id]}."
                    )
                    raise Error("invalid_graph", message)
                self._width = self._width or graph.structure.features.shape[1]
                check_features(named, self._width, collection.name if collection else self._stem)
            except Error as invalid:
                self.rejected.append(Rejection(position, invalid.message))
            else:
                self.positions[graph_id] = position
                graphs.append(named)
        if filled:
            self._replaced += len(view.stored_ids(filled, (str(graph.id) for graph in graphs)))
        self.preview += (Head.of(g)._asdict() for g in graphs[: _PREVIEWED - len(self.preview)])
        return graphs

    def notes(self, dry_run: bool) -> Iterator[str]:
        if self._prefix not in (None, self._stem):
            yield (
                f"A different file named {self._stem!r} was loaded before, so this one's graphs "
                f"are named '{self._prefix}:1' and so on. If it is a corrected copy, the earlier "
                "graphs are still there to delete."
            )
        if self._replaced:
            verb = "would be" if dry_run else "were"
            yield f"{self._replaced:,} stored graphs had the same ids, and {verb} replaced."

    def _claim_prefix(self, view: View, collection: Collection | None) -> str:
        """The file's stem, or `stem~2` and so on if other graphs are named by it."""

        def is_ours(prefix: str) -> bool:
            if prefix in self.sources:
                return self.sources[prefix] == self._digest
            # Such ids may also have come from an export, or have been inserted by hand.
            return collection is None or not view.has_id_from(collection, f"{prefix}:")

        if self._prefix is None:
            choices = chain([self._stem], (f"{self._stem}~{number}" for number in count(2)))
            self._prefix = next(filter(is_ours, choices))
        self.sources[self._prefix] = self._digest
        return self._prefix

    @cached_property
    def _digest(self) -> str:
        """Of the bytes, and of the options that say which molecules in them are meant.

        A folder may also hold the database, whose files change, so they do not count.
        """
        chosen = self._options.sheet, self._options.smiles
        digest = hashlib.sha256(ascii([name for name in chosen if name]).encode())
        for member in sorted(self._path.rglob("*")) if self._path.is_dir() else [self._path]:
            if member.is_file() and (member == self._path or not _is_incidental(member.name)):
                with member.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()


def _batches(
    records: Iterable[_Record | Rejection],
    total: int | None,
    rejected: list[Rejection],
    control: Control,
) -> Iterator[list[_Record]]:
    """There is always a last batch, so that a file without graphs still makes its collection."""
    batch, size, done = list[_Record](), 0, 0
    for done, record in enumerate(records, 1):
        if isinstance(record, Rejection):
            rejected.append(record)
        else:
            batch.append(record)
            size += record[1].structure.node_count + record[1].structure.edge_count
        if size >= _BATCH_SIZE:
            yield batch
            batch, size = [], 0
        if done % 256 == 0:
            control.report("Loading", done, total and max(total, done))
    yield batch
    control.report("Loading", done, done)


def _is_incidental(name: str) -> bool:
    return name in STORE_FILES or name.startswith(".")
