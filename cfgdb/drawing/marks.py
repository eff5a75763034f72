"""Which nodes and edges stand out, and how. Nothing here draws."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cfgdb.edits.alignment import Alignment, Differences
from cfgdb.graph import Structure

Shape = Literal["circle", "square", "diamond"]


class Mark(NamedTuple):
    """A node takes the shape and an edge the dashes, so that colour is never the only sign."""

    colour: str
    shape: Shape = "circle"
    dashes: tuple[float, ...] = ()
    """The lengths of dashes and gaps, in line widths."""
    name: str = ""
    """What the legend calls it. A mark without a name is not listed."""


# The colours are Okabe and Ito's vermilion, blue, bluish green and orange.
DELETED = Mark("#D55E00", "diamond", (2.0, 1.2), "deleted")
ADDED = Mark("#0072B2", "circle", (), "added")
CHANGED = Mark("#009E73", "square", (0.8, 0.8), "changed")
MATCHED = Mark("#E69F00")


@dataclass(frozen=True)
class Marks:
    """The marks on one graph, by position."""

    nodes: Mapping[int, Mark] = field(default_factory=dict)
    edges: Mapping[int, Mark] = field(default_factory=dict)

    @property
    def used(self) -> set[Mark]:
        return {*self.nodes.values(), *self.edges.values()}


def mark_matches(structure: Structure, nodes: Set[int]) -> Marks:
    """The nodes, and the edges between them."""
    edges = (edge for edge, ends in enumerate(structure.ends.tolist()) if nodes >= set(ends))
    return Marks(dict.fromkeys(sorted(nodes), MATCHED), dict.fromkeys(edges, MATCHED))


def mark_differences(alignment: Alignment) -> tuple[Marks, Marks]:
    """The query's marks and the hit's."""
    nodes, edges = _both_sides(alignment.nodes), _both_sides(alignment.edges)
    return Marks(nodes[0], edges[0]), Marks(nodes[1], edges[1])


def _both_sides(differences: Differences) -> tuple[dict[int, Mark], dict[int, Mark]]:
    return (
        dict.fromkeys(differences.in_query, CHANGED) | dict.fromkeys(differences.deleted, DELETED),
        dict.fromkeys(differences.in_hit, CHANGED) | dict.fromkeys(differences.added, ADDED),
    )
