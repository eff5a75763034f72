"""Penalties fitted to a collection, so that one small edit costs about 1 (A.2 of CF-GDB).

The paper says only to apply micro-edits to sampled graphs, and to regress unit costs on the shifts
that they cause in concept histograms. A histogram cannot price a substitution, which multiplies a
squared distance, so a shift here is what each of Δ's six penalties multiplies.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cfgdb.control import Control
from cfgdb.graph import Structure
from cfgdb.index.arrays import Counts, Reals, Vectors
from cfgdb.index.options import PENALTY_NAMES, IndexOptions

FLOOR = 0.1
"""The least share of the paper's penalty, once scaled to the collection, that a fit may leave."""

_ROUNDS = 256
_MOST_NODES = 50_000
_PAPER = np.array([getattr(IndexOptions(), name) for name in PENALTY_NAMES])
_REVERSED = [0, 2, 1, 3, 5, 4]
"""Undoing an edit swaps its deletions and insertions."""


class Nodes(NamedTuple):
    embeddings: Vectors
    concepts: Counts


def fit_penalties(
    structures: Sequence[Structure],
    describe: Callable[[Structure], Nodes],
    seed: int,
    control: Control,
) -> Reals:
    """The penalties, in the order of PENALTY_NAMES, from micro-edits of graphs drawn at random.

    Every edit counts in both directions, because Δ should not prefer larger hits or smaller ones.
    """
    random = np.random.default_rng(seed)
    shifts, nodes = [], 0
    for done in range(_ROUNDS):
        control.report("Fitting penalties", done, _ROUNDS)
        graph, donor = (structures[at] for at in random.integers(len(structures), size=2))
        before = describe(graph)
        shifts += [shift(before, describe(edited)) for edited in micro_edits(graph, donor, random)]
        nodes += graph.node_count
        if nodes > _MOST_NODES:
            break
    control.report("Fitting penalties", _ROUNDS, _ROUNDS)
    forward = np.array(shifts)
    return regress(np.concatenate([forward, forward[:, _REVERSED]]))


def micro_edits(graph: Structure, donor: Structure, random: np.random.Generator) -> list[Structure]:
    """The graph with a leaf added, with a node replaced, and with an edge deleted if it has one.

    The new node is a copy of one of the donor's. Nodes keep their positions.
    """
    node, copied = random.integers([graph.node_count, donor.node_count])
    label = donor.node_labels[copied]
    alike = donor.features.shape[1] == graph.features.shape[1]
    features = donor.features[copied] if alike else graph.features[node]
    edge = int(random.integers(graph.edge_count)) if graph.edge_count else None
    graph = replace(graph, node_properties=(), edge_properties=())

    grown = replace(
        graph,
        node_ids=tuple(range(graph.node_count + 1)),
        node_labels=(*graph.node_labels, label),
        features=np.vstack([graph.features, features]),
        ends=np.vstack([graph.ends, np.array([node, graph.node_count], np.int32)]),
        edge_labels=(*graph.edge_labels, None if edge is None else graph.edge_labels[edge]),
        weights=(*graph.weights, None if edge is None else graph.weights[edge]),
    )
    substituted = replace(
        graph,
        node_labels=(*graph.node_labels[:node], label, *graph.node_labels[node + 1 :]),
        features=np.vstack([graph.features[:node], features, graph.features[node + 1 :]]),
    )
    if edge is None:
        return [grown, substituted]
    cut = replace(
        graph,
        ends=np.delete(graph.ends, edge, axis=0),
        edge_labels=graph.edge_labels[:edge] + graph.edge_labels[edge + 1 :],
        weights=graph.weights[:edge] + graph.weights[edge + 1 :],
    )
    return [grown, substituted, cut]


def shift(before: Nodes, after: Nodes) -> list[float]:
    """What each penalty multiplies when nodes are matched by position, and factors by concept."""
    kept = min(len(before.concepts), len(after.concepts))
    old, new = _factors(before), _factors(after)
    return [
        float(np.square(before.embeddings[:kept] - after.embeddings[:kept]).sum()),
        len(before.concepts) - kept,
        len(after.concepts) - kept,
        sum(float(np.square(old[concept] - new[concept]).sum()) for concept in old.keys() & new),
        len(old.keys() - new),
        len(new.keys() - old),
    ]


def regress(shifts: Reals) -> Reals:
    """Minimise |shifts · λ − 1|² over λ ≥ floor, for `shifts` of shape (edits, 6).

    The node and factor columns are correlated, so with no floor the fit often prices one at 0, and
    Δ goes blind to that kind of change. A penalty that no edit incurs keeps the paper's value,
    scaled as the floor is: so that the paper's penalties would price the mean edit at 1.
    """
    from scipy.optimize import nnls  # Slow to import, and most indices never need it.

    shifts = shifts[shifts.any(axis=1)]  # Replacing a node by its like is no edit.
    scaled = _PAPER / (shifts @ _PAPER).mean()
    floor = FLOOR * scaled
    excess, _ = nnls(shifts, 1 - shifts @ floor)
    penalties: Reals = np.where(shifts.any(axis=0), floor + excess, scaled)
    return penalties


def _factors(nodes: Nodes) -> dict[int, Vectors]:
    return {
        concept: nodes.embeddings[nodes.concepts == concept].mean(axis=0)
        for concept in np.unique(nodes.concepts).tolist()
    }
