"""Graphs as cfgdb holds them once they have been checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Value = bool | int | float | str | None
"""A label or a property. None is absent. Floats are finite and integers fit 64 bits."""

NodeId = int | str
Properties = dict[str, Value]

MAX_ID_BYTES = 500
"""Ids and collection names become LMDB keys, which hold 511 bytes."""


@dataclass(frozen=True, slots=True, eq=False)
class Structure:
    """At least one node, and edges between node positions. No two edges have the same ends."""

    node_ids: tuple[NodeId, ...]
    node_labels: tuple[Value, ...]
    features: NDArray[np.float64]
    """(nodes, width). The width is 0 in a graph without features."""
    ends: NDArray[np.int32]
    """(edges, 2): the source and the target. An undirected edge is listed once."""
    edge_labels: tuple[Value, ...]
    weights: tuple[float | None, ...]
    """An absent weight compares as 1."""
    directed: bool = False
    node_properties: tuple[Properties, ...] = ()
    """One entry per node, or no entries when no node has properties. Edges' are the same."""
    edge_properties: tuple[Properties, ...] = ()

    @property
    def node_count(self) -> int:
        return len(self.node_ids)

    @property
    def edge_count(self) -> int:
        return len(self.ends)

    def node_object(self, position: int) -> dict[str, Any]:
        return _present(
            id=self.node_ids[position],
            label=self.node_labels[position],
            features=self.features[position].tolist() or None,
            properties=dict(self.node_properties[position]) or None
            if self.node_properties
            else None,
        )

    def edge_object(self, position: int) -> dict[str, Any]:
        source, target = self.ends[position].tolist()
        return _present(
            source=self.node_ids[source],
            target=self.node_ids[target],
            label=self.edge_labels[position],
            weight=self.weights[position],
            properties=dict(self.edge_properties[position]) or None
            if self.edge_properties
            else None,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Graph:
    """A structure with its identity and outcomes. `properties` holds no None."""

    id: str | None
    label: Value
    properties: Properties
    smiles: str | None
    structure: Structure

    def to_object(self) -> dict[str, Any]:
        """The graph as users write it, ready for JSON. Absent values are left out."""
        structure = self.structure
        return _present(
            id=self.id,
            label=self.label,
            properties=dict(self.properties),
            smiles=self.smiles,
            directed=structure.directed,
            nodes=[structure.node_object(node) for node in range(structure.node_count)],
            edges=[structure.edge_object(edge) for edge in range(structure.edge_count)],
        )


@dataclass(frozen=True, slots=True)
class MoleculeOptions:
    """How a collection turns SMILES into nodes and edges, for its graphs and queries alike."""

    strip_salts: bool = False
    stereochemistry: bool = False
    """Whether labels carry CIP descriptors, as in `C(R)` and `double(E)`."""
    explicit_hydrogens: bool = False


def _present(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
