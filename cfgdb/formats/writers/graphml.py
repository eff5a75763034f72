"""GraphML, through networkx: one document, with a <graph> element for each graph."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx
from networkx.readwrite.graphml import GraphMLWriter

from cfgdb.errors import Error
from cfgdb.formats.libraries.attributes import EDGE, GRAPH, NODE, Spellings, to_attributes
from cfgdb.formats.values import show
from cfgdb.formats.writers.escapes import escaped
from cfgdb.formats.writers.selection import GraphObject, Losses, Selection, spool

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_DEFAULTS = {"node_default", "edge_default"}
"""Names that networkx keeps for itself."""


def write(selection: Selection, path: Path, losses: Losses) -> None:
    writer = GraphMLWriter(prettyprint=False)
    # The keys must be declared first, and are known last. So each graph's element is set aside.
    with spool(selection, path) as elements, path.open("w", encoding="utf-8", newline="\n") as file:
        count = 0
        for graph in selection.graphs:
            writer.add_graph_element(_network(graph, losses))
            elements.append(_text(writer.xml[-1]))
            del writer.xml[-1]
            writer.attributes.clear()
            count += 1
        writer.xml.append(ElementTree.Comment("graphs"))
        head, _, tail = _text(writer.xml).partition("<!--graphs-->")
        file.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{head}')
        file.writelines(f"{element}\n" for element in elements)
        file.write(f"{tail}\n")
    if count > 1:
        losses.remark("The file holds several graphs, and many programs read only the first.")


def _network(graph: GraphObject, losses: Losses) -> nx.Graph:
    def text(value: Any) -> Any:
        return escaped(value, _NOT_XML, graph, losses) if isinstance(value, str) else value

    def data(part: GraphObject, spellings: Spellings) -> dict[str, Any]:
        values = to_attributes(part, spellings)
        for name, value in list(values.items()):
            # Readers take an empty element for an absent value.
            if name in _DEFAULTS or (value == "" and name not in spellings):
                values.setdefault("properties", {})[name] = values.pop(name)
        if values.get("label") == "":
            losses.add("Empty labels will read back as absent", graph)
        return {
            # GraphML has neither lists nor nesting.
            text(name): json.dumps(value) if isinstance(value, list | dict) else text(value)
            for name, value in values.items()
        }

    names = {node["id"]: text(str(node["id"])) for node in graph["nodes"]}
    if len(set(names.values())) < len(names):
        raise Error(
            "invalid_graph",
            f"GraphML's node ids are text, and as text graph {show(graph['id'])} has two that "
            "are the same. Choose another format.",
        )
    if any(isinstance(node_id, int) for node_id in names):
        losses.add("Node ids that are integers become text", graph)
    network = nx.DiGraph() if graph["directed"] else nx.Graph()
    network.graph.update(data(graph, GRAPH))
    network.add_nodes_from((names[node["id"]], data(node, NODE)) for node in graph["nodes"])
    network.add_edges_from(
        (names[edge["source"]], names[edge["target"]], data(edge, EDGE)) for edge in graph["edges"]
    )
    return network


def _text(element: ElementTree.Element) -> str:
    ElementTree.indent(element)
    # A parser turns a bare carriage return into a line feed.
    return ElementTree.tostring(element, "unicode").replace("\r", "&#13;")
