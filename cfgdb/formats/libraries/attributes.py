"""Graphs whose parts carry free-form attributes → graph objects.

Libraries and file formats all model a graph this way. Here it is decided, once for all of them,
which attribute is the label, the features or the weight. The rest become properties.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from numbers import Integral
from typing import Any, NamedTuple

from cfgdb.errors import Error
from cfgdb.formats.cells import to_number
from cfgdb.formats.values import show
from cfgdb.graph import NodeId

GraphObject = dict[str, Any]
Attributes = Mapping[Any, Any]
Node = tuple[Any, Attributes]
Edge = tuple[Any, Any, Attributes]
Spellings = Mapping[str, tuple[str, ...]]
"""For each field, the attributes that may hold it, best first."""

GRAPH: Spellings = {
    "id": ("id", "graph_id"),
    "label": ("graph_label", "label", "y", "outcome", "class"),
    "smiles": ("smiles",),
}
NODE: Spellings = {
    # Drawing programs keep a caption in `label`, so the more specific name wins.
    "label": ("node_label", "label", "node_type", "atom_type", "atom", "element", "symbol", "type"),
    "features": ("features", "node_features", "feature", "feat", "node_attr", "attributes", "x"),
}
EDGE: Spellings = {
    "label": ("edge_label", "label", "edge_type", "bond_type", "bond", "type"),
    "weight": ("weight", "edge_weight"),
}

_PLAIN_NUMBER = re.compile(r"[-+.\deE]+")


class Attributed(NamedTuple):
    """A graph as its source has it."""

    attributes: Attributes
    nodes: Sequence[Node]
    edges: Sequence[Edge]
    directed: bool

    def node_roles(self) -> dict[str, Any]:
        names = _names(attributes for _, attributes in self.nodes)
        roles = find_roles(names, NODE)
        if (name := roles.get("features")) is not None:
            given = _plain(next(own[name] for _, own in self.nodes if name in own))
            has_y = "y" in map(_key, names)
            is_coordinate = _key(name) == "x" and has_y and not isinstance(given, list)
            if is_coordinate or isinstance(given, Mapping):
                del roles["features"]
        return roles

    def edge_roles(self) -> dict[str, Any]:
        return find_roles(_names(attributes for *_, attributes in self.edges), EDGE)

    def to_object(self, **named: str | None) -> GraphObject:
        """`named` says which graph attribute holds the `id`, the `label` or the `smiles`."""
        chosen = {field: name for field, name in named.items() if name}
        free = [name for name in self.attributes if name not in chosen.values()]
        roles = find_roles(free, GRAPH) | chosen
        attributes = _lifted(self.attributes, chosen.values())
        with naming_failures(attributes.get(roles.get("id"))):
            graph: GraphObject = {"properties": {}} | _fields(attributes, roles)
            if isinstance(graph.get("id"), int):
                graph["id"] = str(graph["id"])
            return graph | {
                "directed": self.directed,
                "nodes": list(self._node_objects()),
                "edges": list(self._edge_objects()),
            }

    def _node_objects(self) -> Iterator[GraphObject]:
        roles = self.node_roles()
        for name, attributes in self.nodes:
            try:
                yield {"id": _node_id(name)} | _fields(attributes, roles)
            except ValueError as cause:
                raise ValueError(f"node {show(name)}: {cause}") from None

    def _edge_objects(self) -> Iterator[GraphObject]:
        roles = self.edge_roles()
        seen = set()
        for source, target, attributes in self.edges:
            ends = _node_id(source), _node_id(target)
            try:
                if ends in seen:
                    raise ValueError("it is listed twice, and parallel edges are not supported")
                seen.add(ends)
                yield {"source": ends[0], "target": ends[1]} | _fields(attributes, roles)
            except ValueError as cause:
                raise ValueError(f"edge from {show(source)} to {show(target)}: {cause}") from None


@contextmanager
def naming_failures(graph_id: object) -> Iterator[None]:
    """Turn a ValueError into the error that names the graph."""
    try:
        yield
    except ValueError as cause:
        subject = "Invalid graph" if graph_id is None else f"Invalid graph {show(str(graph_id))}"
        raise Error("invalid_graph", f"{subject}: {cause}.") from None


def find_roles(names: Iterable[Any], spellings: Spellings) -> dict[str, Any]:
    """The name that holds each field, whatever its case, spaces, hyphens and underscores."""
    by_key = {_key(name): name for name in sorted(names, key=str)}
    roles = {}
    for field, candidates in spellings.items():
        if found := [by_key[key] for key in map(_key, candidates) if key in by_key]:
            roles[field] = found[0]
    return roles


def fold_arcs(arcs: Sequence[Edge]) -> list[Edge] | None:
    """The undirected edges, if every arc is listed once and has an equal reverse."""
    by_ends = {(source, target): attributes for source, target, attributes in arcs}
    if len(by_ends) < len(arcs):
        return None
    edges: dict[tuple[Any, Any], Edge] = {}
    for source, target, attributes in arcs:
        if by_ends.get((target, source)) != attributes:
            return None
        if (target, source) not in edges:
            edges[source, target] = source, target, attributes
    return list(edges.values())


def to_attributes(part: GraphObject, spellings: Spellings) -> dict[str, Any]:
    """A graph's, node's or edge's fields beside its properties, ready to be read back.

    A property that would be taken for a field stays apart, under `properties`.
    """
    attributes = {field: part[field] for field in spellings if field in part}
    for name, value in part.get("properties", {}).items():
        if name == "properties" or find_roles([name], spellings):
            attributes.setdefault("properties", {})[name] = value
        else:
            attributes[name] = value
    return attributes


@lru_cache(maxsize=4096)
def to_scalar(text: str) -> int | float | str:
    """The number that untyped text plainly spells, or else the text: 007 and 1,234 stay text."""
    number = to_number(text, ".") if _PLAIN_NUMBER.fullmatch(text) else None
    return text if number is None else number


def own_properties(attributes: Attributes) -> Attributes | None:
    """What is under `properties`, which a format without nesting holds as JSON text."""
    given = attributes.get("properties")
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            given = json.loads(given)
    return given if isinstance(given, Mapping) else None


def _lifted(attributes: Attributes, names: Iterable[str]) -> Attributes:
    """The same attributes, with the named ones moved out from under `properties`."""
    own = dict(own_properties(attributes) or {})
    lifted = {name: own.pop(name) for name in names if name in own and name not in attributes}
    return {**attributes, **lifted, "properties": own} if lifted else attributes


def _names(parts: Iterable[Attributes]) -> set[Any]:
    return {name for attributes in parts for name in attributes}


@lru_cache(maxsize=1024)
def _key(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name).casefold())


def _node_id(name: object) -> NodeId:
    if isinstance(name, Integral) and not isinstance(name, bool):
        return int(name)
    name = _plain(name)
    return name if type(name) is int else str(tuple(name) if isinstance(name, list) else name)


def _fields(attributes: Attributes, roles: Mapping[str, Any]) -> GraphObject:
    rest = dict(attributes)
    if (own := own_properties(attributes)) is not None:
        del rest["properties"]
    fields = {}
    for field, name in roles.items():
        value = _plain(rest.pop(name, None))
        if value is None or (field not in ("weight", "features") and _is_missing(value)):
            continue
        fields[field] = _features(value) if field == "features" else _only_item(value)
    properties: dict[str, Any] = {}
    for name, value in (*_flattened(rest), *_flattened(own or {})):
        if properties.setdefault(name, value) != value:
            raise ValueError(f"the property {show(name)} is given twice")
    return fields | {"properties": properties} if properties else fields


def _flattened(attributes: Attributes, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Properties are scalars, so nested names are joined with dots, and a list becomes JSON."""
    for key, given in attributes.items():
        name, value = f"{prefix}{key}", _plain(given)
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{name}.")
        elif isinstance(value, list):
            yield name, json.dumps(value, default=str)
        elif not _is_missing(value):
            yield name, value if isinstance(value, str | int | float) else str(value)


def _plain(value: Any) -> Any:
    """Arrays, tensors and their scalars as Python's own values."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _is_missing(value: object) -> bool:
    """NaN is how pandas, igraph and torch-geometric's data sets spell an absent value."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def _only_item(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _features(value: Any) -> Any:
    """Formats without lists hold them as text: `[0.5, 1]`, `0.5,1` or `0.5 1`."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    text = value.strip("[]() \t\r\n")
    try:
        return [float(word) for word in text.split("," if "," in text else None)]
    except ValueError:
        raise ValueError(f"features: expected a list of numbers, not {show(value)}") from None
