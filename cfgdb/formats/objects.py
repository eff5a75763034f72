"""A user's graph object, as JSON would spell it → a checked Graph."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfgdb.errors import Error, suggest
from cfgdb.formats.plain import EDGE_KEYS, NODE_KEYS, plain_structure
from cfgdb.formats.values import (
    about,
    show,
    to_features,
    to_graph_id,
    to_node_id,
    to_properties,
    to_value,
    to_weight,
)
from cfgdb.graph import Graph, MoleculeOptions, NodeId, Properties, Structure, Value
from cfgdb.settings import Settings

__all__ = ["to_graph", "to_value"]

_GRAPH_KEYS = frozenset({"id", "label", "properties", "smiles", "directed", "nodes", "edges"})
_NO_FEATURES = np.empty(0)


class _Node(NamedTuple):
    label: Value
    features: NDArray[np.float64]
    properties: Properties


class _Edge(NamedTuple):
    ends: tuple[int, int]
    label: Value
    weight: float | None
    properties: Properties


def to_graph(
    source: object, options: MoleculeOptions, settings: Settings, parsed: Structure | None = None
) -> Graph:
    """Check a graph object. The error names the graph, the node or edge, and the cause.

    `parsed` is the structure of an object that has only a SMILES, if that is known already.
    """
    graph_id = None
    try:
        if isinstance(source, Mapping):
            graph_id = about("id", to_graph_id, source.get("id"))
        fields = _fields(source, _GRAPH_KEYS)
        smiles = about("smiles", _to_smiles, fields.get("smiles"))
        return Graph(
            id=graph_id,
            label=about("label", to_value, fields.get("label")),
            properties=to_properties(fields.get("properties")),
            smiles=smiles,
            structure=parsed or _structure(fields, smiles, options, settings),
        )
    except ValueError as cause:
        error = Error("invalid_graph", str(cause))
    except Error as refusal:
        error = refusal
    subject = "Invalid graph" if graph_id is None else f"Invalid graph {show(graph_id)}"
    stop = "" if error.message.endswith((".", "?")) else "."
    raise Error(error.code, f"{subject}: {error.message}{stop}")


def _structure(
    fields: Mapping[str, Any], smiles: str | None, options: MoleculeOptions, settings: Settings
) -> Structure:
    directed = about("directed", _to_flag, fields.get("directed"))
    nodes, edges = _items(fields, "nodes"), _items(fields, "edges")
    if smiles is not None:
        # RDKit is slow to import, and graphs that are not molecules never need it.
        from cfgdb.formats.molecules import to_structure

        if not nodes and (edges or directed):
            raise ValueError("'edges' and 'directed' need 'nodes': a SMILES has its own bonds")
        molecule = to_structure(smiles, options, settings)
        if not nodes or options != MoleculeOptions():
            return molecule
    if not nodes:
        raise ValueError("it needs 'smiles', or at least one node in 'nodes'")
    settings.enforce("max_nodes", len(nodes), "nodes")
    settings.enforce("max_edges", len(edges), "edges")
    plain = plain_structure(nodes, edges, directed)
    if plain is not None and plain.features.shape[1] <= settings.max_features:
        return plain
    by_id = _nodes(nodes, settings)
    links = _edges(edges, {node_id: place for place, node_id in enumerate(by_id)}, directed)
    return Structure(
        node_ids=tuple(by_id),
        node_labels=tuple(node.label for node in by_id.values()),
        features=np.array([node.features for node in by_id.values()]),
        ends=np.array([edge.ends for edge in links], np.int32).reshape(-1, 2),
        edge_labels=tuple(edge.label for edge in links),
        weights=tuple(edge.weight for edge in links),
        directed=directed,
        node_properties=_all_or_none([node.properties for node in by_id.values()]),
        edge_properties=_all_or_none([edge.properties for edge in links]),
    )


def _nodes(sources: Sequence[object], settings: Settings) -> dict[NodeId, _Node]:
    nodes: dict[NodeId, _Node] = {}
    for place, source in enumerate(sources):
        node_id = None
        try:
            if isinstance(source, Mapping):
                node_id = _required_id(source, "id")
            node = _node(_fields(source, NODE_KEYS))
            if node_id in nodes:
                raise ValueError("an earlier node has the same id")
            width = len(node.features)
            if not nodes:
                first_id, first_width = node_id, width
                settings.enforce("max_features", width, "features on a node")
            elif width != first_width:
                raise ValueError(
                    f"it has {width} features, but node {show(first_id)} has {first_width}"
                )
        except ValueError as cause:
            subject = f"nodes[{place}]" if node_id is None else f"node {show(node_id)}"
            raise ValueError(f"{subject}: {cause}") from None
        assert node_id is not None
        nodes[node_id] = node
    return nodes


def _node(fields: Mapping[str, Any]) -> _Node:
    features = fields.get("features")
    return _Node(
        about("label", to_value, fields.get("label")),
        _NO_FEATURES if features is None else about("features", to_features, features),
        to_properties(fields.get("properties")),
    )


def _edges(sources: Sequence[object], places: dict[NodeId, int], directed: bool) -> list[_Edge]:
    edges: dict[tuple[int, int], _Edge] = {}
    for place, source in enumerate(sources):
        ids = None
        try:
            fields = _fields(source, EDGE_KEYS)
            ids = _required_id(fields, "source"), _required_id(fields, "target")
            for node_id in ids:
                if node_id not in places:
                    raise ValueError(f"there is no node {show(node_id)}")
            ends = places[ids[0]], places[ids[1]]
            if ends in edges:
                raise ValueError("it is listed twice, and parallel edges are not supported")
            if not directed and ends[::-1] in edges:
                raise ValueError(
                    "it is parallel to its reverse. List it once, or set 'directed' to true"
                )
            edges[ends] = _Edge(
                ends,
                about("label", to_value, fields.get("label")),
                about("weight", to_weight, fields.get("weight")),
                to_properties(fields.get("properties")),
            )
        except ValueError as cause:
            subject = f"edge from {show(ids[0])} to {show(ids[1])}" if ids else f"edges[{place}]"
            raise ValueError(f"{subject}: {cause}") from None
    return list(edges.values())


def _fields(source: object, known: frozenset[str]) -> Mapping[str, Any]:
    if not isinstance(source, Mapping):
        raise ValueError(f"expected an object with keys such as 'id', not {show(source)}")
    for key in source:
        if key not in known:
            raise ValueError(
                f"unknown key {show(key)}. {suggest(str(key), known)} "
                "Data of your own goes under 'properties'"
            )
    return source


def _items(fields: Mapping[str, Any], key: str) -> Sequence[object]:
    items = fields.get(key)
    if items is None:
        return ()
    if isinstance(items, np.ndarray):
        items = items.tolist()
    if not isinstance(items, list | tuple):
        raise ValueError(f"{key!r} must be a list, not {show(items)}")
    return items


def _required_id(fields: Mapping[str, Any], key: str) -> NodeId:
    if key not in fields:
        raise ValueError(f"{key!r} is missing")
    return about(key, to_node_id, fields[key])


def _to_smiles(source: object) -> str | None:
    smiles = to_value(source)
    if smiles is None or isinstance(smiles, str):
        return smiles
    raise ValueError(f"expected text, not {show(smiles)}")


def _to_flag(source: object) -> bool:
    if source is None or isinstance(source, bool | np.bool_):
        return bool(source)
    raise ValueError(f"expected true or false, not {show(source)}")


def _all_or_none(properties: list[Properties]) -> tuple[Properties, ...]:
    return tuple(properties) if any(properties) else ()
