"""networkx graphs ↔ graph objects."""

from typing import Any

import networkx as nx

from cfgdb.formats.libraries.attributes import (
    EDGE,
    GRAPH,
    NODE,
    Attributed,
    Edge,
    GraphObject,
    to_attributes,
)
from cfgdb.graph import Graph

_EDGE_ORDER = "_cfgdb_edge_order"
"""networkx forgets the order of edges, and which end of an undirected one came first. They are
kept on the object, since a list among the graph's attributes would break `write_graphml`."""


def read(value: object) -> GraphObject | None:
    return attributed(value).to_object() if isinstance(value, nx.Graph) else None


def attributed(network: Any) -> Attributed:
    # `read_graphml` leaves the file's defaults for its caller to apply.
    attributes = dict(network.graph)
    node_default = attributes.pop("node_default", {})
    edge_default = attributes.pop("edge_default", {})
    return Attributed(
        attributes,
        [(name, node_default | own) for name, own in network.nodes(data=True)],
        [(source, target, edge_default | own) for source, target, own in _edges(network)],
        network.is_directed(),
    )


def write(graph: Graph) -> Any:
    source = graph.to_object()
    network = nx.DiGraph() if graph.structure.directed else nx.Graph()
    network.graph.update(to_attributes(source, GRAPH))
    network.add_nodes_from((node["id"], to_attributes(node, NODE)) for node in source["nodes"])
    edges = [(e["source"], e["target"], to_attributes(e, EDGE)) for e in source["edges"]]
    network.add_edges_from(edges)
    setattr(network, _EDGE_ORDER, [edge[:2] for edge in edges])
    return network


def _edges(network: Any) -> list[Edge]:
    order = getattr(network, _EDGE_ORDER, [])
    if len(order) == network.number_of_edges() and all(network.has_edge(*ends) for ends in order):
        return [(*ends, network.edges[ends]) for ends in order]
    return list(network.edges(data=True))
