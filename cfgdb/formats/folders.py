"""The graph files of a folder or a zip, read as one file."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from cfgdb.errors import Error
from cfgdb.formats.bundles import Members, gunzipped
from cfgdb.formats.headers import likeness
from cfgdb.formats.registry import FORMATS, Format, bundle_format, evident_format, named_format
from cfgdb.formats.rows import text_of
from cfgdb.formats.side_tables import joined
from cfgdb.formats.source import Input, Record, Records, Source
from cfgdb.formats.table import TableOpener
from cfgdb.formats.values import about, to_graph_id
from cfgdb.graph import Graph
from cfgdb.results import Rejection

_SIDE_TABLE = re.compile(r"(.*[\W_])?(label|outcome|target)s?", re.IGNORECASE)
_LABELS = re.compile(r"labels\.(csv|tsv|xlsx|parquet)", re.IGNORECASE)
_MAX_NOTES = 20


class _Part(NamedTuple):
    name: PurePosixPath
    file: Input
    format: Format


def read(folder: Input, members: Members) -> Source:
    if whole := bundle_format(folder, members):
        # Such a format has label files of its own, so only the plainest name is a side table's.
        side_files = (file for file in members.values() if _LABELS.fullmatch(file.path.name))
        if folder.options.labels is None and (side_file := next(side_files, None)):
            folder = _with_labels(folder, side_file)
        return joined(folder, whole.read)
    parts, tables, skipped = _sort_out(folder, members)
    if not parts:
        parts, tables = tables, []  # Their reader says what they lack.
    if not parts:
        raise folder.invalid(
            "there are no graph files in it. A TU data set needs NAME_A.txt, "
            "and --format can say what files without a known suffix are."
        )
    notes = []
    if folder.options.labels is None and (side := _side_table(folder, tables)):
        tables.remove(side)
        folder = _with_labels(folder, side.file)
        notes.append(f"{side.name} is the side table.")
    if skipped := skipped + [table.name for table in tables]:
        more = ", …" if len(skipped) > 10 else ""
        notes.append(f"Skipped, as not graph files: {', '.join(map(str, skipped[:10]))}{more}.")
    return joined(folder, lambda file: _concatenated(file, parts, notes))


def _with_labels(folder: Input, table: Input) -> Input:
    with table.explaining_failures():
        return folder.with_options(labels=text_of(table.with_options(format=None)))


def _sort_out(
    folder: Input, members: Members
) -> tuple[list[_Part], list[_Part], list[PurePosixPath]]:
    """The graph files, the tables without SMILES, and the rest."""
    wanted = named_format(folder)
    parts, tables, unknown, skipped = [], [], [], []
    for name, member in members.items():
        file = gunzipped(member)
        with file.explaining_failures():
            found = evident_format(file)
            if found is None and _SIDE_TABLE.fullmatch(file.name) and file.path.suffix == ".txt":
                tables.append(_Part(name, file, FORMATS["tsv"]))
            elif found is None:
                unknown.append((name, file))
            elif found.open_table and not _holds_molecules(file, found.open_table):
                tables.append(_Part(name, file, found))
            elif wanted in (None, found):
                parts.append(_Part(name, file, found))
            else:
                skipped.append(name)
    if wanted and not parts:
        return [_Part(name, file, wanted) for name, file in unknown], tables, skipped
    return parts, tables, skipped + [name for name, _ in unknown]


def _holds_molecules(file: Input, open_table: TableOpener) -> bool:
    """A table called just labels.csv holds outcomes, even if it repeats the SMILES."""
    return not _LABELS.fullmatch(file.path.name) and _has_column(file, open_table, "smiles")


def _has_column(file: Input, open_table: TableOpener | None, role: str) -> bool:
    with file.explaining_failures():
        header = open_table(file, role).header if open_table else []
    return any(likeness(cell, role, getattr(file.options, role)) for cell in header)


def _side_table(folder: Input, tables: list[_Part]) -> _Part | None:
    """The table with a name such as train_labels.csv, or else the one with an id column."""
    key = folder.options.labels_id or folder.options.id
    candidates = [each for each in tables if _SIDE_TABLE.fullmatch(each.file.name)] or [
        each
        for each in tables
        if _has_column(each.file.with_options(id=key), each.format.open_table, "id")
    ]
    if len(candidates) > 1:
        names = ", ".join(str(table.name) for table in candidates[:10])
        raise folder.invalid(
            f"several tables could hold the outcomes ({names}). Give one with --labels."
        )
    return candidates[0] if candidates else None


def _concatenated(folder: Input, parts: list[_Part], notes: list[str]) -> Source:
    parts = [part._replace(file=replace(part.file, options=folder.options)) for part in parts]
    ids = _file_ids(parts)
    total, remarks = 0, dict[str, list[PurePosixPath]]()
    for part in parts:
        source = _open(part, alone=len(parts) == 1)
        source.records.close()
        total += source.total or 0
        naming = (
            ["A file with one graph gives it the file's name as its id."]
            if _named_by_file(part, source)
            else []
        )
        for note in [*source.notes, *naming]:
            remarks.setdefault(note, []).append(part.name)
    notes = notes + [
        note if len(names) == len(parts) else f"{_some(names)}: {note}"
        for note, names in list(remarks.items())[:_MAX_NOTES]
    ]
    # HIV.csv.zip is named as HIV.csv is.
    name = parts[0].file.name if folder.name == parts[0].file.path.name else folder.name
    return Source(name, notes, total, _records(parts, ids))


def _open(part: _Part, *, alone: bool) -> Source:
    """Among many small files, a broken one is one rejected record and not the load's end."""
    try:
        with part.file.explaining_failures():
            return part.format.read(part.file)
    except Error as error:
        if alone or not part.format.often_single or error.code != "invalid_file":
            raise
        rejection = Rejection(1, error.message.removeprefix(f"{part.file.path.name}: "))
        return Source(part.file.name, [], 1, (each for each in [rejection]))


def _records(parts: list[_Part], ids: list[str]) -> Records:
    every = (record for pair in zip(parts, ids, strict=True) for record in _part_records(*pair))
    for position, record in enumerate(every, 1):
        if isinstance(record, Rejection):
            yield Rejection(position, record.reason)
        else:
            yield position, record[1]


def _part_records(part: _Part, file_id: str) -> Iterator[Record]:
    """Each file is opened again, so that only one is in memory at a time."""
    source = _open(part, alone=False)
    by_file = _named_by_file(part, source)
    with closing(source.records), part.file.explaining_failures():
        for record in source.records:
            if by_file and not isinstance(record, Rejection):
                record = _renamed(record[0], record[1], file_id)
            if isinstance(record, Rejection):
                record = Rejection(record.position, f"{part.name}: {record.reason}")
            yield record


def _named_by_file(part: _Part, source: Source) -> bool:
    return part.format.often_single and source.total == 1 and not part.file.options.id


def _renamed(position: int, graph: Graph, file_id: str) -> Record:
    own = {} if graph.id in (None, file_id) else {"name": graph.id}
    try:
        graph_id = about("Its name cannot be an id", to_graph_id, file_id)
    except ValueError as cause:
        return Rejection(position, f"{cause}.")
    return position, replace(graph, id=graph_id, properties=own | graph.properties)


def _file_ids(parts: list[_Part]) -> list[str]:
    """The files' stems, with their folders if two files share a stem."""
    stems = [part.file.name for part in parts]
    if max(Counter(stems).values()) == 1:
        return stems
    root = posixpath.commonpath([part.name.parent for part in parts])
    return [str(part.name.parent.relative_to(root) / part.file.name) for part in parts]


def _some(names: list[PurePosixPath]) -> str:
    return str(names[0]) if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"
