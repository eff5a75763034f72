"""Rows of text with a SMILES column → molecules, whatever file the rows came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cfgdb.formats.cells import Column
from cfgdb.formats.headers import Roles, column_names, find_roles
from cfgdb.formats.source import Input, Records, Source
from cfgdb.results import Rejection


class Row(NamedTuple):
    """A row that is not blank, with the space around its cells removed."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Callable[[], Iterator[Row]]
    """Starts a pass over the rows below the header."""
    usual_mark: str = "."
    """The decimal mark that such a file tends to have."""

    def has_repeats(self, place: int) -> bool:
        cells = (cell for row in self.rows() for cell in row.cells[place : place + 1] if cell)
        hashes = np.fromiter(map(hash, cells), np.int64)  # A tenth of the size of a set.
        return len(np.unique(hashes)) < len(hashes)


def read(file: Input, table: Table) -> Source:
    """One pass settles each column's type, so that a second can stream the records."""
    names = column_names(file, table.header)
    roles, notes = find_roles(file, names, table.has_repeats)
    columns = {
        place: Column(name)
        for place, name in enumerate(names)
        if place == roles.label or place not in roles
    }
    total = 0
    for row in table.rows():
        total += 1
        if _fault(row, table, roles) is None:
            for place, text in enumerate(row.cells):
                if place in columns:
                    columns[place].observe(row.line, text)
    mark = file.options.decimal or _decimal_mark(file, list(columns.values()), table.usual_mark)
    if mark == ",":
        notes.append("Numbers are read with a decimal comma.")
    notes += filter(None, (column.note(mark) for column in columns.values()))
    return Source(file.name, notes, total, _records(file, table, roles, columns, mark))


def _records(
    file: Input, table: Table, roles: Roles, columns: dict[int, Column], mark: str
) -> Records:
    converters = {place: column.converter(mark) for place, column in columns.items()}
    for position, row in enumerate(table.rows(), 1):
        if fault := _fault(row, table, roles):
            yield Rejection(position, f"Line {row.line} {fault}.")
            continue
        cells = row.cells + [""] * (len(table.header) - len(row.cells))
        values = {place: convert(cells[place]) for place, convert in converters.items()}
        graph = {
            "id": None if roles.id is None else cells[roles.id] or None,
            "smiles": cells[roles.smiles],
            "label": None if roles.label is None else values.pop(roles.label),
            "properties": {columns[place].name: value for place, value in values.items()},
        }
        yield file.record(position, graph)


def _fault(row: Row, table: Table, roles: Roles) -> str | None:
    """Why a row is no molecule. Such a row has no say in the columns' types either."""
    if any(row.cells[len(table.header) :]):
        return f"has {len(row.cells)} cells, but the header has {len(table.header)}"
    if roles.smiles >= len(row.cells) or not row.cells[roles.smiles]:
        return "has an empty SMILES cell"
    if row.cells[roles.smiles] == table.header[roles.smiles]:
        return "repeats the header"
    return None


def _decimal_mark(file: Input, columns: list[Column], usual: str) -> str:
    """The mark that the file's numbers prove it has. 1,234 alone proves nothing."""
    proven = {column.marks[0] for column in columns if len(column.marks) == 1}
    if usual in proven:
        return usual
    for column in columns:
        cell = column.ambiguous
        if cell is None or not column.marks:
            continue
        # Taking the usual mark for a thousands separator needs more than another column's word.
        doubtful = usual in cell.text if proven else usual == "," or "," in cell.text
        if doubtful:
            raise file.invalid(
                f"{cell.text!r} on line {cell.line}, in column {column.name!r}, could have a "
                "decimal mark or a thousands separator. Name the decimal mark with "
                "--decimal '.' or --decimal ','."
            )
    return proven.pop() if proven else "."
