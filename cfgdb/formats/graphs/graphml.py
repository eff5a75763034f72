"""GraphML, a graph at a time.

networkx decodes the keys and the values. Its graphs are not used, since they merge repeated nodes,
invent missing ones and leave defaults unapplied.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, ParseError, iterparse
from xml.parsers import expat

from cfgdb.formats.graphs.records import Parsed, to_source
from cfgdb.formats.libraries.attributes import Attributed, Edge
from cfgdb.formats.source import Input, Source
from cfgdb.formats.values import show

_NS = "{http://graphml.graphdrawing.org/xmlns}"
_PLACEHOLDER_ID = "G"
"""yEd, igraph and TinkerPop call a file's one graph this, so it identifies nothing."""


def read(file: Input) -> Source:
    placeholder = _PLACEHOLDER_ID if _count_graphs(file) == 1 else None
    return to_source(file, partial(_parse, file, placeholder))


def _count_graphs(file: Input) -> int:
    """This first pass refuses entities where they are declared, before any can be expanded."""
    tags = Counter[str]()

    def refuse(*_: object) -> NoReturn:
        raise file.invalid("it declares XML entities, which are not supported.")

    parser = expat.ParserCreate(namespace_separator="}")
    parser.EntityDeclHandler = refuse
    parser.EndElementHandler = lambda tag: tags.update([tag.rpartition("}")[2]])
    try:
        with file.open() as stream:
            parser.ParseFile(stream)
    except (expat.ExpatError, LookupError, ValueError) as failure:
        raise file.invalid(f"it is not well-formed XML ({failure}).") from None
    return tags["graph"]


def _parse(file: Input, placeholder: str | None) -> Iterator[Parsed]:
    keys = _Keys()
    for element in _top_level(file):
        if element.tag == f"{_NS}key":
            try:
                keys.declare(element)
            except ValueError as cause:
                raise file.invalid(f"{cause}.") from None
        elif element.tag == f"{_NS}graph":
            try:
                yield _graph(element, keys, placeholder)
            except ValueError as cause:
                name = f" {show(element.get('id'))}" if element.get("id") else ""
                yield f"Invalid graph{name}: {cause}."


def _top_level(file: Input) -> Iterator[Element]:
    """The root's children, each forgotten once it has been read."""
    ancestors: list[Element] = []
    with file.open() as stream:
        try:
            for event, element in iterparse(stream, ("start", "end")):
                if event == "start":
                    if not element.tag.startswith("{"):  # Hand-written files omit the namespace.
                        element.tag = _NS + element.tag
                    ancestors.append(element)
                    continue
                ancestors.pop()
                if len(ancestors) == 1:
                    yield element
                    ancestors[0].remove(element)
        except ParseError as failure:
            raise file.invalid(f"it is not well-formed XML ({failure}).") from None


class _Keys:
    """The attributes that a file has declared, with their types and defaults."""

    def __init__(self) -> None:
        from networkx.readwrite.graphml import GraphMLReader

        self._reader = GraphMLReader()
        self._keys: dict[str | None, dict[str, Any]] = {}
        self._defaults: dict[str, dict[str, Any]] = {"graph": {}, "node": {}, "edge": {}}

    def declare(self, key: Element) -> None:
        name = key.get("attr.name") or key.get("id", "")
        kind = key.get("attr.type", "string")
        if kind not in self._reader.python_type:
            raise ValueError(f"the key {show(name)} has the unknown type {show(kind)}")
        self._keys[key.get("id")] = {"name": name, "type": self._reader.python_type[kind]}
        if (default := key.find(f"{_NS}default")) is not None:
            data = Element(f"{_NS}data", key=key.get("id", ""))
            data.text = default.text
            for part, defaults in self._defaults.items():
                if key.get("for", "all") in (part, "all"):
                    defaults.update(self._decode(data))

    def attributes(self, element: Element) -> dict[str, Any]:
        attributes = dict(self._defaults[element.tag.removeprefix(_NS)])
        for data in element.findall(f"{_NS}data"):
            attributes.update(self._decode(data))
        return attributes

    def _decode(self, data: Element) -> dict[str, Any]:
        if (key := self._keys.get(data.get("key"))) is None:
            raise ValueError(f"the key {show(data.get('key'))} is not declared")
        if key["type"] is not str:
            data.text = (data.text or "").strip() or None
        holder = Element("holder")
        holder.append(data)
        try:
            values = self._reader.decode_data_elements(self._keys, holder)
        except (KeyError, ValueError):
            raise ValueError(
                f"{show(key['name'])} is declared {key['type'].__name__}, but is {show(data.text)}"
            ) from None
        return {name: None if value == "" else value for name, value in values.items()}


def _graph(graph: Element, keys: _Keys, placeholder: str | None) -> Attributed:
    if graph.find(f"{_NS}hyperedge") is not None:
        raise ValueError("hyperedges are not supported")
    if graph.find(f"*/{_NS}graph") is not None:
        raise ValueError("graphs nested inside nodes are not supported")
    attributes = keys.attributes(graph)
    if graph.get("id") not in (None, "", placeholder):
        attributes.setdefault("id", graph.get("id"))
    nodes = [(_required(node, "id"), keys.attributes(node)) for node in graph.findall(f"{_NS}node")]
    edges = graph.findall(f"{_NS}edge")
    default = "true" if graph.get("edgedefault") == "directed" else "false"
    directions = {edge.get("directed", default) in ("true", "1") for edge in edges}
    if len(directions) > 1:
        raise ValueError("it mixes directed and undirected edges")
    directed = directions.pop() if directions else default == "true"
    return Attributed(attributes, nodes, [_edge(edge, keys) for edge in edges], directed)


def _edge(edge: Element, keys: _Keys) -> Edge:
    attributes = {"id": edge.get("id")} | keys.attributes(edge)
    return _required(edge, "source"), _required(edge, "target"), attributes


def _required(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise ValueError(f"one <{element.tag.removeprefix(_NS)}> has no {name!r}")
    return value
