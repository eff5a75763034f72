"""Undirected labelled graphs that are cheap to edit."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, NamedTuple, Self

import numpy as np

from cfgdb.index.arrays import Positions

Pair = tuple[int, int]
"""An edge's ends, the smaller first."""


def pair(a: int, b: int) -> Pair:
    return (a, b) if a < b else (b, a)


class Edit(NamedTuple):
    """Give a node or an edge a label. That adds an absent edge, and None deletes one."""

    target: int | Pair
    label: int | None


@dataclass(frozen=True)
class Graph:
    """Labels are small whole numbers, and 0 where a data set has none."""

    nodes: tuple[int, ...]
    edges: dict[Pair, int]

    @cached_property
    def neighbours(self) -> list[dict[int, int]]:
        """For each node, the label of its edge to each neighbour."""
        neighbours: list[dict[int, int]] = [{} for _ in self.nodes]
        for (a, b), label in self.edges.items():
            neighbours[a][b] = neighbours[b][a] = label
        return neighbours

    @cached_property
    def ends(self) -> Positions:
        return np.array(list(self.edges), np.int64).reshape(-1, 2)

    def star(self, node: int) -> tuple[int, ...]:
        """A node's label, then those of its edges in order."""
        return self.nodes[node], *sorted(self.neighbours[node].values())

    def edited(self, edits: Iterable[Edit]) -> Self:
        nodes, edges = list(self.nodes), dict(self.edges)
        for target, label in edits:
            if isinstance(target, int):
                assert label is not None
                nodes[target] = label
            elif label is None:
                del edges[target]
            else:
                edges[target] = label
        return type(self)(tuple(nodes), edges)

    def shuffled(self, random: Random) -> Self:
        order = random.sample(range(len(self.nodes)), len(self.nodes))
        moved = {old: new for new, old in enumerate(order)}
        edges = sorted((pair(moved[a], moved[b]), label) for (a, b), label in self.edges.items())
        return type(self)(tuple(self.nodes[old] for old in order), dict(edges))

    def to_object(self) -> dict[str, Any]:
        return {
            "nodes": [{"id": node, "label": label} for node, label in enumerate(self.nodes)],
            "edges": [
                {"source": a, "target": b, "label": label} for (a, b), label in self.edges.items()
            ],
        }
