"""CSV and TSV: finding the delimiter and the header, and splitting the rows."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from cfgdb.formats.headers import header_merit
from cfgdb.formats.source import Input
from cfgdb.formats.table import HEADER_WITHIN_LINES, Row, Table

_DELIMITERS = "\t;,|"


def open_table(file: Input, role: str) -> Table:
    delimiter, header = _find_header(file, role)
    rows = partial(_rows_below, file, delimiter, header)
    # Spreadsheets turn to semicolons in the countries where a comma is the decimal mark.
    return Table(header.cells, rows, "," if delimiter == ";" else ".")


def _find_header(file: Input, role: str) -> tuple[str, Row]:
    """The split that best names the role's column. Counting delimiters, as `csv.Sniffer` does,
    is misled by titles and decimal commas."""
    with file.text() as text:
        head = list(islice(text, HEADER_WITHIN_LINES))
    splits: list[tuple[str, Row]] = []
    # A table of ids has at least two columns, so if nothing else separates them, spaces do.
    spaced = role == "id" and not set(_DELIMITERS) & set("".join(head))
    for delimiter in " " if spaced else _DELIMITERS:
        with suppress(csv.Error):
            splits.extend((delimiter, row) for row in _rows(head, delimiter, strict=False))
    if not splits:
        raise file.invalid("it has no header row.")
    return max(splits, key=lambda split: header_merit(file, role, *split[1]))


def _rows_below(file: Input, delimiter: str, header: Row) -> Iterator[Row]:
    with file.text() as text:
        try:
            # Strictly, or one unclosed quote would swallow every later record in silence.
            below = islice(text, header.line - 1, None)
            yield from islice(_rows(below, delimiter, strict=True, start=header.line), 1, None)
        except csv.Error as failure:
            raise file.invalid(str(failure)) from None


def _rows(lines: Iterable[str], delimiter: str, *, strict: bool, start: int = 1) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = start
    try:
        for cells in reader:
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = start + reader.line_num
    except csv.Error as failure:
        raise csv.Error(
            f"the row on line {line} cannot be split ({failure}). Check its quotation marks."
        ) from None
