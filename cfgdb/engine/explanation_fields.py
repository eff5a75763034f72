"""The fields that EXPLAIN adds, in the user's node ids."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfgdb.drawing import draw_explained_pair, draw_explanation
from cfgdb.edits.alignment import Alignment
from cfgdb.edits.parts import part
from cfgdb.engine.differences import alignments
from cfgdb.engine.fields import HIT_DETAILS, Detail
from cfgdb.engine.frames import Explained, Frame
from cfgdb.graph import MoleculeOptions

_DECIMALS = 4

_Show = Callable[[Explained, MoleculeOptions], Any]


def _subgraph(explained: Explained, _: MoleculeOptions) -> dict[str, Any]:
    structure, explanation = explained.graph.structure, explained.explanation
    return {
        "directed": structure.directed,
        "nodes": [structure.node_object(node) for node in explanation.nodes],
        "edges": [structure.edge_object(edge) for edge in explanation.edges],
    }


def _evidence(explained: Explained, _: MoleculeOptions) -> list[dict[str, Any]]:
    return [
        {"id": graph_id, "outcome": outcome, "similarity": round(each.similarity, _DECIMALS)}
        for (graph_id, outcome), each in zip(
            explained.cited, explained.explanation.evidence, strict=True
        )
    ]


def _fidelity(explained: Explained, _: MoleculeOptions) -> dict[str, float]:
    return {
        "alone": round(explained.explanation.probability_alone, _DECIMALS),
        "without": round(explained.explanation.probability_without, _DECIMALS),
    }


def _node_scores(explained: Explained, _: MoleculeOptions) -> list[dict[str, Any]]:
    nodes = [{"id": node_id} for node_id in explained.graph.structure.node_ids]
    return _best_first(nodes, explained.explanation.node_scores)


def _edge_scores(explained: Explained, _: MoleculeOptions) -> list[dict[str, Any]]:
    ids, ends = explained.graph.structure.node_ids, explained.graph.structure.ends.tolist()
    edges = [{"source": ids[source], "target": ids[target]} for source, target in ends]
    return _best_first(edges, explained.explanation.edge_scores)


def _best_first(items: Sequence[dict[str, Any]], scores: NDArray[Any]) -> list[dict[str, Any]]:
    order = np.argsort(-scores, kind="stable").tolist()
    return [items[at] | {"score": round(float(scores[at]), _DECIMALS)} for at in order]


_SHOWN: dict[str, _Show] = {
    "prediction": lambda explained, _: explained.explanation.prediction,
    "probability": lambda explained, _: round(explained.explanation.probability, _DECIMALS),
    "cause": lambda explained, options: part(explained.graph, explained.explanation.nodes, options),
    "subgraph": _subgraph,
    "evidence": _evidence,
    "fidelity": _fidelity,
    "node_scores": _node_scores,
    "edge_scores": _edge_scores,
}


def _of(side: Callable[[Frame], Sequence[Explained]], show: _Show, **traits: bool) -> Detail:
    def compute(frame: Frame) -> list[Any]:
        return [show(each, frame.collection.descriptor.molecules) for each in side(frame)]

    return Detail(compute, **traits)


def _queries(frame: Frame) -> Sequence[Explained]:
    return frame.explained_queries


def _hits(frame: Frame) -> Sequence[Explained]:
    return frame.explained_hits


def _embedded(frame: Frame) -> list[NDArray[np.float32]]:
    structures = [each.graph.structure for each in frame.explained_queries]
    return list(frame.collection.fitted_index.embed(structures))


def _concepts(frame: Frame) -> list[Any]:
    concepts_of = frame.collection.fitted_index.codebook.concepts_of
    return [concepts_of(nodes).tolist() for nodes in _embedded(frame)]


def _both(frame: Frame) -> "zip[tuple[Alignment, Explained, Explained]]":
    return zip(alignments(frame), frame.explained_queries, frame.explained_hits, strict=True)


def _overlaps(frame: Frame) -> list[Any]:
    """The share of the edits whose node or edge is in the causal subgraph of a side that has it."""
    shares = []
    for alignment, query, hit in _both(frame):
        ours, theirs, inside = query.explanation, hit.explanation, 0
        for differences, before, after in (
            (alignment.nodes, set(ours.nodes), set(theirs.nodes)),
            (alignment.edges, set(ours.edges), set(theirs.edges)),
        ):
            inside += len(before.intersection(differences.deleted))
            inside += len(after.intersection(differences.added))
            inside += sum(a in before or b in after for a, b in differences.changed)
        total = alignment.edit_count
        shares.append(round(inside / total, _DECIMALS) if total else None)
    return shares


def _pair_pictures(frame: Frame) -> list[Any]:
    molecules = frame.collection.descriptor.molecules
    return [
        draw_explained_pair(alignment, query.explanation, hit.explanation, molecules)
        for alignment, query, hit in _both(frame)
    ]


EXPLAINED_GRAPH_DETAILS = {
    "query": HIT_DETAILS["query"],
    "graph": _of(_queries, lambda each, _: each.graph.to_object()),
    "properties": _of(_queries, lambda each, _: dict(each.graph.properties)),
    "embeddings": Detail(lambda frame: [nodes.tolist() for nodes in _embedded(frame)], True),
    "concepts": Detail(_concepts, needs_index=True),
    "picture": _of(
        _queries,
        lambda each, options: draw_explanation(each.graph, each.explanation, options),
        is_picture=True,
    ),
    **{name: _of(_queries, show) for name, show in _SHOWN.items()},
}

EXPLAINED_HIT_DETAILS = {
    **HIT_DETAILS,
    **{name: _of(_hits, show) for name, show in _SHOWN.items()},
    **{f"query.{name}": _of(_queries, show) for name, show in _SHOWN.items()},
    "overlap": Detail(_overlaps),
    "picture": Detail(_pair_pictures, is_picture=True),
}
