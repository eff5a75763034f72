"""Rows of text → typed columns and molecules, whatever file the rows came from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cfgdb.formats.cells import Column, to_cell
from cfgdb.formats.headers import Roles, column_names, find_roles
from cfgdb.formats.source import Input, Source, Unchecked
from cfgdb.results import Rejection

HEADER_WITHIN_LINES = 50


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
    title: int | None = None
    """A column of names that are fit to be ids."""
    notes: Sequence[str] = ()

    def column(self, place: int) -> Iterator[str]:
        return (row.cells[place] if place < len(row.cells) else "" for row in self.rows())

    def has_repeats(self, place: int) -> bool:
        return repeats(map(hash, filter(None, self.column(place))))

    def overflow(self, row: Row) -> str | None:
        if any(row.cells[len(self.header) :]):
            return f"has {len(row.cells)} cells, but the header has {len(self.header)}"
        return None


TableOpener = Callable[[Input, str], Table]
"""Given a role, "smiles" or "id", by whose column the header can be told from a title."""


def repeats(hashes: Iterable[int]) -> bool:
    numbers = np.fromiter(hashes, np.int64)  # A tenth of the size of a set.
    numbers.sort()
    return bool((numbers[1:] == numbers[:-1]).any())


def typed_rows(file: Input, rows: Iterable[Iterable[object]], start: int = 1) -> Iterator[Row]:
    """The rows of a table whose cells have types of their own."""
    for line, values in enumerate(rows, start):
        if any(cells := [to_cell(value, file.options.decimal) for value in values]):
            yield Row(line, cells)


def read(file: Input, table: Table) -> Source:
    """One pass settles each column's type, so that a second can stream the records."""
    names = column_names(file, table.header)
    roles, notes = find_roles(file, names, table.has_repeats, title=table.title)
    columns = {
        place: Column(name)
        for place, name in enumerate(names)
        if place == roles.label or place not in roles
    }
    total = 0
    for row in table.rows():
        total += 1
        if _fault(row, table, roles) is None:
            observe(columns, row)
    mark, remarks = settle(file, columns.values(), table.usual_mark)
    records = file.molecule_records(_objects(table, roles, columns, mark), total)
    return Source(file.name, [*table.notes, *notes, *remarks], total, records)


def observe(columns: dict[int, Column], row: Row) -> None:
    for place, text in enumerate(row.cells):
        if place in columns:
            columns[place].observe(row.line, text)


def settle(file: Input, columns: Collection[Column], usual_mark: str) -> tuple[str, list[str]]:
    """The decimal mark of the observed columns, and notes on how they read under it."""
    mark = file.options.decimal or _decimal_mark(file, columns, usual_mark)
    notes = ["Numbers are read with a decimal comma."] if mark == "," else []
    return mark, [*notes, *filter(None, (column.note(mark) for column in columns))]


def _objects(
    table: Table, roles: Roles, columns: dict[int, Column], mark: str
) -> Iterator[Unchecked]:
    assert roles.smiles is not None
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
        yield position, graph


def _fault(row: Row, table: Table, roles: Roles) -> str | None:
    """Why a row is no molecule. Such a row has no say in the columns' types either."""
    if overflow := table.overflow(row):
        return overflow
    if roles.smiles is None or roles.smiles >= len(row.cells) or not row.cells[roles.smiles]:
        return "has an empty SMILES cell"
    if row.cells[roles.smiles] == table.header[roles.smiles]:
        return "repeats the header"
    return None


def _decimal_mark(file: Input, columns: Collection[Column], usual: str) -> str:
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
