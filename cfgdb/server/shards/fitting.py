"""One codebook for all shards: fitted on the coordinator, and installed by one commit."""

import numpy as np

from cfgdb.control import Control
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.indexer import Indexer, Rows, affordable, drawn
from cfgdb.engine.writer import Writer
from cfgdb.graph import Graph
from cfgdb.index.snapshot import Index
from cfgdb.server.shards.excerpts import Parts
from cfgdb.server.shards.views import ShardedView
from cfgdb.storage.records import Descriptor

_MOST_KEYS = 2_000_000
"""Up to this size, the sample is the very one that a single node would draw."""


class ShardedIndexer(Indexer):
    def _sample(
        self, view: View, collection: Collection, seed: int, control: Control
    ) -> list[Graph]:
        assert isinstance(view, ShardedView)
        view, name = view.under(control), collection.name
        stride = -(-len(collection.table) // _MOST_KEYS)
        stored = np.sort(np.concatenate(view.shards.ask_all("keys", name, stride=stride)))
        keys = drawn(stored, seed).tolist()
        heads = view.excerpt(name, Parts.NONE, keys=keys).part.table
        keys = list(map(heads.key, affordable(heads, heads.find(keys))))
        sample = view.excerpt(name, Parts.STRUCTURES, keys=keys)
        return [sample.graph(sample.part, row) for row in sample.part.table.find(keys)]

    def _encode_aside(
        self, view: View, collection: Collection, index: Index, rows: Rows, control: Control
    ) -> Index:
        assert isinstance(view, ShardedView)
        options, codebook = index.codebook.options.to_stored(), index.codebook.to_bytes()
        shards = view.under(control).shards
        shards.ask_all("stage", collection.name, options=options, codebook=codebook)
        return index

    def _swap(
        self, writer: Writer, descriptor: Descriptor, index: Index, rows: Rows, control: Control
    ) -> None:
        writer.install(descriptor, index, rows)
