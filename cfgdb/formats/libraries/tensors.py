"""torch-geometric's `Data`, batches and data sets ↔ graph objects."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data, Dataset, HeteroData

from cfgdb.formats.libraries.attributes import Attributed, GraphObject, fold_arcs, naming_failures
from cfgdb.formats.values import show
from cfgdb.graph import Graph, Value

Columns = dict[str, list[Any]]
"""Each attribute's value on every node, or on every arc."""


def read(value: Any) -> GraphObject | list[GraphObject] | None:
    if isinstance(value, Batch):
        return [_to_object(data) for data in value.to_data_list()]
    if isinstance(value, Dataset):
        return [_to_object(data) for data in value]
    return _to_object(value) if isinstance(value, Data | HeteroData) else None


def write(graph: Graph) -> Any:
    structure = graph.structure
    # Each arc's edge: an undirected edge comes twice, the second time reversed.
    edges, ends = list(range(structure.edge_count)), structure.ends
    if not structure.directed:
        twice = np.flatnonzero(ends[:, 0] != ends[:, 1])
        edges, ends = edges + twice.tolist(), np.concatenate([ends, ends[twice, ::-1]])
    data = Data(
        edge_index=torch.tensor(ends.T, dtype=torch.long).contiguous(),
        num_nodes=structure.node_count,
        id=graph.id,
        smiles=graph.smiles,
        directed=structure.directed,
        # As text, so that graphs with different properties can share a batch.
        properties=json.dumps(graph.properties),
        y=torch.tensor([graph.label]) if isinstance(graph.label, int | float) else graph.label,
    )
    if structure.features.size:
        data.x = torch.tensor(structure.features, dtype=torch.float32)
    elif _are_integers(structure.node_labels):
        data.x = torch.tensor(structure.node_labels).unsqueeze(1)
    if structure.features.size or "x" not in data:
        data.node_label = _column(structure.node_labels)
    if structure.node_ids != tuple(range(structure.node_count)):
        data.node_id = list(structure.node_ids)
    data.edge_label = _column([structure.edge_labels[edge] for edge in edges])
    if any(weight is not None for weight in structure.weights):
        weights = [1.0 if weight is None else weight for weight in structure.weights]
        data.edge_weight = torch.tensor(weights)[edges]
    if structure.node_properties:
        data.node_properties = [json.dumps(own) for own in structure.node_properties]
    if structure.edge_properties:
        data.edge_properties = [json.dumps(structure.edge_properties[edge]) for edge in edges]
    return data


def _are_integers(values: Sequence[Value]) -> bool:
    return all(type(value) is int for value in values)


def _column(labels: Sequence[Value]) -> Any:
    if all(label is None for label in labels):
        return None
    return torch.tensor(labels) if _are_integers(labels) else list(labels)


def _to_object(data: Any) -> GraphObject:
    with naming_failures(_listed(getattr(data, "id", None))):
        graph = _attributed(data)
    return graph.to_object()


def _attributed(data: Any) -> Attributed:
    if not isinstance(data, Data):
        raise ValueError(f"expected Data, not {type(data).__name__}. Try to_homogeneous()")
    if "adj_t" in data or "adj" in data:
        raise ValueError("its edges must be in 'edge_index', not in an adjacency matrix")
    ends = _ends(data)
    count = data.num_nodes or 0
    attributes, node_columns, arc_columns = _sorted_by_owner(data, count, len(ends))
    _name_node_columns(node_columns)
    _name_arc_columns(arc_columns)
    _spread_targets(attributes)
    ids = node_columns.pop("node_id", range(count))
    arcs = []
    for (source, target), own in zip(ends, _rows(arc_columns, len(ends)), strict=True):
        if not (0 <= source < count and 0 <= target < count):
            raise ValueError(f"edge from {source} to {target}: there are only {count} nodes")
        arcs.append((ids[source], ids[target], own))
    edges = None if attributes.pop("directed", False) else fold_arcs(arcs)
    nodes = list(zip(ids, _rows(node_columns, count), strict=True))
    return Attributed(attributes, nodes, arcs if edges is None else edges, edges is None)


def _ends(data: Any) -> list[list[int]]:
    if data.edge_index is None:
        return []
    index = np.asarray(_listed(data.edge_index))
    if index.size and (index.ndim != 2 or len(index) != 2 or index.dtype.kind != "i"):
        raise ValueError(f"'edge_index' must be integers of shape (2, edges), not {index.shape}")
    return list(index.T.tolist())


def _sorted_by_owner(data: Any, nodes: int, arcs: int) -> tuple[dict[str, Any], Columns, Columns]:
    """The attributes of the graph, of its nodes and of its arcs, told apart by name and length."""
    attributes: dict[str, Any] = {}
    node_columns: Columns = {}
    arc_columns: Columns = {}
    for name, given in data.items():
        if name in ("edge_index", "num_nodes"):
            continue
        value = _listed(given)
        length = len(value) if isinstance(value, list) else None
        if name == "x" or name.startswith("node_"):
            _require_length(name, length, nodes, "node")
            node_columns[name] = value
        elif name in ("edge_attr", "edge_weight"):
            _require_length(name, length, arcs, "edge")
            arc_columns[name] = value
        elif (name.startswith("edge_") or name == "weight") and length == arcs:
            arc_columns[name] = value
        elif length == 1 and (nodes > 1 or name not in ("pos", "z")):
            attributes[name] = value[0]
        elif length == nodes:
            node_columns[name] = value
        elif length == arcs and name != "y":
            arc_columns[name] = value
        else:
            attributes[name] = value
    return attributes, node_columns, arc_columns


def _require_length(name: str, length: int | None, count: int, part: str) -> None:
    if length != count:
        raise ValueError(f"{show(name)} needs one row for each {part}: {count}, not {length}")


def _name_node_columns(columns: Columns) -> None:
    if "node_properties" in columns:
        columns["properties"] = columns.pop("node_properties")
    if "x" in columns:
        rows = _matrix(columns.pop("x"))
        is_label = "node_label" not in columns and _is_one_column(rows, int)
        columns["node_label" if is_label else "features"] = rows
    if "z" in columns and "node_label" not in columns:  # Atomic numbers.
        columns["node_label"] = columns.pop("z")


def _name_arc_columns(columns: Columns) -> None:
    if "edge_properties" in columns:
        columns["properties"] = columns.pop("edge_properties")
    if not (rows := _matrix(columns.pop("edge_attr", []))):
        return
    has_label = "edge_label" in columns or "edge_type" in columns
    if not has_label and _is_one_column(rows, int):
        columns["edge_label"] = rows
    elif "edge_weight" not in columns and _is_one_column(rows, float):
        columns["edge_weight"] = rows
    elif not has_label and all(map(_is_one_hot, rows)):
        columns["edge_label"] = [row.index(1) for row in rows]
    else:
        for number, column in enumerate(zip(*rows, strict=True), 1):
            columns[f"attribute_{number}"] = list(column)


def _spread_targets(attributes: dict[str, Any]) -> None:
    """Of several targets none is the label, and each can be named after ON."""
    if isinstance(targets := attributes.get("y"), list):
        del attributes["y"]
        names = ["y"] if len(targets) == 1 else [f"y_{n + 1}" for n in range(len(targets))]
        attributes.update(zip(names, targets, strict=True))


def _listed(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to_dense().tolist()
    return value.tolist() if isinstance(value, np.ndarray) else value


def _matrix(column: list[Any]) -> list[list[Any]]:
    return [row if isinstance(row, list) else [row] for row in column]


def _is_one_column(rows: list[list[Any]], kind: type) -> bool:
    return all(len(row) == 1 and type(row[0]) is kind for row in rows)


def _is_one_hot(row: list[Any]) -> bool:
    """Integer columns are codes, and `from_smiles` codes a single bond as 1, 0, 0."""
    return row.count(1) == 1 and row.count(0) == len(row) - 1 and type(row[0]) is float


def _rows(columns: Columns, count: int) -> list[dict[str, Any]]:
    return [{name: column[row] for name, column in columns.items()} for row in range(count)]
