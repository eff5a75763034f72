"""Encoders turn nodes into embeddings. One imports torch, so they are loaded on first use."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from numpy.typing import NDArray

from cfgdb.control import Control
from cfgdb.graph import Graph, Structure
from cfgdb.index.arrays import Positions, Vectors
from cfgdb.index.options import IndexOptions

Weights = dict[str, NDArray[Any]]

_CLASSES = {
    "structural": ("cfgdb.index.encoders.structural", "StructuralEncoder"),
    "gcn": ("cfgdb.index.encoders.gcn", "GcnEncoder"),
}

_CHUNK_SIZE = 20_000
"""Nodes plus edges in one forward pass: small enough for its arrays to stay in cache."""


class Sample(NamedTuple):
    """What a fit sees of a collection."""

    graphs: Sequence[Graph]
    feature_width: int

    @property
    def structures(self) -> list[Structure]:
        return [graph.structure for graph in self.graphs]


class Embeddings(NamedTuple):
    """The nodes of some graphs, in order. Nodes that are known to be alike share a row."""

    vectors: Vectors
    """Of length at most 1, and on the grid. Two rows may still be equal."""
    rows: Positions

    @property
    def by_node(self) -> Vectors:
        return self.vectors[self.rows]


class Encoder(Protocol):
    def __init__(self, weights: Weights) -> None: ...

    @classmethod
    def fit(
        cls,
        sample: Sample,
        options: IndexOptions,
        device: str,
        control: Control,
    ) -> Weights:
        """Everything that the encoder needs, learnt from a sample of the collection."""

    def encode(self, structures: Sequence[Structure]) -> Embeddings: ...


def encoder_class(name: str) -> type[Encoder]:
    module, attribute = _CLASSES[name]
    return cast(type[Encoder], getattr(import_module(module), attribute))


def chunks(structures: Sequence[Structure]) -> Iterator[Sequence[Structure]]:
    start = size = 0
    for stop, structure in enumerate(structures, 1):
        size += structure.node_count + structure.edge_count
        if size >= _CHUNK_SIZE or stop == len(structures):
            yield structures[start:stop]
            start, size = stop, 0
