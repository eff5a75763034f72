"""A folder or a zip with a table of nodes, one of edges and maybe one of graphs, keyed by graph."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

from cfgdb.formats import delimited, parquet, workbooks
from cfgdb.formats.bundles import Members, gunzipped, open_bundle
from cfgdb.formats.cells import Column
from cfgdb.formats.graphs.records import Parsed, to_source
from cfgdb.formats.headers import column_names, listing, matching
from cfgdb.formats.libraries.attributes import (
    NODE,
    Attributed,
    Spellings,
    find_roles,
    fold_arcs,
    to_scalar,
)
from cfgdb.formats.source import Input, Source
from cfgdb.formats.table import TableOpener, observe, settle
from cfgdb.formats.values import show

_OPENERS: dict[str, TableOpener] = {
    "csv": delimited.open_table,
    "tsv": delimited.open_table,
    "txt": delimited.open_table,
    "parquet": parquet.open_table,
    "xlsx": workbooks.open_table,
}
_FILE_NAME = re.compile(rf"(graphs|nodes|edges)\.({'|'.join(_OPENERS)})(\.gz)?", re.IGNORECASE)
_NUMBERED_FEATURE = re.compile(r"(?:features?|feat|attr|f|x)[\s_-]?(\d+)", re.IGNORECASE)

_GRAPH_ID = ("graph_id", "graph", "gid", "mol_id", "molecule_id", "compound_id")
_KEYS: dict[str, Spellings] = {
    "graphs": {"graph_id": (*_GRAPH_ID, "id")},
    "nodes": {"graph_id": _GRAPH_ID, "node_id": ("node_id", "node", "id", "atom_id", "name")},
    "edges": {
        "graph_id": _GRAPH_ID,
        "source": ("source", "source_id", "src", "src_id", "from", "u", "node_1"),
        "target": ("target", "target_id", "dst", "dst_id", "to", "v", "node_2"),
    },
}
"""The columns that each table needs, and their spellings. The graph's id comes first."""

_Entry = tuple[list[str], dict[str, Any]]
"""A row's keys and its attributes."""


def recognises(members: Members) -> bool:
    return {"nodes", "edges"} <= {kind for kind, _ in _table_files(members)}


def read(bundle: Input) -> Source:
    with open_bundle(bundle) as members:
        parts = _parts(bundle, members)
    notes = [f"{kind.capitalize()}: {note}" for kind, part in parts.items() for note in part.notes]
    if "graphs" not in parts or "directed" not in parts["graphs"].names:
        notes.append("Edges are undirected. A 'directed' column in graphs.csv can say otherwise.")
    key = parts["nodes"].graph_column
    named = bundle.with_options(id=bundle.options.id or key)
    return to_source(named, partial(_parse, bundle, key), *notes)


class _Part:
    """One of the tables, with its key columns found and the others typed."""

    def __init__(self, file: Input, kind: str) -> None:
        self._file = file
        self._table = _OPENERS[file.path.suffix[1:].lower()](file, "id")
        self.names = column_names(file, self._table.header)
        keys = self._key_columns(kind)
        self.graph_column = keys[0]
        self._keys = [self.names.index(name) for name in keys]
        # A list of features such as 0,5 must not be taken for a number with a decimal comma.
        has_lists = kind == "nodes" and (file.options.decimal or self._table.usual_mark) == "."
        as_text = find_roles(self.names, NODE).get("features") if has_lists else None
        columns = {place: Column(name) for place, name in enumerate(self.names) if name not in keys}
        typed = {
            place: column
            for place, column in columns.items()
            if column.name != as_text or column.name in ("x", "X")
        }
        for row in self._table.rows():
            observe(typed, row)
        mark, remarks = settle(file, typed.values(), self._table.usual_mark)
        self.notes = [*self._table.notes, *remarks]
        self._converters = {place: column.converter(mark) for place, column in columns.items()}
        self._features = _numbered_features(self.names) if kind == "nodes" else []

    def entries(self) -> Iterator[_Entry]:
        for row in self._table.rows():
            # Such a row may belong to any graph, so no graph can be trusted to be whole.
            if overflow := self._table.overflow(row):
                raise self._file.invalid(f"line {row.line} {overflow}.")
            cells = row.cells + [""] * (len(self.names) - len(row.cells))
            if blank := [self.names[place] for place in self._keys if not cells[place]]:
                raise self._file.invalid(f"line {row.line} has no {show(blank[0])}.")
            if all(cells[place] == self._table.header[place] for place in self._keys):
                continue  # Files that were joined end to end repeat their header.
            own: dict[str, Any]
            own = {self.names[at]: convert(cells[at]) for at, convert in self._converters.items()}
            if self._features:
                own["features"] = [own.pop(name) for name in self._features]
            yield [cells[place] for place in self._keys], own

    def _key_columns(self, kind: str) -> list[str]:
        wanted = self._file.options.id
        named = matching(self.names, wanted) if wanted else []
        found = {"graph_id": named[0]} if named else {}
        if kind == "graphs":  # There --id may name another column than the one that joins.
            found |= find_roles(self.names, {"graph_id": _GRAPH_ID})
        found = find_roles(set(self.names) - set(found.values()), _KEYS[kind]) | found
        for role in _KEYS[kind]:
            if role not in found:
                remedy = ", or name it with --id" if role == "graph_id" else ""
                raise self._file.invalid(
                    f"it needs a column called {role!r}{remedy}. {listing(self.names)}"
                )
        return [found[role] for role in _KEYS[kind]]


def _numbered_features(names: list[str]) -> list[str]:
    if matching(names, "features"):
        return []
    matches = filter(None, map(_NUMBERED_FEATURE.fullmatch, names))
    return [match[0] for match in sorted(matches, key=lambda match: int(match[1]))]


def _table_files(members: Members) -> list[tuple[str, Input]]:
    matches = ((_FILE_NAME.fullmatch(name.name), file) for name, file in members.items())
    return [(match[1].lower(), file) for match, file in matches if match]


def _parts(bundle: Input, members: Members) -> dict[str, _Part]:
    if not recognises(members):
        raise bundle.invalid("it needs tables with names such as nodes.csv and edges.csv.")
    files = _table_files(members)
    parts = {}
    for kind in _KEYS:
        found = [gunzipped(file) for each, file in files if each == kind]
        if len(found) > 1:
            raise bundle.invalid(f"it has {len(found)} tables of {kind}. Load one set at a time.")
        for file in found:
            with file.explaining_failures():
                parts[kind] = _Part(file, kind)
    return parts


def _parse(bundle: Input, key: str) -> Iterator[Parsed]:
    """Rows come in any order, so a temporary database sorts them by graph, on disk if need be."""
    with closing(sqlite3.connect("", check_same_thread=False)) as spool:
        spool.execute("CREATE TABLE entries (graph TEXT, kind TEXT, entry TEXT)")
        with open_bundle(bundle) as members:
            for kind, part in _parts(bundle, members).items():
                rows = (
                    (keys[0], kind, json.dumps([keys[1:], own])) for keys, own in part.entries()
                )
                spool.executemany("INSERT INTO entries VALUES (?, ?, ?)", rows)
        ordered = spool.execute(
            "SELECT * FROM entries ORDER BY min(rowid) OVER (PARTITION BY graph), rowid"
        )
        for graph_id, group in groupby(ordered, itemgetter(0)):
            entries: dict[str, list[_Entry]] = {kind: [] for kind in _KEYS}
            for _, kind, entry in group:
                entries[kind].append(json.loads(entry))
            yield _graph(key, graph_id, entries)


def _graph(key: str, graph_id: str, entries: dict[str, list[_Entry]]) -> Parsed:
    if len(entries["graphs"]) > 1:
        return f"Invalid graph {show(graph_id)}: the table of graphs lists it twice."
    attributes = entries["graphs"][0][1] if entries["graphs"] else {}
    directed = attributes.pop("directed", None)
    if directed not in (True, False, None):
        return f"Invalid graph {show(graph_id)}: 'directed' is {show(directed)}, not true or false."
    nodes = [(to_scalar(name), own) for (name,), own in entries["nodes"]]
    arcs = [
        (to_scalar(source), to_scalar(target), own) for (source, target), own in entries["edges"]
    ]
    edges = arcs if directed else fold_arcs(arcs) or arcs
    return Attributed(attributes | {key: graph_id}, nodes, edges, bool(directed))
