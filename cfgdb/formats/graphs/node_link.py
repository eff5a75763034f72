"""Node-link JSON, as networkx and D3 write it, and cfgdb's own graph objects.

`networkx.node_link_graph` is not used: it merges parallel edges and invents missing nodes.
"""

import json
from typing import Any

from cfgdb.formats.graphs.records import Parsed, to_source
from cfgdb.formats.libraries.attributes import Attributed, Edge, Node
from cfgdb.formats.source import Input, Source
from cfgdb.formats.values import show


def read(file: Input) -> Source:
    document = _document(file)
    if isinstance(document, dict) and list(document) == ["graphs"]:
        document = document["graphs"]
    items = document if isinstance(document, list) else [document]
    return to_source(file, lambda: map(_parse, items))


def _document(file: Input) -> Any:
    with file.text() as text:
        source = text.read()
    try:
        return json.loads(source)
    except json.JSONDecodeError as failure:
        problem = f"it is not JSON: {failure.msg} (line {failure.lineno}, column {failure.colno})."
        if failure.msg == "Extra data":
            problem += " If each line is a graph, give --format jsonl."
        raise file.invalid(problem) from None
    except (RecursionError, ValueError):
        raise file.invalid("its JSON is nested too deeply, or has too long a number.") from None


def _parse(item: object) -> Parsed:
    try:
        return _graph(item)
    except ValueError as cause:
        return f"It is not a node-link graph: {cause}."


def _graph(item: object) -> Attributed:
    if not isinstance(item, dict):
        raise ValueError(f"expected an object with 'nodes', not {show(item)}")
    rest = dict(item)
    if "links" in rest and "edges" in rest:
        raise ValueError("it has both 'links' and 'edges'")
    nodes = _objects(rest, "nodes")
    links = _objects(rest, "links" if "links" in rest else "edges")
    if not links and (stray := [key for key in rest if isinstance(rest[key], list) and rest[key]]):
        raise ValueError(f"edges go under 'links' or 'edges', and it has only {show(stray[0])}")
    directed = rest.pop("directed", None)
    if directed not in (True, False, None):
        raise ValueError(f"'directed' must be true or false, not {show(directed)}")
    if rest.pop("multigraph", False):
        for link in links:
            link.pop("key", None)  # It only tells parallel edges apart, and those are refused.
    if isinstance(rest.get("graph"), dict):
        rest = rest.pop("graph") | rest
    edges = [_edge(place, link) for place, link in enumerate(links)]
    return Attributed(rest, _nodes(nodes, edges), edges, bool(directed))


def _objects(graph: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = graph.pop(key, None) or []
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise ValueError(f"{key!r} must be a list of objects, not {show(items)}")
    return [dict(item) for item in items]


def _edge(place: int, link: dict[str, Any]) -> Edge:
    if link.get("source") is None or link.get("target") is None:
        raise ValueError(f"edge {place} needs a 'source' and a 'target'")
    return link.pop("source"), link.pop("target"), link


def _nodes(nodes: list[dict[str, Any]], edges: list[Edge]) -> list[Node]:
    """D3's nodes may have no ids. Its links then give their names, or their positions."""
    if any("id" in node for node in nodes):
        key = "id"
    elif any(isinstance(source, str) for source, *_ in edges):
        key = "name"
    else:
        return list(enumerate(nodes))
    for place, node in enumerate(nodes):
        if node.get(key) is None:
            raise ValueError(f"node {place} has no {key!r}")
    return [(node.pop(key), node) for node in nodes]
