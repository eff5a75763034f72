"""The check of one collection: its graphs, its models, its index, and its mirror in memory."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cfgdb.control import Control
from cfgdb.engine.collection import CODEBOOK, Collection
from cfgdb.engine.columns import kind_of
from cfgdb.engine.explainers import EXPLAINER
from cfgdb.graph import Structure
from cfgdb.index.arrays import GRID, Counts
from cfgdb.index.codebook import Codebook, as_keys
from cfgdb.index.options import IndexOptions
from cfgdb.index.snapshot import Index
from cfgdb.storage.inspection import UNREADABLE, Inspection
from cfgdb.storage.records import Descriptor, Head, pack_descriptor, unpack_head

_GRAPHS_PER_STEP = 512


class Problem(NamedTuple):
    collection: str | None
    graph: str | None
    """The id of the graph concerned, if there is one."""
    description: str


class Audit:
    """Each record is judged before anything relies on it, because kernels check no bounds."""

    def __init__(self, stored: Inspection, descriptor: Descriptor, control: Control) -> None:
        self._stored = stored
        self._descriptor = descriptor
        self._number = descriptor.number
        self._control = control
        self._problems: list[Problem] = []
        self.heads: dict[int, Head] = {}

    def run(self, in_memory: Collection | None) -> list[Problem]:
        self._read_heads()
        self._check_ids()
        index = self._read_index()
        self._check_graphs(index)
        self._check_explainer()
        if in_memory is not None and not self._problems:  # Damage would only be told twice.
            self._check_memory(in_memory)
        return self._problems

    def _found(self, description: str, key: int | None = None) -> None:
        graph = None if key is None else self.heads[key].id
        self._problems.append(Problem(self._descriptor.name, graph, description))

    # Graphs

    def _read_heads(self) -> None:
        descriptor = self._descriptor
        for key, packed in self._stored.numbered("heads", self._number):
            try:
                head = unpack_head(packed)
                usable, catalogued = isinstance(head.id, str), _is_catalogued(head, descriptor)
            except UNREADABLE:
                usable = False
            if not usable:
                self._found(f"The head of row {key} is unreadable.")
                continue
            self.heads[key] = head
            if not catalogued:
                self._found("It has a field that the collection does not list.", key)
            if key >= descriptor.next_key:
                self._found("A new graph could be given its row key.", key)

    def _check_ids(self) -> None:
        listed = dict(self._stored.ids(self._number))
        for key, head in self.heads.items():
            if listed.get(str(head.id)) != b"%d" % key:
                self._found("Its id does not lead to it.", key)
        for graph_id in sorted(listed.keys() - {str(head.id) for head in self.heads.values()}):
            self._found(f"The id {graph_id!r} leads to no graph.")

    def _keys_in(self, table: str, what: str) -> set[int]:
        """The keys of a table that has one record for each graph and no others."""
        keys = {key for key, _ in self._stored.numbered(table, self._number)}
        for key in sorted(self.heads.keys() - keys):
            self._found(f"Its {what} is missing.", key)
        for key in sorted(keys - self.heads.keys()):
            self._found(f"The {what} of row {key} belongs to no graph.")
        return keys & self.heads.keys()

    def _check_graphs(self, index: Index | None) -> None:
        keys = sorted(self._keys_in("structures", "structure"))
        indexed = self._keys_in("index_rows", "index row") if index else set()
        for start in range(0, len(keys), _GRAPHS_PER_STEP):
            step = keys[start : start + _GRAPHS_PER_STEP]
            sound = {key: structure for key in step if (structure := self._read_structure(key))}
            if index:
                self._check_rows(index, {key: sound[key] for key in sound if key in indexed})
            self._control.report(f"Checking {self._descriptor.name}", start + len(step), len(keys))

    def _read_structure(self, key: int) -> Structure | None:
        try:
            structure = self._stored.structure(self._number, key)
            sound = _fits(structure, self.heads[key], self._descriptor.feature_width)
        except UNREADABLE:
            sound = False
        if not sound:
            self._found("Its structure is unreadable, or does not match its head.", key)
            return None
        return structure

    # The index

    def _read_index(self) -> Index | None:
        """The codebook with its dictionary, unless there is none or it is unusable."""
        stored, number = self._stored, self._number
        if not self._descriptor.fitted_on:
            for table in ("entries", "index_rows"):
                if any(stored.numbered(table, number)):
                    self._found(f"It has {table!r}, but no index.")
            return None
        try:
            options = IndexOptions(**self._descriptor.index_options)
            codebook = Codebook.from_bytes(options, stored.model(number, CODEBOOK) or b"")
            vectors, concepts = stored.entries(number, codebook.centroids.shape[1])
        except UNREADABLE:
            self._found("The index's codebook or dictionary is missing or unreadable.")
            return None
        if [entry for entry, _ in stored.numbered("entries", number)] != list(range(len(vectors))):
            self._found("Entries are missing from the index's dictionary.")
            return None
        if repeats := len(vectors) - len(set(as_keys(vectors))):
            self._found(f"{repeats:,} of the dictionary's entries repeat another.")
        for entry in np.flatnonzero(codebook.concepts_of(vectors) != concepts):
            self._found(f"Entry {entry} of the dictionary is not in its nearest concept.")
        return Index.empty(codebook).with_entries(vectors, concepts)

    def _check_rows(self, index: Index, structures: Mapping[int, Structure]) -> None:
        fresh = index.embed(list(structures.values()))
        for key, embeddings in zip(structures, fresh, strict=True):
            entries = self._read_row(key, len(embeddings), len(index.vectors))
            if entries is None:
                self._found("Its index row does not give each node an entry.", key)
            # Another processor may round a coordinate to the next step of the grid.
            elif not np.abs(index.vectors[entries] - embeddings).max() <= GRID:
                self._found("Its indexed embeddings are not those of its nodes.", key)

    def _read_row(self, key: int, nodes: int, dictionary_size: int) -> Counts | None:
        try:
            entries = self._stored.index_row(self._number, key)
        except UNREADABLE:
            return None
        return entries if len(entries) == nodes and _all_below(entries, dictionary_size) else None

    def _check_explainer(self) -> None:
        weights = self._stored.model(self._number, EXPLAINER)
        if self._descriptor.explainer_target is None:
            if weights is not None:
                self._found("It has an explainer's weights, but no explainer.")
            return
        from cfgdb.explainer.model import Explainer  # It imports torch.

        try:
            Explainer.from_bytes(weights or b"")
        except UNREADABLE:
            self._found("The explainer is missing or unreadable.")

    # Memory

    def _check_memory(self, held: Collection) -> None:
        """Against what opening would build, in which deleted graphs have no rows."""
        opened = Collection.open(self._stored, self._descriptor)
        rows = held.table.live_rows.tolist()
        if pack_descriptor(held.descriptor) != pack_descriptor(self._descriptor):
            self._found("Its description in memory is not the one on disk.")
        if list(map(held.table.key, rows)) != list(self.heads):
            self._found("The graphs in memory are not those on disk.")
            return
        index = held.index
        if _dictionary(index) != _dictionary(opened.index):
            self._found("The index's dictionary in memory is not the one on disk.")
            index = None
        for position, (row, key) in enumerate(zip(rows, self.heads, strict=True)):
            if held.table.head(row) != self.heads[key]:
                self._found("Its head in memory is not the one on disk.", key)
            if index and index.signature(row) != opened.fitted_index.signature(position):
                self._found("Its index row in memory is not the one on disk.", key)


def _is_catalogued(head: Head, descriptor: Descriptor) -> bool:
    return (head.label is None or kind_of(head.label) in descriptor.label_kinds) and all(
        kind_of(value) in descriptor.property_kinds.get(name, ())
        for name, value in head.properties.items()
    )


def _fits(structure: Structure, head: Head, feature_width: int) -> bool:
    nodes, edges = structure.node_count, structure.edge_count
    return (
        head.node_count == nodes == len(structure.node_labels) == len(set(structure.node_ids))
        and head.edge_count == edges == len(structure.edge_labels) == len(structure.weights)
        and len(structure.node_properties) in (0, nodes)
        and len(structure.edge_properties) in (0, edges)
        and structure.features.shape[1] in (0, feature_width)
        and _all_below(structure.ends, nodes)
    )


def _all_below(positions: Counts, size: int) -> bool:
    return bool(((positions >= 0) & (positions < size)).all())


def _dictionary(index: Index | None) -> tuple[bytes, ...] | None:
    if index is None:
        return None
    return index.codebook.centroids.tobytes(), index.vectors.tobytes(), index.concepts.tobytes()
