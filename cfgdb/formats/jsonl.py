"""JSON Lines: one graph object a line."""

import json
from collections.abc import Iterator
from typing import Any

from cfgdb.errors import suggest
from cfgdb.formats.source import Input, Records, Source
from cfgdb.results import Rejection


def read(file: Input) -> Source:
    chosen = {"label": file.options.label, "id": file.options.id, "smiles": file.options.smiles}
    moves = {field: key for field, key in chosen.items() if key is not None and key != field}
    total = sum(1 for _ in _lines(file))
    if next(_lines(file), (0, ""))[1].strip() in ("[", "{"):
        raise file.invalid("it is one JSON document, not a graph a line. Give --format json.")
    for field, key in moves.items():
        _require(file, key, field)
    notes = [f"Each graph's {field} comes from {key!r}." for field, key in moves.items()]
    return Source(file.name, notes, total, _records(file, moves))


def _lines(file: Input) -> Iterator[tuple[int, str]]:
    with file.text() as text:
        yield from ((number, line) for number, line in enumerate(text, 1) if line.strip())


def _records(file: Input, moves: dict[str, str]) -> Records:
    for position, (number, line) in enumerate(_lines(file), 1):
        try:
            graph = _decode(line)
        except ValueError as cause:
            yield Rejection(position, f"Line {number} is not a JSON object: {cause}.")
        else:
            graph.update({field: _take(graph, key) for field, key in moves.items()})
            yield file.record(position, graph)


def _decode(line: str) -> dict[str, Any]:
    try:
        graph = json.loads(line.rstrip())
    except json.JSONDecodeError as failure:
        raise ValueError(f"{failure.msg} (column {failure.colno})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(graph, dict):
        raise ValueError("each line must hold one graph, between { and }")
    return graph


def _properties(graph: dict[str, Any]) -> dict[str, Any]:
    properties = graph.get("properties")
    return properties if isinstance(properties, dict) else {}


def _take(graph: dict[str, Any], key: str) -> object:
    return graph.pop(key) if key in graph else _properties(graph).pop(key, None)


def _require(file: Input, key: str, option: str) -> None:
    """Refuse an option that names something no record has."""
    seen: set[str] = set()
    for _, line in _lines(file):
        try:
            graph = _decode(line)
        except ValueError:
            continue
        seen.update(graph, _properties(graph))
        if key in seen:
            return
    raise file.invalid(f"--{option} names {key!r}, which no record has. {suggest(key, seen)}")
