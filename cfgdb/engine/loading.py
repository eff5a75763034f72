"""Loading a file into a collection, a batch of records at a time."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.collection import check_features
from cfgdb.engine.writer import Writer, feature_width
from cfgdb.errors import Error
from cfgdb.formats.files import read
from cfgdb.formats.options import ReadOptions
from cfgdb.graph import Graph, MoleculeOptions
from cfgdb.results import LoadReport, Rejection
from cfgdb.settings import Settings

_BATCH_SIZE = 200_000
"""Nodes plus edges in one transaction: few commits, and no long wait for other writers."""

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

    rejected: list[Rejection] = []
    positions: dict[str, int] = {}
    replaced, prefix = 0, None
    with read(path, options, molecules, settings) as source:
        for batch in _batches(source.records, source.total, rejected, control):
            with catalog.write() as writer:
                if name not in writer.collections:
                    writer.create(name, molecules)
                if prefix is None and any(graph.id is None for _, graph in batch):
                    prefix = _claim_prefix(writer, name, source.name, _digest(path))
                named = [(at, replace(g, id=g.id or f"{prefix}:{at}")) for at, g in batch]
                replaced += writer.put(name, _admitted(writer, name, named, positions, rejected))
        notes = list(source.notes)
        if prefix not in (None, source.name):
            notes.append(
                f"A different file named {source.name!r} was loaded before, so this one's graphs "
                f"are named '{prefix}:1' and so on."
            )
    if replaced:
        notes.append(f"{replaced:,} stored graphs had the same ids, and were replaced.")
    return LoadReport(name, len(positions), sorted(rejected), notes)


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


def _admitted(
    writer: Writer,
    name: str,
    batch: list[_Record],
    positions: dict[str, int],
    rejected: list[Rejection],
) -> list[Graph]:
    """The graphs that can be stored. Their positions are noted by id, and the rest rejected."""
    collection, graphs, width = writer.collection(name), [], 0
    for position, graph in batch:
        graph_id = str(graph.id)
        try:
            if graph_id in positions:
                message = f"The id {graph_id!r} is also that of record {positions[graph_id]}."
                raise Error("invalid_graph", message)
            if graph.structure.features.shape[1]:
                width = width or feature_width(collection, [graph])
                check_features(graph, width, name)
        except Error as invalid:
            rejected.append(Rejection(position, invalid.message))
        else:
            positions[graph_id] = position
            graphs.append(graph)
    return graphs


def _claim_prefix(writer: Writer, name: str, stem: str, digest: str) -> str:
    """The file's stem, or `stem~2` and so on if another file's graphs are named by it."""
    descriptor = writer.collection(name).descriptor
    sources = descriptor.sources if len(writer.collection(name).table) else {}
    choices = (stem if number == 1 else f"{stem}~{number}" for number in count(1))
    prefix = next(choice for choice in choices if sources.get(choice, digest) == digest)
    writer.describe(replace(descriptor, sources=sources | {prefix: digest}))
    return prefix


def _digest(path: Path) -> str:
    """Of a folder, only TU's text files count. It may also hold the database, which changes."""
    digest = hashlib.sha256()
    for member in sorted(path.rglob("*.[tT][xX][tT]")) if path.is_dir() else [path]:
        if member.is_file():
            with member.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
