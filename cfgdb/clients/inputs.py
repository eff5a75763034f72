"""Graphs and tables in this process → the files, text and rows that a request can carry.

Objects are loaded by way of a temporary file. They therefore get a file's rules, ids and report
from the one loader, whether it runs here or in a server.
"""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cfgdb.clients.paths import is_path, readable
from cfgdb.errors import Error
from cfgdb.formats import rows
from cfgdb.formats.libraries import from_library
from cfgdb.formats.libraries.attributes import GRAPH, find_roles
from cfgdb.formats.options import ReadOptions
from cfgdb.formats.values import show
from cfgdb.results import LoadReport, Progress, Rejection
from cfgdb.server.protocol import checked_options
from cfgdb.server.values import is_frame, plain

_ONE_AT_A_TIME = ("Dataset", "MolSupplier")
"""`from_library` would convert these whole, and fail whole for one bad graph."""


def load_objects(
    objects: object, options: ReadOptions, load: Callable[[Path], LoadReport], progress: Progress
) -> LoadReport:
    with TemporaryDirectory(prefix="cfgdb-") as scratch:
        if is_frame(objects):
            path = Path(scratch, "frame.csv")
            path.write_text(rows.frame_text(objects), "utf-8", newline="")
            return load(path)
        path = Path(scratch, "objects.jsonl.gz")
        reasons = _write(_items(objects), path, options, progress)
        report = load(path)
    rejected = [Rejection(at, reasons.get(at, reason)) for at, reason in report.rejected]
    return replace(report, rejected=rejected)


def side_table(table: object) -> str:
    """The text that `ReadOptions.labels` carries, so that no server is given a path."""
    if is_frame(table):
        return rows.frame_text(table)
    return rows.table_text(readable(table, "labels takes a frame or the path of a table"))


def property_rows(table: object, id_column: str | None) -> list[Any]:
    """The rows of `UPDATE … FROM`."""
    options = checked_options({"id": id_column})
    if is_frame(table):
        return list(rows.frame_rows(table, options))
    if not isinstance(table, Iterable) or isinstance(table, Mapping) or is_path(table):
        expectation = "set_properties() takes a frame, a list of dicts or the path of a table"
        return list(rows.read_rows(readable(table, expectation), options))
    return [row if id_column is None else _keyed(row, id_column) for row in table]


def _keyed(row: object, id_column: str) -> dict[str, Any]:
    if not isinstance(row, Mapping) or id_column not in row:
        raise Error("invalid_parameter", f"The row {show(row)} has no key {id_column!r}.")
    return {key: value for key, value in row.items() if key != id_column} | {"id": row[id_column]}


def _items(objects: object) -> Iterable[object]:
    lazy = any(kind.__name__.endswith(_ONE_AT_A_TIME) for kind in type(objects).__mro__)
    if isinstance(objects, Mapping):
        return [objects]
    if not lazy and (converted := from_library(objects)) is not None:
        return converted if isinstance(converted, list) else [converted]
    if not isinstance(objects, Iterable) or isinstance(objects, bytes):
        raise Error(
            "invalid_request", f"load() takes a path, graphs or a frame, not {show(objects)}."
        )
    return objects


def _write(
    items: Iterable[object], path: Path, options: ReadOptions, progress: Progress
) -> dict[int, str]:
    """Why each object that did not convert failed. Its line stays, so that no position shifts."""
    reasons = {}
    # With no time in the header, equal objects make an equal file, and so get the same ids.
    with gzip.GzipFile(path, "wb", compresslevel=1, mtime=0) as file:
        for position, graph in enumerate(_graphs(items), 1):
            if isinstance(graph, Error):
                reasons[position] = graph.message
                file.write(b"null\n")
            else:
                file.write(f"{json.dumps(_unassigned(graph, options))}\n".encode())
            if position % 256 == 0:
                progress("Converting", position, None)
    return reasons


def _graphs(items: Iterable[object]) -> Iterator[dict[str, Any] | Error]:
    for item in items:
        try:
            converted = plain(item, "graph")
        except Error as error:
            yield error
            continue
        # A batch or a data set among the items stands for its graphs.
        for graph in converted if isinstance(converted, list) and converted else [converted]:
            if isinstance(graph, dict):
                yield graph
            else:
                yield Error("invalid_graph", f"Expected a graph, not {show(graph)}.")


def _unassigned(graph: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
    """Let `label="y"` find the attribute that conversion has already taken for the label."""
    for field in GRAPH.keys() & graph.keys():
        name, properties = getattr(options, field), graph.get("properties") or {}
        if name and name != field and name not in properties and field in find_roles([name], GRAPH):
            graph[name] = graph.pop(field)
    return graph
