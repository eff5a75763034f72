"""A collection as one commit left it, and a consistent view of all of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from cfgdb.engine.table import Table
from cfgdb.errors import Error, suggest
from cfgdb.graph import Graph, Structure
from cfgdb.index.arrays import Counts
from cfgdb.index.codebook import Codebook
from cfgdb.index.options import IndexOptions, Penalties
from cfgdb.index.snapshot import Index
from cfgdb.storage.records import Descriptor
from cfgdb.storage.transaction import Transaction

CODEBOOK = "codebook"
"""The model name under which the encoder's weights and the centroids are stored."""


@dataclass(frozen=True)
class Collection:
    descriptor: Descriptor
    table: Table
    index: Index | None = None

    @classmethod
    def open(cls, transaction: Transaction, descriptor: Descriptor) -> Self:
        """Rebuild what is kept in memory from the store. Nothing is encoded."""
        number = descriptor.number
        heads = dict(transaction.heads(number))
        table = Table.of(list(heads), list(heads.values()))
        stored = transaction.model(number, CODEBOOK)
        if not descriptor.fitted_on or stored is None:
            return cls(descriptor, table)
        codebook = Codebook.from_bytes(IndexOptions(**descriptor.index_options), stored)
        index = (
            Index.empty(codebook)
            .with_entries(*transaction.entries(number, codebook.centroids.shape[1]))
            .with_graphs([transaction.index_row(number, key) for key in heads])
        )
        return cls(descriptor, table, index)

    @property
    def name(self) -> str:
        return self.descriptor.name

    @property
    def identity(self) -> tuple[int, int]:
        """What must not change under a fit: which collection it is, and its number of features."""
        return self.descriptor.number, self.descriptor.feature_width

    @property
    def index_options(self) -> IndexOptions:
        return IndexOptions(**self.descriptor.index_options)

    @cached_property
    def index_penalties(self) -> tuple[Penalties, Penalties]:
        """Those of the node term and of the factor term."""
        options = self.fitted_index.codebook.options
        return options.node_penalties, options.factor_penalties

    @property
    def index_version(self) -> int | None:
        return self.descriptor.index_version if self.index else None

    @property
    def fitted_index(self) -> Index:
        """For operators, which run only once the index that their plan needs has been fitted."""
        assert self.index is not None
        return self.index


class View:
    """The collections in memory, and a transaction that sees the same commit on disk."""

    def __init__(self, transaction: Transaction, collections: Mapping[str, Collection]) -> None:
        self.transaction = transaction
        self.collections = collections

    def collection(self, name: str) -> Collection:
        if name not in self.collections:
            advice = suggest(name, self.collections)
            raise Error("not_found", f"There is no collection {name!r}. {advice}")
        return self.collections[name]

    def row_of(self, collection: Collection, graph_id: str) -> int | None:
        key = self.transaction.key_of(collection.descriptor.number, graph_id)
        return None if key is None else collection.table.row_of(key)

    def stored_ids(self, collection: Collection, ids: Iterable[str]) -> set[str]:
        """Those of the ids that stored graphs have."""
        return {graph_id for graph_id in ids if self.row_of(collection, graph_id) is not None}

    def has_id_from(self, collection: Collection, beginning: str) -> bool:
        return self.transaction.has_id_from(collection.descriptor.number, beginning)

    def structure(self, collection: Collection, row: int) -> Structure:
        return self.transaction.structure(collection.descriptor.number, collection.table.key(row))

    def graph(self, collection: Collection, row: int) -> Graph:
        return collection.table.head(row).with_structure(self.structure(collection, row))

    def node_entries(self, collection: Collection, row: int) -> Counts:
        return self.transaction.index_row(collection.descriptor.number, collection.table.key(row))


def check_features(graph: Graph, width: int, name: str) -> None:
    """Refuse a graph whose features cannot be compared with the `width` that others have."""
    own = graph.structure.features.shape[1]
    if own and own != width:
        which = "A graph" if graph.id is None else f"Graph {graph.id!r}"
        raise Error(
            "invalid_graph",
            f"{which} has {own} features a node, but those in {name!r} have {width or 'none'}.",
        )
