"""The fields that are computed for a result, and only when it asks for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cfgdb.engine.frames import Frame


class Detail(NamedTuple):
    """A field that can be returned, but not used in an expression."""

    compute: Callable[[Frame], list[Any]]
    needs_index: bool = False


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


GRAPH_DETAILS = {
    "graph": Detail(_graphs),
    "properties": Detail(_properties),
    "embeddings": Detail(_embeddings, needs_index=True),
    "concepts": Detail(_concepts, needs_index=True),
}

HIT_DETAILS = {
    "query": Detail(lambda frame: [query.name for query in frame.row_queries()]),
}
