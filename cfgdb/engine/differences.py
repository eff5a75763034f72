"""What differs between each hit of a frame and its query."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cfgdb.edits.alignment import Alignment
from cfgdb.edits.search import align
from cfgdb.engine.frames import Frame
from cfgdb.graph import Graph
from cfgdb.index.arrays import Vectors
from cfgdb.index.distance import DECIMALS
from cfgdb.index.matching import match_factors, match_nodes


class _Side(NamedTuple):
    graph: Graph
    embeddings: Vectors


def alignments(frame: Frame) -> list[Alignment]:
    """Found once for a frame, however many fields read them."""
    if "alignments" not in frame.memo:
        frame.memo["alignments"] = [
            align(
                query.graph,
                hit.graph,
                *match_nodes(
                    query.embeddings,
                    hit.embeddings,
                    frame.collection.index_penalties[0],
                    frame.control,
                ),
            )
            for query, hit in _sides(frame)
        ]
    found: list[Alignment] = frame.memo["alignments"]
    return found


def concept_edits(frame: Frame) -> list[Any]:
    return [_concept_edits(frame, query, hit) for query, hit in _sides(frame)]


def _concept_edits(frame: Frame, query: _Side, hit: _Side) -> list[dict[str, Any]]:
    concepts_of = frame.collection.fitted_index.codebook.concepts_of
    entries = []
    for edit in match_factors(
        query.embeddings,
        concepts_of(query.embeddings),
        hit.embeddings,
        concepts_of(hit.embeddings),
        frame.collection.index_penalties[1],
        frame.control,
    ):
        op = "substitute" if edit.query and edit.hit else "delete" if edit.query else "insert"
        entry: dict[str, Any] = {"op": op}
        for name, factor, side in (("query", edit.query, query), ("hit", edit.hit, hit)):
            if factor:
                node_ids = side.graph.structure.node_ids
                entry[f"{name}_concept"] = factor.concept
                entry[f"{name}_nodes"] = [node_ids[node] for node in factor.nodes]
        entries.append(entry | {"cost": round(edit.cost, DECIMALS)})
    return entries


def _sides(frame: Frame) -> Iterator[tuple[_Side, _Side]]:
    previous = ours = None
    for query, row in zip(frame.row_queries(), frame.rows, strict=True):
        if ours is None or query is not previous:
            if query.given:
                # Encoding it again is quick, and a large batch's embeddings would fill the memory.
                (embeddings,) = frame.collection.fitted_index.embed([query.given.structure])
                ours = _Side(query.given, embeddings)
            else:
                assert query.row is not None
                ours = _stored(frame, query.row)
        previous = query
        yield ours, _stored(frame, row)


def _stored(frame: Frame, row: int) -> _Side:
    entries = frame.view.node_entries(frame.collection, row)
    vectors = frame.collection.fitted_index.vectors
    return _Side(frame.view.graph(frame.collection, row), vectors[entries])
