"""Any graph as nodes and links. A pair shares one layout, that of the two laid over each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from cfgdb.drawing import svg
from cfgdb.drawing.figure import MIN_PANEL_WIDTH, Panels
from cfgdb.drawing.layout import Points, layout
from cfgdb.drawing.marks import Mark, Marks
from cfgdb.graph import Structure, Value

_PLAIN = Mark(svg.GREY)
_PLAIN_NODE: dict[str, object] = {"fill": "#eef0f3", "stroke": "#5f6670"}
_MAX_RADIUS = 13.0
_MIN_RADIUS = 1.3
_MIN_SHAPED_RADIUS = 2.5
_MIN_LABELLED_RADIUS = 5.5
_MAX_SPACING = 80.0
_MAX_SIDE = 680
_MAX_LABELLED_EDGES = 40
_MAX_LABEL_WIDTH = 84


def draw(
    structures: Sequence[Structure], marks: Sequence[Marks], partners: Mapping[int, int]
) -> Panels:
    """One graph, or two whose nodes `partners` pairs."""
    places = [np.arange(structures[0].node_count)]
    if len(structures) == 2:
        places.append(_places_in_overlay(structures[0], structures[1], partners))
    count = max(own.max() for own in places) + 1
    ends = np.vstack([own[graph.ends] for own, graph in zip(places, structures, strict=True)])
    wordy = any(any(graph.edge_labels) or any(graph.weights) for graph in structures)
    canvas = _fitted(layout(int(count), ends), wordy)
    drawings = [
        _Drawing(structure, own_marks, canvas.points[own], canvas.radius).write()
        for structure, own_marks, own in zip(structures, marks, places, strict=True)
    ]
    return Panels(drawings, canvas.width, canvas.height)


def _places_in_overlay(
    query: Structure, hit: Structure, partners: Mapping[int, int]
) -> NDArray[np.int64]:
    """A hit's node takes its partner's place, or a new one after the query's."""
    places = np.full(hit.node_count, -1)
    places[list(partners.values())] = list(partners)
    added = places < 0
    places[added] = query.node_count + np.arange(added.sum())
    return places


class _Canvas(NamedTuple):
    points: Points
    radius: float
    width: int
    height: int


def _fitted(points: Points, has_edge_labels: bool) -> _Canvas:
    """Scale a layout to pixels. More nodes get a larger panel, and then smaller circles."""
    spacing = 1.0
    if len(points) > 1:
        spacing = max(np.quantile(KDTree(points).query(points, [2])[0], 0.2), 1e-6)
    side = min(_MAX_SIDE, 260 + (90 if has_edge_labels else 26) * np.sqrt(len(points)))
    extent = np.maximum(np.ptp(points, axis=0), 1e-6)
    scale = min(side / extent.max(), _MAX_SPACING / spacing)
    radius = float(np.clip(0.38 * spacing * scale, _MIN_RADIUS, _MAX_RADIUS))
    margins = np.array([3.4, 3]) * radius + 6  # Room for a loop above a node, and a label below.
    size = np.maximum(extent * scale + 2 * margins, [MIN_PANEL_WIDTH, 0]).astype(int)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return _Canvas((points - centre) * scale + size / 2, radius, *size.tolist())


class _Drawing(NamedTuple):
    structure: Structure
    marks: Marks
    points: Points
    radius: float

    def write(self) -> str:
        labelled = self.radius >= _MIN_LABELLED_RADIUS
        labels = self._edge_labels() + self._node_labels() if labelled else ""
        return self._edges() + self._nodes() + labels

    def _edges(self) -> str:
        """One path for each mark keeps a large picture small. Marked edges lie on top."""
        lines: dict[Mark, list[str]] = defaultdict(list, {_PLAIN: []})
        heads: dict[Mark, list[str]] = defaultdict(list)
        for edge, (line, head, _) in enumerate(self._routes()):
            mark = self.marks.edges.get(edge, _PLAIN)
            lines[mark].append(line)
            heads[mark].append(head)
        parts = []
        for mark, own in lines.items():
            # A few marked edges must be found among thousands; thousands must not hide the rest.
            boost = 1.0 if mark is _PLAIN else float(np.clip(20 / np.sqrt(len(own)), 1.0, 2.4))
            width = boost * float(np.clip(self.radius / 7, 0.3 if mark is _PLAIN else 0.6, 1.4))
            opacity = 0.55 if len(own) > 300 else None
            if own:
                parts.append(svg.stroke("".join(own), mark, width, opacity=opacity))
            if arrows := "".join(heads[mark]):
                parts.append(svg.element("path", d=arrows, fill=mark.colour, opacity=opacity))
        return "".join(parts)

    def _routes(self) -> list[tuple[str, str, complex]]:
        """Each edge's line, its arrowhead if it has one, and where its label goes."""
        at = [complex(x, y) for x, y in self.points.tolist()]
        ends = [(source, target) for source, target in self.structure.ends.tolist()]
        directed, radius = self.structure.directed, self.radius
        present = set(ends) if directed else set()
        routes = []
        for source, target in ends:
            start, end = at[source], at[target]
            if source == target:
                reach = max(radius, 3)
                left, right = start + reach * (-2.4 - 3.6j), start + reach * (2.4 - 3.6j)
                curve, last, middle = f"C{_xy(left)} {_xy(right)} ", right, start - 3.3j * reach
            elif (target, source) in present:  # Opposite edges bow apart.
                last = (start + end) / 2 + 0.25j * (end - start)
                curve, middle = f"Q{_xy(last)} ", last
            else:
                curve, last, middle = "L", start, (start + end) / 2
                if abs((end - start).real) > 3 * abs((end - start).imag):
                    middle -= 10j  # A label would hide most of a level edge.
            head = ""
            if directed:
                back = (last - end) / (abs(last - end) or 1)
                tip, size = end + back * (radius + 1), max(0.75 * radius, 3)
                wings = (_xy(tip + back * size * turn) for turn in (1 + 0.42j, 1 - 0.42j))
                head, end = f"M{_xy(tip)}L{' '.join(wings)}z", tip + back * size * 0.8
            routes.append((f"M{_xy(start)}{curve}{_xy(end)}", head, middle))
        return routes

    def _nodes(self) -> str:
        groups: dict[Mark, list[list[float]]] = defaultdict(list, {_PLAIN: []})
        for node, point in enumerate(self.points.round(1).tolist()):
            groups[self.marks.nodes.get(node, _PLAIN)].append(point)
        parts = []
        for mark, points in groups.items():
            rare = mark is not _PLAIN and len(points) <= 50
            radius = max(self.radius, 4.0) if rare else self.radius
            paint = _PLAIN_NODE if mark is _PLAIN else svg.node_paint(mark)
            if radius < _MIN_SHAPED_RADIUS:
                parts.append(svg.dots(points, mark.colour, radius))
            elif shapes := "".join(svg.shape(mark.shape, point, radius) for point in points):
                parts.append(svg.element("g", shapes, stroke_width=min(radius / 4, 1.3), **paint))
        return "".join(parts)

    def _node_labels(self) -> str:
        """Inside the node if it fits, else below it if there is room. Ids stand in for none."""
        labels: Sequence[Value] = self.structure.node_labels
        if all(label is None for label in labels):
            labels = self.structure.node_ids
        size = min(1.25 * self.radius, 12.0)
        parts = []
        for (x, y), label in zip(self.points.tolist(), labels, strict=True):
            words = _written(label)
            fitting = min(size, 1.9 * self.radius / (svg.text_width(words, 1) or 1))
            if words and fitting >= 6.5:
                parts.append(svg.text(words, (x, y), fitting))
            elif words and self.radius == _MAX_RADIUS:
                parts.append(_tag(words, complex(x, y + self.radius + 9), svg.INK))
        return "".join(parts)

    def _edge_labels(self) -> str:
        """Labels and weights: all of them in a small graph, else those of a few marked edges."""
        structure = self.structure
        shown: Sequence[int] = range(structure.edge_count)
        if len(shown) > _MAX_LABELLED_EDGES or self.radius < _MAX_RADIUS:
            shown = sorted(self.marks.edges)
        if len(shown) > _MAX_LABELLED_EDGES:
            return ""
        routes = self._routes()
        parts = []
        for edge in shown:
            values = structure.edge_labels[edge], structure.weights[edge]
            if words := " ".join(filter(None, map(_written, values))):
                parts.append(_tag(words, routes[edge][2], "#555555"))
        return "".join(parts)


def _tag(words: str, at: complex, colour: str) -> str:
    """Text on a white patch, which keeps it readable over lines."""
    words = svg.clipped(words, _MAX_LABEL_WIDTH, 10)
    width = 0.9 * svg.text_width(words, 10) + 2
    left, top = at.real - width / 2, at.imag - 6
    patch = svg.element("rect", x=left, y=top, width=width, height=12, fill="#fff", opacity=0.85)
    return patch + svg.text(words, (at.real, at.imag), 10, fill=colour)


def _written(value: Value) -> str:
    if value is None:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _xy(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"
