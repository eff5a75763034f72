"""The optimal matchings behind one pair's Δ, by node position."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from cfgdb.control import Control
from cfgdb.index.arrays import Counts, Reals, Vectors
from cfgdb.index.codebook import as_keys
from cfgdb.index.options import Penalties
from cfgdb.index.tiles import node_distances, tiled
from cfgdb.index.transport import pose, solve


class Factor(NamedTuple):
    concept: int
    nodes: list[int]


class FactorEdit(NamedTuple):
    """A substitution, or with one side missing a deletion or an insertion."""

    query: Factor | None
    hit: Factor | None
    cost: float


def match_nodes(
    query: Vectors, hit: Vectors, penalties: Penalties, control: Control
) -> tuple[Vectors, dict[int, int]]:
    """Squared distances of shape (query, hit), and a plan. It pairs equal nodes arbitrarily."""
    ours, theirs = _alike(as_keys(query)), _alike(as_keys(hit))
    distinct = node_distances(tiled(query, _firsts(ours)), hit, _firsts(theirs))
    distances = np.ascontiguousarray(distinct[_owners(theirs)][:, _owners(ours)].T)
    flows = _flows(distinct, _sizes(theirs), _sizes(ours), penalties, control)
    plan = {ours[a].pop(): theirs[b].pop() for b, a, amount in flows for _ in range(amount)}
    return distances, plan


def match_factors(
    query: Vectors,
    query_concepts: Counts,
    hit: Vectors,
    hit_concepts: Counts,
    penalties: Penalties,
    control: Control,
) -> list[FactorEdit]:
    """Every edit of the factor term. Their costs add up to it."""
    ours, our_means = _factors(query, query_concepts)
    theirs, their_means = _factors(hit, hit_concepts)
    distances = ((their_means[:, None] - our_means) ** 2).sum(axis=2)
    ones = np.ones(len(theirs), np.int32), np.ones(len(ours), np.int32)
    edits, deleted, inserted = [], dict(enumerate(ours)), dict(enumerate(theirs))
    for b, a, _ in _flows(distances, *ones, penalties, control):
        cost = penalties.substitute * float(distances[b, a])
        if cost < penalties.delete + penalties.insert or not distances[b, a]:
            pair = deleted.pop(a), inserted.pop(b)
            if distances[b, a] > 1e-12:
                edits.append(FactorEdit(*pair, cost))
    edits += (FactorEdit(factor, None, penalties.delete) for factor in deleted.values())
    edits += (FactorEdit(None, factor, penalties.insert) for factor in inserted.values())
    return edits


def _flows(
    distances: Vectors | Reals, hit: Counts, query: Counts, penalties: Penalties, control: Control
) -> list[tuple[int, int, int]]:
    """The hit item, query item and amount of each match."""
    _, flow = solve(pose(distances, hit, query, penalties), np.inf, control.flag)
    control.check()
    if hit.sum() <= query.sum():  # The columns are the larger side.
        flow = flow.T
    hits, queries = flow.nonzero()
    return list(zip(hits.tolist(), queries.tolist(), flow[hits, queries].tolist(), strict=True))


def _factors(embeddings: Vectors, concepts: Counts) -> tuple[list[Factor], Reals]:
    groups = _alike(concepts.tolist())
    means = np.array([embeddings[nodes].mean(axis=0, dtype=np.float64) for nodes in groups])
    return [Factor(int(concepts[nodes[0]]), nodes) for nodes in groups], means


def _alike(keys: list[bytes] | list[int]) -> list[list[int]]:
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return list(groups.values())


def _firsts(groups: list[list[int]]) -> Counts:
    return np.array([group[0] for group in groups], np.int32)


def _sizes(groups: list[list[int]]) -> Counts:
    return np.array([len(group) for group in groups], np.int32)


def _owners(groups: list[list[int]]) -> list[int]:
    owners = {position: owner for owner, group in enumerate(groups) for position in group}
    return [owners[position] for position in range(len(owners))]
