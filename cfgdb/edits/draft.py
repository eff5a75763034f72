"""A graph object while it is being edited. An edit that does not fit raises ValueError."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from cfgdb.errors import suggest
from cfgdb.formats.values import (
    about,
    show,
    to_features,
    to_node_id,
    to_properties,
    to_value,
    to_weight,
)
from cfgdb.graph import NodeId

_Item = dict[str, Any]
_Ends = tuple[NodeId, NodeId]

_CHECKS: dict[str, Callable[[object], object]] = {
    "id": to_node_id,
    "source": to_node_id,
    "target": to_node_id,
    "label": to_value,
    "features": lambda source: to_features(source).tolist() or None,
    "weight": to_weight,
    "properties": to_properties,
    "directed": to_value,
}

_KEYS = {
    "add_node": ("id", "label features properties"),
    "delete_node": ("id", "label features properties"),
    "relabel_node": ("id label", "old_label features old_features"),
    "set_features": ("id features", "old_features"),
    "add_edge": ("source target", "label weight properties directed"),
    "delete_edge": ("source target", "label weight properties"),
    "relabel_edge": ("source target label", "old_label weight old_weight"),
    "set_weight": ("source target weight", "old_weight"),
}
"""What each op must have, and what it may."""

_COMPARED = ("label", "features", "weight")


class Draft:
    def __init__(self, graph: _Item) -> None:
        """Takes over a checked graph object."""
        self._directed: bool = graph["directed"]
        self._nodes: dict[NodeId, _Item] = {node["id"]: node for node in graph["nodes"]}
        self._edges = {(edge["source"], edge["target"]): edge for edge in graph["edges"]}
        self._degrees = Counter(node_id for ends in self._edges for node_id in ends)

    def to_object(self) -> _Item:
        nodes, edges = list(self._nodes.values()), list(self._edges.values())
        return {"directed": self._directed, "nodes": nodes, "edges": edges}

    def apply(self, edit: object) -> None:
        op, fields = _read(edit)
        match op:
            case "add_node":
                if self._nodes.setdefault(fields["id"], fields) is not fields:
                    raise ValueError(f"there is already a node {show(fields['id'])}")
            case "delete_node":
                _expect(self._node(fields["id"]), fields, "")
                if self._degrees[fields["id"]]:
                    raise ValueError("the node still has edges. Delete them first")
                del self._nodes[fields["id"]]
            case "relabel_node" | "set_features":
                _update(self._node(fields["id"]), fields)
            case "add_edge":
                self._add_edge(fields)
            case "delete_edge":
                _expect(self._edge(fields), fields, "")
                ends = self._ends(fields)
                del self._edges[ends]
                self._degrees.subtract(ends)
            case _:
                _update(self._edge(fields), fields)

    def _add_edge(self, fields: _Item) -> None:
        directed = fields.pop("directed", self._directed)
        if not isinstance(directed, bool):
            raise ValueError(f"directed: expected true or false, not {show(directed)}")
        if directed != self._directed and self._edges:
            raise ValueError("a graph cannot have both directed and undirected edges")
        self._directed = directed
        ends = self._ends(fields)
        for node_id in ends:
            self._node(node_id)
        if ends in self._edges:
            raise ValueError("there is already such an edge")
        self._edges[ends] = fields
        self._degrees.update(ends)

    def _node(self, node_id: NodeId) -> _Item:
        if node_id not in self._nodes:
            raise ValueError(f"there is no node {show(node_id)}")
        return self._nodes[node_id]

    def _edge(self, fields: _Item) -> _Item:
        ends = self._ends(fields)
        if ends not in self._edges:
            raise ValueError(f"there is no edge from {show(ends[0])} to {show(ends[1])}")
        edge: _Item = self._edges[ends]
        return edge

    def _ends(self, fields: _Item) -> _Ends:
        """In the order in which the graph lists them, if it does."""
        ends = fields["source"], fields["target"]
        return ends[::-1] if not self._directed and ends[::-1] in self._edges else ends


def _read(edit: object) -> tuple[str, _Item]:
    if not isinstance(edit, Mapping) or not isinstance(op := edit.get("op"), str):
        raise ValueError("expected an object with an 'op'")
    if op not in _KEYS:
        raise ValueError(f"unknown op {show(op)}. {suggest(op, _KEYS)}")
    required, optional = map(str.split, _KEYS[op])
    for key in required:
        if key not in edit:
            raise ValueError(f"{key!r} is missing")
    fields = {}
    for key, given in edit.items():
        if key in required or key in optional:
            fields[key] = about(key, _CHECKS[key.removeprefix("old_")], given)
        elif key != "op":
            raise ValueError(f"unknown key {show(key)}. {suggest(str(key), required + optional)}")
    return op, fields


def _update(item: _Item, fields: _Item) -> None:
    _expect(item, fields, "old_")
    item.update((key, fields[key]) for key in _COMPARED if key in fields)


def _expect(item: _Item, fields: _Item, prefix: str) -> None:
    """Refuse an edit that was written for another graph."""
    for key in _COMPARED:
        if prefix + key in fields:
            found, stated = item.get(key), fields[prefix + key]
            if found != stated and not (key == "weight" and {found, stated} == {None, 1.0}):
                raise ValueError(f"the graph has the {key} {show(found)}, not {show(stated)}")
