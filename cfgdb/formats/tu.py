"""TU Dortmund data sets (Morris et al. 2020): cutting one numbering of nodes into graphs."""

import numpy as np
from numpy.typing import NDArray

from cfgdb.errors import Error, suggest
from cfgdb.formats.source import Input, Records, Source
from cfgdb.formats.tu_files import DataSet, Indices, Numbers, load
from cfgdb.formats.values import bounded, to_properties
from cfgdb.graph import Graph, Properties, Structure
from cfgdb.results import Rejection


def read(file: Input) -> Source:
    data = load(file)
    label = _label_attribute(file, data)
    cutter = _Cutter(file, data, label)
    notes = []
    if cutter.directed:
        notes.append("Not every edge is listed alike in both directions, so graphs are directed.")
    if cutter.repeats:
        notes.append(f"{cutter.repeats:,} edge lines repeat an earlier one, and count once.")
    if label is None and all(value is None for value in data.graph_labels):
        notes.append("The data set has no graph labels. --label can name a graph attribute.")
    return Source(file.name, notes, len(data.graph_labels), cutter.records())


def _label_attribute(file: Input, data: DataSet) -> str | None:
    if file.options.id or file.options.smiles:
        raise file.invalid("a TU data set has no columns for --id or --smiles to name.")
    label, names = file.options.label, _attribute_names(data.graph_attributes)
    if label is None or label == "label":
        return None
    if label not in names:
        raise file.invalid(
            f"--label names {label!r}, which is not a graph attribute. "
            f"{suggest(label, ['label', *names])}"
        )
    return label


class _Cutter:
    """Sorts a data set's nodes and edges by graph once, so that each graph is a slice."""

    def __init__(self, file: Input, data: DataSet, label: str | None) -> None:
        self._settings = file.settings
        self._data = data
        self._label = label
        self._faults: dict[int, str] = {}

        edges = self._distinct_edges(self._inner_edges())
        self.directed = not self._is_symmetric(edges)
        if not self.directed:
            edges = edges[data.ends[edges, 0] <= data.ends[edges, 1]]

        count = len(data.graph_labels)
        self._nodes = _grouped(np.arange(len(data.owners)), data.owners, count)
        self._edges = _grouped(edges, data.owners[data.ends[edges, 0]], count)

    def records(self) -> Records:
        for number in range(len(self._nodes)):
            try:
                graph = self._graph(number)
            except (ValueError, Error) as cause:
                yield Rejection(number + 1, f"Invalid graph: {str(cause).rstrip('.')}.")
            else:
                yield number + 1, graph

    def _inner_edges(self) -> Indices:
        owners = self._data.owners[self._data.ends]
        crossing = owners[:, 0] != owners[:, 1]
        self._blame(np.flatnonzero(crossing), "joins two graphs")
        return np.flatnonzero(~crossing)

    def _distinct_edges(self, edges: Indices) -> Indices:
        """The first line that lists each edge, ordered by the edges' keys."""
        keys = self._keys(self._data.ends[edges])
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        differing = ~self._alike(edges, edges[first[inverse]])
        self._blame(edges[differing], "repeats with other values, and parallel edges are refused")
        self.repeats = len(edges) - len(first) - int(differing.sum())
        return edges[first]

    def _is_symmetric(self, edges: Indices) -> bool:
        ends = self._data.ends[edges]
        reverse_keys = self._keys(ends[:, ::-1])
        order = np.argsort(reverse_keys)
        paired = np.array_equal(self._keys(ends), reverse_keys[order])
        return paired and bool(self._alike(edges, edges[order]).all())

    def _keys(self, ends: Indices) -> Indices:
        return ends[:, 0] * len(self._data.owners) + ends[:, 1]

    def _alike(self, edges: Indices, others: Indices) -> NDArray[np.bool_]:
        """Whether each pair of edge lines carries the same values."""
        data = self._data
        ours, theirs = data.edge_attributes[edges], data.edge_attributes[others]
        alike = np.isclose(ours, theirs, rtol=0, atol=0, equal_nan=True).all(axis=1)
        for labels in data.edge_labels, data.edge_gt:
            alike &= labels[edges] == labels[others]
        return np.asarray(alike)

    def _blame(self, edges: Indices, fault: str) -> None:
        for ends in self._data.ends[edges]:
            for graph in self._data.owners[ends].tolist():
                self._faults.setdefault(graph, f"the edge {ends[0] + 1}, {ends[1] + 1} {fault}")

    def _graph(self, number: int) -> Graph:
        if number in self._faults:
            raise ValueError(self._faults[number])
        structure = self._structure(self._nodes[number], self._edges[number])
        properties = _attributes(self._data.graph_attributes[number : number + 1])[0]
        label = self._data.graph_labels[number]
        if self._label is not None:
            if label is not None:
                properties["class"] = label
            label = properties.pop(self._label, None)
        return Graph(None, label, properties, None, structure)

    def _structure(self, nodes: Indices, edges: Indices) -> Structure:
        data = self._data
        if not len(nodes):
            raise ValueError("it has no nodes")
        self._settings.enforce("max_nodes", len(nodes), "nodes")
        self._settings.enforce("max_edges", len(edges), "edges")
        self._settings.enforce("max_features", data.node_attributes.shape[1], "features on a node")
        attributes = data.edge_attributes[edges]
        weighted = attributes.shape[1] == 1
        return Structure(
            node_ids=tuple(range(len(nodes))),
            node_labels=tuple(data.node_labels[nodes]),
            features=bounded(data.node_attributes[nodes]),
            ends=np.searchsorted(nodes, data.ends[edges]).astype(np.int32),
            edge_labels=tuple(data.edge_labels[edges]),
            weights=tuple(bounded(attributes[:, 0]).tolist()) if weighted else (None,) * len(edges),
            directed=self.directed,
            edge_properties=self._edge_properties(edges),
        )

    def _edge_properties(self, edges: Indices) -> tuple[Properties, ...]:
        attributes, truths = self._data.edge_attributes[edges], self._data.edge_gt[edges].tolist()
        if attributes.shape[1] > 1:
            properties = _attributes(attributes)
        elif truths.count(None) < len(truths):
            properties = [{} for _ in truths]
        else:
            return ()
        for each, truth in zip(properties, truths, strict=True):
            if truth is not None:
                each["edge_gt"] = truth
        return tuple(properties) if any(properties) else ()


def _grouped(items: Indices, groups: Indices, count: int) -> list[Indices]:
    """Each group's items, in their given order."""
    sizes = np.bincount(groups, minlength=count)
    return np.split(items[np.argsort(groups, kind="stable")], np.cumsum(sizes)[:-1])


def _attribute_names(attributes: Numbers) -> list[str]:
    width = attributes.shape[1]
    return ["attribute"] if width == 1 else [f"attribute_{n}" for n in range(1, width + 1)]


def _attributes(rows: Numbers) -> list[Properties]:
    """Each row as properties. NaN is how these files spell a missing measurement."""
    names = _attribute_names(rows)
    return [
        to_properties(dict(zip(names, row, strict=True)))
        for row in np.where(np.isnan(rows), np.array(None), rows).tolist()
    ]
