"""SMILES files: a SMILES and perhaps a name on each line, with or without a header."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

from cfgdb.formats import delimited
from cfgdb.formats.headers import likeness, matching
from cfgdb.formats.source import Input
from cfgdb.formats.table import HEADER_WITHIN_LINES, Row, Table
from cfgdb.graph import MAX_ID_BYTES

_SMILES_AND_NAME = re.compile(r"(\S+(?: +\|[^|]*\|)?)\s*(.*)", re.DOTALL)
"""What is between bars is a CXSMILES extension."""


def open_table(file: Input, role: str) -> Table:
    with closing(_lines(file)) as lines:
        head = list(islice(lines, HEADER_WITHIN_LINES))
    headers = [(number, line) for number, line in head if _is_header(file, line)]
    if not headers:
        width = max((len(row.cells) for row in _unheaded_rows(file)), default=1)
        table = Table(["smiles", "name", *[""] * width][:width], lambda: _unheaded_rows(file))
    elif _is_delimited((header := headers[0])[1]):
        table = delimited.open_table(file, "smiles")
    else:
        names = header[1].split()
        table = Table(names, lambda: _spaced_rows(file, header[0], len(names)))
    for place in map(table.header.index, matching(table.header, "name")):
        usable = all(0 < len(name.encode()) <= MAX_ID_BYTES for name in table.column(place))
        if usable and not table.has_repeats(place):
            return replace(table, title=place)
    return table


def _lines(file: Input) -> Generator[tuple[int, str], None, None]:
    with file.text() as text:
        for number, line in enumerate(text, 1):
            if line.strip() and not line.startswith("#"):
                yield number, line.rstrip()


def _is_header(file: Input, line: str) -> bool:
    """A molecule's name may mention SMILES too, but its line starts with one."""
    from rdkit import Chem, rdBase

    words = re.split(r"[\s,;]+", line.replace('"', "").strip())
    if not any(likeness(word, "smiles", file.options.smiles) for word in words):
        return False
    with rdBase.BlockLogs():
        return Chem.MolFromSmiles(words[0], sanitize=False) is None


def _is_delimited(header: str) -> bool:
    first, *others = re.split("[,;]", header)
    return "\t" in header or (bool(others) and len(first.split()) == 1)


def _unheaded_rows(file: Input) -> Iterator[Row]:
    """A name may hold spaces, so only tabs separate further columns."""
    for number, line in _lines(file):
        first, *others = map(str.strip, line.split("\t"))
        match = _SMILES_AND_NAME.fullmatch(first)
        yield Row(number, [*(filter(None, match.groups()) if match else [""]), *others])


def _spaced_rows(file: Input, header_line: int, width: int) -> Iterator[Row]:
    """With more than two columns, a space in a name would shift the cells after it."""
    for number, line in _lines(file):
        if number > header_line:
            yield Row(number, line.split(maxsplit=1 if width == 2 else -1))
