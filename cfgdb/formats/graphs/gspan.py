"""gSpan's text (Yan and Han 2002): a `t` line starts a graph, and `v` and `e` lines fill it."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from cfgdb.formats.graphs.records import Parsed, to_source
from cfgdb.formats.libraries.attributes import Attributed, Edge, Node, fold_arcs, to_scalar
from cfgdb.formats.source import Input, Source
from cfgdb.formats.values import show

_END = ["t", "#", "-1"]


class _Line(NamedTuple):
    number: int
    words: list[str]


def recognises(file: Input) -> bool:
    """Whether a file whose suffix says little, such as .txt, begins as gSpan's do."""
    first = next(_lines(file), None)
    return first is not None and first.words[0] == "t"


def read(file: Input) -> Source:
    if not recognises(file):
        raise file.invalid("a gSpan file starts with a line such as 't # 0'.")
    return to_source(file, partial(_parse, file))


def _lines(file: Input) -> Iterator[_Line]:
    with file.text() as text:
        for number, line in enumerate(text, 1):
            if (words := line.split()) and not words[0].startswith(("#", "%")):
                yield _Line(number, words)


def _parse(file: Input) -> Iterator[Parsed]:
    for block in _blocks(file):
        if len(block) > 1 or block[0].words != _END:
            yield _graph(block)


def _blocks(file: Input) -> Iterator[list[_Line]]:
    block: list[_Line] = []
    for line in _lines(file):
        if block and line.words[0] == "t":
            yield block
            block = []
        block.append(line)
    yield block


def _graph(block: list[_Line]) -> Parsed:
    attributes: dict[str, Any] = {}
    nodes: list[Node] = []
    edges: list[Edge] = []
    for number, words in block:
        match words:
            case ["v", node, *label] if len(label) <= 1:
                nodes.append((to_scalar(node), _labelled(label)))
            case ["e", source, target, *label] if len(label) <= 1:
                edges.append((to_scalar(source), to_scalar(target), _labelled(label)))
            case ["t"] | ["t", "#"]:
                pass
            case ["t", "#", graph_id, "*", support]:
                attributes = {"id": graph_id, "support": to_scalar(support)}
            case ["t", "#", graph_id, *rest]:
                name = {"name": " ".join(rest[1:])} if rest[1:] else {}
                attributes = {"id": graph_id} | _labelled(rest[:1]) | name
            case _:
                return (
                    f"Line {number} is {show(' '.join(words))}, not one of "
                    "'t # id', 'v id label' and 'e source target label'."
                )
    return Attributed(attributes, nodes, fold_arcs(edges) or edges, directed=False)


def _labelled(words: list[str]) -> dict[str, Any]:
    return {"label": to_scalar(words[0])} if words else {}
