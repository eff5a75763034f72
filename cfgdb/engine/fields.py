"""The fields that are computed for a result, and only when it asks for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cfgdb.drawing import draw_graph, draw_pair
from cfgdb.edits.alignment import Alignment
from cfgdb.edits.change import describe
from cfgdb.edits.script import script
from cfgdb.engine.differences import alignments, concept_edits
from cfgdb.engine.frames import Frame
from cfgdb.graph import MoleculeOptions


class Detail(NamedTuple):
    """A field that can be returned, but not used in an expression."""

    compute: Callable[[Frame], list[Any]]
    needs_index: bool = False
    is_picture: bool = False


def _graphs(frame: Frame) -> list[Any]:
    return [frame.view.graph(frame.collection, row).to_object() for row in frame.rows]


def _properties(frame: Frame) -> list[Any]:
    return [dict(frame.collection.table.head(row).properties) for row in frame.rows]


def _embeddings(frame: Frame) -> list[Any]:
    entries = (frame.view.node_entries(frame.collection, row) for row in frame.rows)
    return [frame.collection.fitted_index.vectors[nodes].tolist() for nodes in entries]


def _concepts(frame: Frame) -> list[Any]:
    entries = (frame.view.node_entries(frame.collection, row) for row in frame.rows)
    return [frame.collection.fitted_index.concepts[nodes].tolist() for nodes in entries]


def _graph_pictures(frame: Frame) -> list[Any]:
    molecules = frame.collection.descriptor.molecules
    return [draw_graph(frame.view.graph(frame.collection, row), molecules) for row in frame.rows]


def _aligned(show: Callable[[Alignment, MoleculeOptions], Any]) -> Callable[[Frame], list[Any]]:
    def compute(frame: Frame) -> list[Any]:
        return [show(pair, frame.collection.descriptor.molecules) for pair in alignments(frame)]

    return compute


GRAPH_DETAILS = {
    "graph": Detail(_graphs),
    "properties": Detail(_properties),
    "embeddings": Detail(_embeddings, needs_index=True),
    "concepts": Detail(_concepts, needs_index=True),
    "picture": Detail(_graph_pictures, is_picture=True),
}

HIT_DETAILS = {
    **GRAPH_DETAILS,
    "query": Detail(lambda frame: [query.name for query in frame.row_queries()]),
    "mapping": Detail(_aligned(lambda pair, _: pair.mapping)),
    "edits": Detail(_aligned(lambda pair, _: script(pair))),
    "edits_minimal": Detail(_aligned(lambda pair, _: pair.minimal)),
    "change": Detail(_aligned(describe)),
    "concept_edits": Detail(concept_edits),
    "picture": Detail(_aligned(draw_pair), is_picture=True),
}
