"""SD files and molfiles, a record at a time through RDKit."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from cfgdb.errors import Error
from cfgdb.formats.cells import Column
from cfgdb.formats.headers import find_roles, likeness
from cfgdb.formats.source import Input, Source, Unchecked
from cfgdb.formats.table import repeats, settle
from cfgdb.graph import MAX_ID_BYTES
from cfgdb.results import Rejection

_TITLE = "title"
"""The column that a record's first line is read as."""

_STOCK_TITLE = re.compile(
    r"untitled.*|unnamed|no ?name|structure|molecule|\*+|.*\.(mol|sdf|cdx)", re.I
)
_COUNTS = re.compile(r"[ \d]{6}.*V[23]000")
_COMPLAINT = re.compile(r"^(?:\[[\d:]+\] )?(?:ERROR: )?(\w.*)", re.MULTILINE)
_LOG_LINE = re.compile(r" ?on line ?\d+")


@dataclass
class _Survey:
    """What a first pass shows of the data fields, which may differ from record to record."""

    total: int = 0
    columns: dict[str, Column] = field(default_factory=dict)
    hashes: dict[str, "array[int]"] = field(default_factory=lambda: defaultdict(lambda: array("q")))
    """Of the values of each column that might be the id."""
    titled: bool = True

    def observe(self, line: int, fields: dict[str, str]) -> None:
        title = fields.get(_TITLE, "")
        self.titled &= 0 < len(title.encode()) <= MAX_ID_BYTES and not _STOCK_TITLE.fullmatch(title)
        for name, text in fields.items():
            if name not in self.columns:
                self.columns[name] = Column(name)
            self.columns[name].observe(line, text)
            if text and (name == _TITLE or likeness(name, "id")):
                self.hashes[name].append(hash(text))

    def has_repeats(self, place: int) -> bool:
        return repeats(self.hashes[list(self.columns)[place]])


def read(file: Input) -> Source:
    if file.options.smiles:
        raise file.invalid("an SD file holds its own structures, so --smiles has nothing to name.")
    survey = _Survey()
    for line, block in _blocks(file):
        survey.total += 1
        try:
            survey.observe(line, _fields(_parse(block, sanitize=False)))
        except ValueError:
            continue  # The second pass gives the reason.
    names = list(survey.columns)
    title = names.index(_TITLE) if survey.titled and names else None
    if title is not None and survey.has_repeats(title):
        title = None
    roles, notes = find_roles(file, names, survey.has_repeats, title=title, needs_smiles=False)
    id_name, label = (None if place is None else names[place] for place in (roles.id, roles.label))
    columns = [column for name, column in survey.columns.items() if name != id_name]
    mark, remarks = settle(file, columns, ".")
    records = file.molecule_records(_objects(file, id_name, label, columns, mark), survey.total)
    return Source(file.name, notes + remarks, survey.total, records)


def _objects(
    file: Input, id_name: str | None, label: str | None, columns: list[Column], mark: str
) -> Iterator[Unchecked]:
    from rdkit import Chem

    converters = {column.name: column.converter(mark) for column in columns}
    for position, (line, block) in enumerate(_blocks(file), 1):
        try:
            if len(block) > file.settings.max_nodes:  # Finding a huge molecule's rings is slow.
                atoms = _parse(block, sanitize=False).GetNumHeavyAtoms()
                file.settings.enforce("max_nodes", atoms, "atoms")
            molecule = _parse(block, sanitize=True)
        except (ValueError, Error) as cause:
            reason = str(cause).rstrip(".")
            yield Rejection(position, f"The record on line {line} is not valid: {reason}.")
            continue
        fields = _fields(molecule)
        values = {name: converters[name](text) for name, text in fields.items() if name != id_name}
        graph = {
            "id": fields.get(id_name or "") or None,
            "smiles": Chem.MolToSmiles(molecule),
            "label": values.pop(label or "", None),
            "properties": values,
        }
        yield position, graph


def _blocks(file: Input) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line number, and its lines. Left to find the end of a broken record,
    RDKit can run on into the next one and drop it."""
    start, lines = 1, list[str]()
    with file.text() as text:
        for number, line in enumerate(text, 1):
            if line.rstrip() != "$$$$":
                lines.append(line.rstrip("\r\n"))
                continue
            yield start, lines
            start, lines = number + 1, []
    if any(map(str.strip, lines)):
        yield start, lines


def _parse(lines: list[str], *, sanitize: bool) -> Any:
    from rdkit import Chem

    from cfgdb.formats.molecules import complaints

    ends = sum(line.startswith("M  END") for line in lines)
    if ends != 1:
        raise ValueError("a '$$$$' is missing between molecules" if ends else "it has no 'M  END'")
    block = "\n".join([*_with_three_header_lines(lines), "", "$$$$", ""])
    with complaints() as log:
        supplier = Chem.ForwardSDMolSupplier(BytesIO(block.encode()), sanitize, removeHs=sanitize)
        molecule = next(supplier, None)
    if molecule is None:
        raise ValueError(_reason(log.messages))
    if not molecule.GetNumAtoms():
        raise ValueError("it has no atoms")
    return molecule


def _reason(log: str) -> str:
    """RDKit's first complaint, without its line number, which counts from the record's start."""
    complaint = _COMPLAINT.search(log.rpartition("****")[2])  # Stars frame a stack trace.
    reason = _LOG_LINE.sub("", complaint[1]) if complaint else ""
    return reason[:200].strip(" .") or "RDKit cannot read it"


def _with_three_header_lines(lines: list[str]) -> list[str]:
    """Joining files adds blank lines before a record, and trimming one drops its blank title."""
    counts = next((place for place, line in enumerate(lines) if _COUNTS.match(line)), 3)
    if counts < 3:
        return [""] * (3 - counts) + lines
    return lines if any(map(str.strip, lines[: counts - 3])) else lines[counts - 3 :]


def _fields(molecule: Any) -> dict[str, str]:
    """The title, unless a data field has taken its name, and the data fields."""
    named = {" ".join(name.split()): molecule.GetProp(name) for name in molecule.GetPropNames()}
    fields = {_TITLE: molecule.GetProp("_Name")} | named
    return {name: text.strip() for name, text in fields.items() if name}
