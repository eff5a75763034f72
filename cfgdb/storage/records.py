"""What is stored, and its bytes: MessagePack, with arrays as little-endian buffers."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

import msgpack
import numpy as np

from cfgdb.graph import Graph, MoleculeOptions, Properties, Structure, Value


class Head(NamedTuple):
    """All of a graph that a filter reads or an update changes, stored apart from its structure."""

    id: str | None
    label: Value
    properties: Properties
    smiles: str | None
    node_count: int
    edge_count: int

    @classmethod
    def of(cls, graph: Graph) -> Self:
        counts = graph.structure.node_count, graph.structure.edge_count
        return cls(graph.id, graph.label, graph.properties, graph.smiles, *counts)

    def with_structure(self, structure: Structure) -> Graph:
        return Graph(self.id, self.label, self.properties, self.smiles, structure)


@dataclass(frozen=True)
class Descriptor:
    """A collection's own record."""

    name: str
    number: int
    """Prefixes the keys of all that the collection holds. Never reused."""
    molecules: MoleculeOptions
    next_key: int = 0
    feature_width: int = 0
    label_kinds: list[str] = field(default_factory=list)
    """Which of "number" and "text" the labels have ever been."""
    property_kinds: dict[str, list[str]] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of the file behind each prefix of generated ids."""
    index_options: dict[str, Any] = field(default_factory=dict)
    index_version: int = 0
    fitted_on: int = 0
    """How many graphs there were when the index was fitted, or 0 while there is no index."""
    automatic_index: bool = True
    explainer_version: int = 0
    explainer_target: tuple[str, bool] | None = None
    """The field that the explainer predicts and whether it is a property, if there is one."""


def pack(plain: object) -> bytes:
    packed: bytes = msgpack.packb(plain)
    return packed


def pack_descriptor(descriptor: Descriptor) -> bytes:
    return pack(asdict(descriptor))


def unpack_descriptor(stored: bytes) -> Descriptor:
    fields = msgpack.unpackb(stored)
    return Descriptor(**fields | {"molecules": MoleculeOptions(**fields["molecules"])})


def unpack_head(stored: bytes) -> Head:
    return Head._make(msgpack.unpackb(stored))


def pack_structure(structure: Structure) -> bytes:
    return pack(
        (
            structure.node_ids,
            structure.node_labels,
            structure.features.astype("<f8").tobytes(),
            structure.ends.astype("<i4").tobytes(),
            structure.edge_labels,
            structure.weights,
            structure.directed,
            structure.node_properties,
            structure.edge_properties,
        )
    )


def unpack_structure(stored: bytes) -> Structure:
    node_ids, node_labels, features, ends, *rest = msgpack.unpackb(stored, use_list=False)
    return Structure(
        node_ids,
        node_labels,
        np.frombuffer(features, "<f8").reshape(len(node_ids), -1),
        np.frombuffer(ends, "<i4").reshape(-1, 2),
        *rest,
    )
