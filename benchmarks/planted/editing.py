"""Random edits that keep a domain's constraints (C.1.1 of CF-GDB)."""

from collections.abc import Sequence
from random import Random

from benchmarks.planted.datasets import Domain
from benchmarks.planted.graphs import Edit, Graph, pair

_DRAWS_PER_EDIT = 8


class Editor:
    """Labels are drawn as often as the data set uses them, and no deletion splits a graph."""

    def __init__(self, graphs: Sequence[Graph], domain: Domain, random: Random) -> None:
        self._domain, self._random = domain, random
        self._node_labels = [label for graph in graphs for label in graph.nodes]
        self._edge_labels = [label for graph in graphs for label in graph.edges.values()]
        self._levels = set(self._node_labels)
        self._stars = {graph.star(node) for graph in graphs for node in range(len(graph.nodes))}

    def propose(self, graph: Graph, count: int) -> list[Edit]:
        """At most `count` different valid edits."""
        kinds = self._relabel, self._add_edge, self._delete_edge
        edits: dict[Edit, None] = {}
        for _ in range(count * _DRAWS_PER_EDIT):
            node = self._random.randrange(len(graph.nodes))
            if edit := self._random.choice(kinds)(graph, node):
                edits[edit] = None
            if len(edits) == count:
                break
        return list(edits)

    def _relabel(self, graph: Graph, node: int) -> Edit | None:
        if self._domain.ordered:
            label = graph.nodes[node] + self._random.choice((-1, 1))
        else:
            label = self._random.choice(self._node_labels)
        if label == graph.nodes[node] or label not in self._levels:
            return None
        return Edit(node, label) if self._allows(label, *graph.star(node)[1:]) else None

    def _add_edge(self, graph: Graph, node: int) -> Edit | None:
        if self._domain.reach < 2 or not graph.neighbours[node]:
            return None
        other = node
        for _ in range(self._random.randint(2, self._domain.reach)):
            other = self._random.choice(list(graph.neighbours[other]))
        if other == node or other in graph.neighbours[node]:
            return None
        label = self._random.choice(self._edge_labels)
        valid = all(self._allows(*graph.star(end), label) for end in (node, other))
        return Edit(pair(node, other), label) if valid else None

    def _delete_edge(self, graph: Graph, node: int) -> Edit | None:
        if not graph.neighbours[node]:
            return None
        other = self._random.choice(list(graph.neighbours[node]))
        for end, lost in (node, other), (other, node):
            left = (label for to, label in graph.neighbours[end].items() if to != lost)
            if not self._allows(graph.nodes[end], *left):
                return None
        return Edit(pair(node, other), None) if _has_detour(graph, node, other) else None

    def _allows(self, label: int, *edge_labels: int) -> bool:
        return not self._domain.valence or (label, *sorted(edge_labels)) in self._stars


def _has_detour(graph: Graph, start: int, goal: int) -> bool:
    """Whether a path joins two neighbours without the edge between them."""
    queue = [node for node in graph.neighbours[start] if node != goal]
    seen = {start, *queue}
    for node in queue:
        if goal in graph.neighbours[node]:
            return True
        queue += graph.neighbours[node].keys() - seen
        seen.update(graph.neighbours[node])
    return False
