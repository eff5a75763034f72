"""Excel workbooks, a row at a time through openpyxl."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

from cfgdb.errors import suggest
from cfgdb.formats.bundles import open_zip
from cfgdb.formats.headers import header_merit, matching
from cfgdb.formats.source import Input
from cfgdb.formats.table import HEADER_WITHIN_LINES, Row, Table, typed_rows


def open_table(file: Input, role: str) -> Table:
    """The sheet that `--sheet` names, or else the first whose header best names the role."""
    with _workbook(file) as workbook:
        titles = [sheet.title for sheet in workbook.worksheets]
        wanted = file.options.sheet
        chosen = titles if wanted is None else matching(titles, wanted)
        if wanted is not None and not chosen:
            raise file.invalid(f"there is no sheet {wanted!r}. {suggest(wanted, titles)}")
        headers = {
            title: max(head, key=lambda row: header_merit(file, role, *row))
            for title in chosen
            if (head := list(islice(_rows(file, workbook[title]), HEADER_WITHIN_LINES)))
        }
    if not headers:
        raise file.invalid("it has no header row.")
    title = max(headers, key=lambda title: header_merit(file, role, *headers[title])[0])
    others = ", ".join(repr(other) for other in headers if other != title)
    notes = [f"Only the sheet {title!r} is read. --sheet can name {others}."] if others else []
    header = headers[title]
    return Table(header.cells, partial(_rows_below, file, title, header.line), notes=notes)


@contextmanager
def _workbook(file: Input) -> Iterator[Any]:
    import openpyxl

    with file.seekable() as stream, open_zip(file, stream):
        try:
            # openpyxl warns of styles and extensions that it drops, which do not affect values.
            with warnings.catch_warnings(action="ignore"):
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(workbook):
                yield workbook
        # XML parsers raise SyntaxError, and openpyxl the others when a part is amiss.
        except (LookupError, SyntaxError, TypeError, ValueError) as cause:
            raise file.invalid(f"it cannot be read as an xlsx workbook ({cause}).") from None


def _rows_below(file: Input, title: str, line: int) -> Iterator[Row]:
    with _workbook(file) as workbook:
        yield from (row for row in _rows(file, workbook[title]) if row.line > line)


def _rows(file: Input, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs declare too small a range, which would drop rows.
    return typed_rows(file, (map(_shown, cells) for cells in sheet.iter_rows()))


def _shown(cell: Any) -> object:
    """Excel holds a code such as 007 as the number 7 with the format 000."""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
