"""Fitting an index aside from readers and writers, and swapping it in."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.jobs import holding
from cfgdb.engine.table import Table
from cfgdb.engine.writer import Writer
from cfgdb.graph import Graph
from cfgdb.index.arrays import Counts, Positions
from cfgdb.index.codebook import Codebook
from cfgdb.index.encoders import Sample
from cfgdb.index.options import IndexOptions
from cfgdb.index.snapshot import Index
from cfgdb.storage.environment import NoRoomError
from cfgdb.storage.records import Descriptor

PLENTY = 4096
"""The most graphs that a fit samples, and so the size past which refitting gains little."""

_SAMPLE_NODES = 200_000
_GRAPHS_PER_STEP = 512

Rows = dict[int, Counts]
"""The entries of each graph's nodes, by its row key."""


def wants_fit(collection: Collection) -> bool:
    descriptor, size = collection.descriptor, len(collection.table)
    if collection.index is None:
        return size > 0
    fitted_on = descriptor.fitted_on
    return descriptor.automatic_index and fitted_on < PLENTY and size >= 2 * fitted_on


class Indexer:
    def __init__(self, catalog: Catalog, device: str) -> None:
        self._catalog = catalog
        self._device = device
        self._fitting: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def refresh(self, seen: Collection, control: Control) -> None:
        """Fit the index if it still wants that.

        An old index will do while another fit or a write runs, and while the disk is full.
        """
        lock = self._fitting[seen.name]
        if seen.index is None:
            with holding(lock, control):
                self._fit(seen.name, None, control)
        elif self._catalog.is_ready_to_write and lock.acquire(blocking=False):
            try:
                with suppress(NoRoomError):
                    self._fit(seen.name, None, control)
            finally:
                lock.release()

    def create(self, name: str, options: IndexOptions, control: Control) -> Collection:
        with holding(self._fitting[name], control):
            return self._fit(name, options, control)

    def _fit(self, name: str, chosen: IndexOptions | None, control: Control) -> Collection:
        while True:
            with self._catalog.read() as view:
                before = view.collection(name)
                if chosen is None and not wants_fit(before):
                    return before
                options = chosen or before.index_options
                rows: Rows = {}
                index = None
                if len(before.table):
                    index = Index.empty(self._codebook(view, before, options, control))
                    index = self._encode_aside(view, before, index, rows, control)

            with self._catalog.write(control) as writer:
                now = writer.collection(name)
                if now.identity != before.identity:
                    continue
                descriptor = replace(now.descriptor, index_options=options.to_stored())
                if index is None:
                    writer.drop_index(descriptor)
                else:
                    descriptor = replace(
                        descriptor,
                        index_version=descriptor.index_version + 1,
                        fitted_on=len(before.table),
                        automatic_index=descriptor.automatic_index and chosen is None,
                    )
                    self._swap(writer, descriptor, index, rows, control)
                return writer.collection(name)

    def _codebook(
        self, view: View, collection: Collection, options: IndexOptions, control: Control
    ) -> Codebook:
        graphs = self._sample(view, collection, options.seed, control)
        width = collection.descriptor.feature_width
        return Codebook.fit(Sample(graphs, width), options, self._device, control)

    # The steps that depend on where the graphs are.

    def _sample(
        self, view: View, collection: Collection, seed: int, control: Control
    ) -> list[Graph]:
        rows = affordable(collection.table, drawn(collection.table.live_rows, seed))
        return [view.graph(collection, row) for row in rows]

    def _encode_aside(
        self, view: View, collection: Collection, index: Index, rows: Rows, control: Control
    ) -> Index:
        return encode(view, collection, index, rows, control)

    def _swap(
        self, writer: Writer, descriptor: Descriptor, index: Index, rows: Rows, control: Control
    ) -> None:
        swap(writer, descriptor, index, rows, control)


def drawn(graphs: Positions, seed: int) -> Positions:
    return np.random.default_rng(seed).permutation(graphs)[:PLENTY]


def affordable(table: Table, rows: Positions) -> Positions:
    """As many of the first rows as a fit has time for."""
    nodes = np.cumsum([table.head(row).node_count for row in rows])
    return rows[: nodes.searchsorted(_SAMPLE_NODES) + 1]


def swap(
    writer: Writer, descriptor: Descriptor, index: Index, rows: Rows, control: Control
) -> None:
    """Encode the graphs that were written since `rows` were, and install the index."""
    now = writer.collection(descriptor.name)
    index = encode(writer, now, index, rows, control)
    keys = map(now.table.key, now.table.live_rows)
    writer.install(descriptor, index, {key: rows[key] for key in keys})


def encode(view: View, collection: Collection, index: Index, rows: Rows, control: Control) -> Index:
    """Add to `rows` the entries of each of the collection's graphs that it lacks."""
    table = collection.table
    missing: Sequence[int] = [row for row in table.live_rows.tolist() if table.key(row) not in rows]
    for start in range(0, len(missing), _GRAPHS_PER_STEP):
        step = missing[start : start + _GRAPHS_PER_STEP]
        index, entries = index.encoded([view.structure(collection, row) for row in step])
        rows.update(zip(map(table.key, step), entries, strict=True))
        control.report("Indexing", start + len(step), len(missing))
    return index
