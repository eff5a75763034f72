"""Outcomes from a side table, joined to a file's graphs by id."""

from collections.abc import Collection
from dataclasses import replace
from io import BytesIO
from itertools import chain
from pathlib import Path

from cfgdb.formats import delimited
from cfgdb.formats.cells import Column
from cfgdb.formats.headers import (
    column_names,
    likeness,
    listing,
    matching,
    named_column,
    obvious_column,
)
from cfgdb.formats.rows import keyed_rows
from cfgdb.formats.source import Input, Reader, Records, Source
from cfgdb.formats.table import Row, Table
from cfgdb.formats.values import show
from cfgdb.graph import Graph, Properties
from cfgdb.results import Rejection

_EXAMPLES = 5


def joined(file: Input, read: Reader) -> Source:
    """What `read` makes of a file, with the outcomes of `options.labels` if there are any."""
    if (text := file.options.labels) is None:
        return read(file)
    side = replace(file, path=Path("the side table"), opener=lambda: BytesIO(text.encode()))
    table = _open(side)
    names = column_names(side, table.header)
    key = _id_column(side, table, names)
    label = _label_column(side, table, [name for name in names if name != key], names)
    place = names.index(key)
    with_ids = replace(
        table, rows=lambda: (row for row in table.rows() if any(row.cells[place : place + 1]))
    )
    keyed, remarks = keyed_rows(side, with_ids, names, place)
    if blanks := sum(not cell for cell in table.column(place)):
        remarks.append(f"Side table rows without an id, which are skipped: {blanks:,}.")
    rows = dict(keyed)
    source = read(file.with_options(label=None))
    notes = [note for note in source.notes if "--label" not in note]  # That advice is moot now.
    notes += [f"Side table: id from {key!r}, label from {label!r}.", *remarks]
    return replace(source, notes=notes, records=_records(source, rows, label, notes))


def _open(file: Input) -> Table:
    key = file.options.labels_id or file.options.id
    file = file.with_options(id=None if key and key.isdigit() else key)
    table = delimited.open_table(file, "id")
    if sum(map(bool, table.header)) < 2:
        raise file.invalid("it needs a column of ids and a column of outcomes.")
    if _has_header(file, table):
        return table
    first = Row(1, table.header)
    return Table([""] * len(first.cells), lambda: chain([first], table.rows()), table.usual_mark)


def _has_header(file: Input, table: Table) -> bool:
    """Whether the first row names a column, or has a word above numbers or booleans."""
    named = {"id": file.options.id, "label": file.options.label}
    for place, cell in enumerate(table.header):
        if any(likeness(cell, *role) for role in named.items()):
            return True
        column = Column(cell)
        for text in table.column(place):
            column.observe(0, text)
        typed = column.is_boolean or column.marks
        column.observe(0, cell)
        if typed and not (column.is_boolean or column.marks or cell[:1].isdigit()):
            return True
    return False


def _id_column(file: Input, table: Table, names: list[str]) -> str:
    options = file.options
    if wanted := options.labels_id:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        return numbered.get(wanted) or named_column(file, names, "labels-id", wanted)
    shared = matching(names, options.id) if options.id else []
    if found := (shared[0] if shared else obvious_column(names, "id")):
        return found
    outcome = matching(names, options.label) if options.label else [obvious_column(names, "label")]
    distinct = [
        name
        for place, name in enumerate(names)
        if name not in outcome and all(table.column(place)) and not table.has_repeats(place)
    ]
    if len(distinct) == 1:
        return distinct[0]
    raise file.invalid(
        f"no column is obviously the id. Give its name or number with --labels-id. {listing(names)}"
    )


def _label_column(file: Input, table: Table, others: list[str], names: list[str]) -> str:
    if file.options.label:
        return named_column(file, others, "label", file.options.label)
    filled = [name for name in others if any(table.column(names.index(name)))]
    if found := obvious_column(others, "label") or (filled[0] if len(filled) == 1 else None):
        return found
    raise file.invalid(f"no column is obviously the label. Name it with --label. {listing(names)}")


def _records(source: Source, rows: dict[str, Properties], label: str, notes: list[str]) -> Records:
    unused, examples, missing = dict.fromkeys(rows), list[str](), 0
    for record in source.records:
        if isinstance(record, Rejection):
            yield record
            continue
        position, graph = record
        # A bare number is not taken for a position, because it may count from 0 or from 1.
        key = graph.id or f"{source.name}:{position}"
        unused.pop(key, None)
        if key not in rows:
            missing += 1
            examples = [*examples, key][:_EXAMPLES]
        yield position, _with_outcomes(graph, rows.get(key, {}), label)
    if missing:
        notes.append(
            _unmatched("Graphs with no row in the side table, so no label", missing, examples)
        )
    if unused:
        notes.append(_unmatched("Side table ids that match no graph", len(unused), unused))


def _with_outcomes(graph: Graph, row: Properties, label: str) -> Graph:
    """A label from the file itself steps aside, so that two kinds of outcome never mix."""
    properties = graph.properties | {"file_label": graph.label} | row
    outcome = properties.pop(label, None) if label in row else None
    present: Properties = {name: value for name, value in properties.items() if value is not None}
    return replace(graph, label=outcome, properties=present)


def _unmatched(subject: str, count: int, ids: Collection[str]) -> str:
    examples = ", ".join(map(show, list(ids)[:_EXAMPLES]))
    return f"{subject}: {count:,} ({examples}{', …' if count > _EXAMPLES else ''})."
