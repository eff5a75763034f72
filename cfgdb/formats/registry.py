"""The table of file formats, and how a file's format is told."""

from contextlib import suppress
from typing import NamedTuple

from cfgdb.errors import suggest
from cfgdb.formats import delimited, jsonl, parquet, sdf, smi, table, tu, workbooks
from cfgdb.formats.bundles import Members
from cfgdb.formats.graphs import gml, graphml, gspan, node_link, tables
from cfgdb.formats.source import Input, Reader
from cfgdb.formats.table import TableOpener


class Format(NamedTuple):
    read: Reader
    suffixes: tuple[str, ...]
    """Empty for a format that is a folder or a zip of files that only make sense together."""
    open_table: TableOpener | None = None
    often_single: bool = False
    """Whether such files often hold one graph each, which is known by its file's name."""


def _tabular(open_table: TableOpener, *suffixes: str) -> Format:
    return Format(lambda file: table.read(file, open_table(file, "smiles")), suffixes, open_table)


FORMATS = {
    "csv": _tabular(delimited.open_table, ".csv"),
    "tsv": _tabular(delimited.open_table, ".tsv", ".tab"),
    "xlsx": _tabular(workbooks.open_table, ".xlsx", ".xlsm"),
    "parquet": _tabular(parquet.open_table, ".parquet", ".pq"),
    "smi": _tabular(smi.open_table, ".smi", ".smiles", ".ism", ".cxsmiles"),
    "sdf": Format(sdf.read, (".sdf", ".sd", ".mol"), often_single=True),
    "jsonl": Format(jsonl.read, (".jsonl", ".ndjson")),
    "json": Format(node_link.read, (".json",), often_single=True),
    "graphml": Format(graphml.read, (".graphml",), often_single=True),
    "gml": Format(gml.read, (".gml",), often_single=True),
    "gspan": Format(gspan.read, (".gspan", ".lg"), often_single=True),
    "tables": Format(tables.read, ()),
    "tu": Format(tu.read, ()),
}


def named_format(file: Input) -> Format | None:
    if (name := file.options.format) is None:
        return None
    if chosen := FORMATS.get(name.lower()):
        return chosen
    raise file.invalid(f"there is no format {name!r}. {suggest(name, FORMATS)}")


def evident_format(file: Input) -> Format | None:
    suffix = file.path.suffix.lower()
    if suffix in (".txt", ".data", ""):
        # A README in another encoding is no reason to refuse the folder that it lies in.
        with suppress(UnicodeDecodeError):
            return FORMATS["gspan"] if gspan.recognises(file) else None
    return next((each for each in FORMATS.values() if suffix in each.suffixes), None)


def bundle_format(bundle: Input, members: Members) -> Format | None:
    """The format of a folder or a zip as a whole, or None if its files stand alone."""
    if named := named_format(bundle):
        return None if named.suffixes else named
    if any(path.name.endswith("_A.txt") for path in members):
        return FORMATS["tu"]
    return FORMATS["tables"] if tables.recognises(members) else None


def format_of(file: Input) -> Format:
    if found := named_format(file) or evident_format(file):
        return found
    raise file.invalid(
        f"its name does not say what format it has. Give --format one of {', '.join(FORMATS)}."
    )
