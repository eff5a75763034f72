"""Two graphs with their nodes paired, and the differences that the pairing leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cfgdb.graph import Graph, NodeId, Structure


class Differences(NamedTuple):
    """Of nodes or of edges, by position."""

    deleted: list[int]
    """In the query."""
    added: list[int]
    """In the hit."""
    changed: list[tuple[int, int]]
    """In the query and in the hit: paired, but with another label, features or weight."""

    @property
    def in_query(self) -> set[int]:
        return {*self.deleted, *(ours for ours, _ in self.changed)}

    @property
    def in_hit(self) -> set[int]:
        return {*self.added, *(theirs for _, theirs in self.changed)}


@dataclass(frozen=True, eq=False)
class Alignment:
    query: Graph
    hit: Graph
    partners: dict[int, int]
    """From the position of a query node to that of its hit node."""
    minimal: bool = False
    """Whether it is proven that no pairing leaves fewer differences."""

    @property
    def mapping(self) -> list[list[NodeId]]:
        ours, theirs = self.query.structure.node_ids, self.hit.structure.node_ids
        return [[ours[node], theirs[partner]] for node, partner in sorted(self.partners.items())]

    @property
    def edit_count(self) -> int:
        return sum(
            len(kind.deleted) + len(kind.added) + len(kind.changed)
            for kind in (self.nodes, self.edges)
        )

    @cached_property
    def nodes(self) -> Differences:
        ours, theirs = (
            list(zip(graph.node_labels, graph.features.tolist(), strict=True))
            for graph in (self.query.structure, self.hit.structure)
        )
        return _differences(ours, theirs, self.partners)

    @cached_property
    def edges(self) -> Differences:
        """A directed edge is never paired with an undirected one."""
        query, hit = self.query.structure, self.hit.structure
        between = {(a, b): edge for edge, (a, b) in enumerate(hit.ends.tolist())}
        if not hit.directed:
            between |= {(b, a): edge for (a, b), edge in between.items()}
        images = ((self.partners.get(a), self.partners.get(b)) for a, b in query.ends.tolist())
        partners = {
            edge: between[image]
            for edge, image in enumerate(images)
            if image in between and query.directed == hit.directed
        }
        return _differences(edge_attributes(query), edge_attributes(hit), partners)


def edge_attributes(structure: Structure) -> list[tuple[object, object]]:
    weights = (1.0 if weight is None else weight for weight in structure.weights)
    return list(zip(structure.edge_labels, weights, strict=True))


def _differences(
    ours: Sequence[object], theirs: Sequence[object], partners: dict[int, int]
) -> Differences:
    taken = set(partners.values())
    return Differences(
        [position for position in range(len(ours)) if position not in partners],
        [position for position in range(len(theirs)) if position not in taken],
        [(a, b) for a, b in sorted(partners.items()) if ours[a] != theirs[b]],
    )
