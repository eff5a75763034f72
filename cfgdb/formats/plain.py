"""Nodes and edges as JSON gives them, checked a column at a time, which is much the faster.

This only ever accepts. Whatever is faulty or needs converting is left to `objects`, which goes
item by item and names the fault.
"""

from collections.abc import Sequence
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfgdb.formats.values import INTEGERS, bounded, to_properties, to_value
from cfgdb.graph import Properties, Structure

NODE_KEYS = frozenset({"id", "label", "features", "properties"})
EDGE_KEYS = frozenset({"source", "target", "label", "weight", "properties"})

_IDS = frozenset({int, str})
_VALUES = frozenset({NoneType, bool, int, float, str})

_Column = tuple[Any, ...]


def plain_structure(nodes: Sequence[Any], edges: Sequence[Any], directed: bool) -> Structure | None:
    try:
        of_nodes, of_edges = _columns(nodes, NODE_KEYS), _columns(edges, EDGE_KEYS)
        return Structure(
            node_ids=_values(of_nodes["id"], _IDS),
            node_labels=_values(of_nodes["label"], _VALUES),
            features=_features(of_nodes["features"]),
            ends=_ends(of_nodes["id"], of_edges["source"] + of_edges["target"], directed),
            edge_labels=_values(of_edges["label"], _VALUES),
            weights=_weights(of_edges["weight"]),
            directed=directed,
            node_properties=_properties(of_nodes["properties"]),
            edge_properties=_properties(of_edges["properties"]),
        )
    except (ValueError, KeyError):
        return None


def _columns(items: Sequence[Any], known: frozenset[str]) -> dict[str, _Column]:
    _require(set(map(type, items)) <= {dict})
    used = set().union(*items)
    _require(used <= known)
    given = {key: tuple(map(dict.get, items, repeat(key))) for key in used}
    return dict.fromkeys(known, (None,) * len(items)) | given


def _values(column: _Column, allowed: frozenset[type]) -> _Column:
    """The column, if `to_value` would leave all of it as it is."""
    if _is_blank(column):
        _require(NoneType in allowed or not column)
        return column
    kinds = set(map(type, column))
    _require(kinds <= allowed)
    if kinds == {int}:
        _require(min(column) in INTEGERS and max(column) in INTEGERS)
    elif kinds == {str}:
        to_value("".join(column))
    else:
        for value in column:
            to_value(value)
    return column


def _features(column: _Column) -> NDArray[np.float64]:
    if _is_blank(column):
        return np.empty((len(column), 0))
    _require(set(map(type, column)) == {list} and len(set(map(len, column))) == 1)
    numbers = _values_as_floats(tuple(chain.from_iterable(column)))
    return numbers.reshape(len(column), len(column[0]))


def _weights(column: _Column) -> _Column:
    return column if _is_blank(column) else tuple(_values_as_floats(column).tolist())


def _values_as_floats(column: _Column) -> NDArray[np.float64]:
    if set(map(type, column)) != {float}:
        _values(column, frozenset({int, float}))
    return bounded(np.fromiter(column, np.float64, len(column)))


def _ends(ids: _Column, named: _Column, directed: bool) -> NDArray[np.int32]:
    """`named` has the id of each edge's source, and then of each one's target."""
    places = dict(zip(ids, range(len(ids)), strict=True))
    _require(len(places) == len(ids) and set(map(type, named)) <= _IDS)
    ends = np.fromiter(map(places.__getitem__, named), np.int64, len(named)).reshape(2, -1)
    first, second = ends if directed else (np.minimum(*ends), np.maximum(*ends))
    pairs = np.sort(first * len(ids) + second)
    _require(not (pairs[1:] == pairs[:-1]).any())
    return ends.T.astype(np.int32, order="C")


def _properties(column: _Column) -> tuple[Properties, ...]:
    properties = () if _is_blank(column) else tuple(map(to_properties, column))
    return properties if any(properties) else ()


def _is_blank(column: _Column) -> bool:
    return not column or (column[0] is None and set(map(type, column)) == {NoneType})


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError
