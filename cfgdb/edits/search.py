"""The pairing of two graphs' nodes that leaves the fewest edits, within a fixed amount of work."""

import sys

import numpy as np

from cfgdb.edits.affinity import affinities
from cfgdb.edits.alignment import Alignment
from cfgdb.edits.coding import encode
from cfgdb.edits.growth import improve
from cfgdb.edits.isomorphism import isomorphism
from cfgdb.edits.pairing import FREE
from cfgdb.edits.proof import gain_ceiling, prove
from cfgdb.graph import Graph, Structure
from cfgdb.index.arrays import Vectors

EXACT_NODES = 8
"""Graphs of up to this size are always searched to the end."""

_FEWEST_ROUNDS = 16
_GROWTH_CELLS = 40_000_000
_ISOMORPHISM_ARCS = 60_000_000
_PROOF_STEPS = 8_000

_PROOF_NODES, _PROOF_GAP = 150, 4
"""With more nodes, or more edits above the lower bound, a proof hardly ever ends in its steps."""


def align(query: Graph, hit: Graph, distances: Vectors, plan: dict[int, int]) -> Alignment:
    """Repair a transport plan's pairing of node positions. The result never has more edits.

    `distances` (query nodes, hit nodes) holds the squared distances between node embeddings.
    """
    if query.structure.node_count <= hit.structure.node_count:
        partners, minimal = _search(query.structure, hit.structure, distances, plan)
        return Alignment(query, hit, dict(enumerate(partners)), minimal)
    inverse = {partner: node for node, partner in plan.items()}
    owners, minimal = _search(hit.structure, query.structure, distances.T, inverse)
    return Alignment(query, hit, {node: partner for partner, node in enumerate(owners)}, minimal)


def _search(
    smaller: Structure, larger: Structure, distances: Vectors, plan: dict[int, int]
) -> tuple[list[int], bool]:
    """A partner for each node of the smaller graph, and whether they are proven best."""
    ours, theirs = encode(smaller, larger)
    planned = np.array([plan.get(node, FREE) for node in range(smaller.node_count)], np.int32)
    affinity = affinities(ours, theirs, np.ascontiguousarray(distances, np.float32), planned)
    ceiling = gain_ceiling(ours, theirs)
    rounds = _FEWEST_ROUNDS + smaller.node_count // 2
    partners, gain = improve(ours, theirs, affinity, planned, ceiling, rounds, _GROWTH_CELLS)

    items = sum(graph.node_count + graph.edge_count for graph in (smaller, larger))
    if gain < ceiling == items:  # The graphs may be identical.
        twins = isomorphism(ours, theirs, _ISOMORPHISM_ARCS)
        # Counting the gain checks the hashes that it relied on.
        if twins is not None and improve(ours, theirs, affinity, twins, ceiling, 1, 1)[1] == items:
            partners, gain = twins, items

    if gain == ceiling:
        minimal = True
    elif larger.node_count <= EXACT_NODES:
        minimal = prove(ours, theirs, partners, gain, sys.maxsize)
    else:
        hopeful = larger.node_count <= _PROOF_NODES and ceiling - gain <= _PROOF_GAP
        minimal = hopeful and prove(ours, theirs, partners, gain, _PROOF_STEPS)
    return partners.tolist(), minimal
