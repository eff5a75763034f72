"""Tables outside a load of a file: rows keyed by id, and pandas frames."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from cfgdb.formats import delimited, table
from cfgdb.formats.bundles import gunzipped, is_bundle, open_bundle
from cfgdb.formats.cells import Column
from cfgdb.formats.headers import column_names, listing, named_column, obvious_column
from cfgdb.formats.options import ReadOptions
from cfgdb.formats.registry import evident_format, named_format
from cfgdb.formats.source import Input, Source
from cfgdb.formats.table import Table, TableOpener
from cfgdb.graph import MoleculeOptions, Properties
from cfgdb.settings import Settings

_NO_OPTIONS = ReadOptions()


def read_rows(path: Path, options: ReadOptions = _NO_OPTIONS) -> Iterator[Properties]:
    """Each row of a table file as `{"id": text, column: value, …}`, typed as a load types it.

    A blank cell is None, and the column that `options.label` names is called "label". A missing
    or repeated id is raised before the first row.
    """
    with _table_file(path, options) as file:
        yield from _rows(file, _opener(file)(file, "id"))


def frame_rows(frame: Any, options: ReadOptions = _NO_OPTIONS) -> Iterator[Properties]:
    """`read_rows` for a pandas frame."""
    file = _input(Path("frame"), options)
    return _rows(file, _frame_table(file, frame))


def read_frame(
    frame: Any, options: ReadOptions, molecules: MoleculeOptions, settings: Settings
) -> Source:
    """The molecules of a pandas frame, by the column rules of a file."""
    file = Input(Path("frame"), options, molecules, settings)
    return table.read(file, _frame_table(file, frame))


def frame_text(frame: Any) -> str:
    """A pandas frame as CSV text, to upload as a file or to give as `ReadOptions.labels`."""
    return _as_csv(_frame_table(_input(Path("frame"), _NO_OPTIONS), frame))


def table_text(path: Path) -> str:
    """A table file of any format as the text that `ReadOptions.labels` carries."""
    with _table_file(path, _NO_OPTIONS) as file:
        return text_of(file)


def text_of(file: Input) -> str:
    if (opener := _opener(file)) is not delimited.open_table:
        return _as_csv(opener(file, "id"))
    with file.text() as text:
        return text.read()


def keyed_rows(
    file: Input, rows: Table, names: list[str], key: int
) -> tuple[Iterator[tuple[str, Properties]], list[str]]:
    """Each row's id and its other cells, typed, and notes on the types."""
    columns = {place: Column(name) for place, name in enumerate(names) if place != key}
    lines: dict[str, int] = {}
    for row in rows.rows():
        row_id = row.cells[key] if key < len(row.cells) else ""
        if fault := rows.overflow(row) or (None if row_id else "has no id"):
            raise file.invalid(f"line {row.line} {fault}.")
        if lines.setdefault(row_id, row.line) != row.line:
            raise file.invalid(f"the id {row_id!r} is on lines {lines[row_id]} and {row.line}.")
        table.observe(columns, row)
    mark, notes = table.settle(file, columns.values(), rows.usual_mark)
    converters = {place: column.converter(mark) for place, column in columns.items()}
    padded = (row.cells + [""] * len(names) for row in rows.rows())
    typed = (
        (cells[key], {names[place]: convert(cells[place]) for place, convert in converters.items()})
        for cells in padded
    )
    return typed, notes


def _rows(file: Input, rows: Table) -> Iterator[Properties]:
    names, options = column_names(file, rows.header), file.options
    key = named_column(file, names, "id", options.id) if options.id else obvious_column(names, "id")
    if key is None:
        raise file.invalid(f"no column is obviously the id. Name it with --id. {listing(names)}")
    label = options.label and named_column(file, names, "label", options.label)
    # Spreadsheets leave empty columns without a header at the right.
    unused = [
        name
        for place, name in enumerate(names)
        if not rows.header[place] and not any(rows.column(place))
    ]
    for row_id, values in keyed_rows(file, rows, names, names.index(key))[0]:
        if label:
            values["label"] = values.pop(label, None)
        kept = {name: value for name, value in values.items() if name not in (*unused, "id")}
        yield {"id": row_id, **kept}


def _input(path: Path, options: ReadOptions) -> Input:
    return Input(path, options, MoleculeOptions(), Settings.from_environment())


@contextmanager
def _table_file(path: Path, options: ReadOptions) -> Iterator[Input]:
    file = _input(path, options)
    with file.explaining_failures():
        if not is_bundle(file := gunzipped(file)):
            yield file
            return
        with open_bundle(file) as members:
            if len(members) != 1:
                raise file.invalid(f"it should hold one table, but has {len(members)} files.")
            yield gunzipped(*members.values())


def _opener(file: Input) -> TableOpener:
    found = named_format(file) or evident_format(file)
    if found and not found.open_table:
        raise file.invalid("it is not a table. Use CSV, TSV, xlsx or Parquet.")
    return found.open_table if found and found.open_table else delimited.open_table


def _frame_table(file: Input, frame: Any) -> Table:
    """An index is a column if it has a name, and the id if it holds text and no column is."""
    columns = [(str(name), series) for name, series in frame.items()]
    names, index = [name for name, _ in columns], frame.index
    for level, name in enumerate(index.names):
        if name is None and index.inferred_type == "string" and not obvious_column(names, "id"):
            name = "id"
        if name is not None and str(name) not in names:
            columns.append((str(name), index.get_level_values(level)))
    if not columns:
        raise file.invalid("it has no columns.")

    def rows() -> Iterator[table.Row]:
        return table.typed_rows(file, zip(*(_values(each) for _, each in columns), strict=True))

    return Table([name for name, _ in columns], rows)


def _values(series: Any) -> Iterator[object]:
    for value, missing in zip(series.array, series.isna(), strict=True):
        if type(value).__module__.startswith("rdkit."):
            from rdkit import Chem

            value = Chem.MolToSmiles(value)
        yield None if missing else value


def _as_csv(rows: Table) -> str:
    writer = csv.writer(text := StringIO())
    writer.writerow(rows.header)
    writer.writerows(row.cells for row in rows.rows())
    return text.getvalue()
