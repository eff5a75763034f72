"""Panels side by side, with their captions and a legend, as one SVG document."""

from collections.abc import Sequence
from typing import NamedTuple

from cfgdb.drawing import svg
from cfgdb.drawing.marks import Mark

MIN_PANEL_WIDTH = 200
_CAPTION_HEIGHT = 30
_LEGEND_HEIGHT = 26
_LEGEND_ENTRY_WIDTH = 112


class Panels(NamedTuple):
    """Drawings of one size, each with its origin at the top left."""

    drawings: list[str]
    width: int
    height: int


def figure(panels: Panels, captions: Sequence[str], legend: Sequence[Mark]) -> str:
    width = max(panels.width * len(captions), _LEGEND_ENTRY_WIDTH * len(legend))
    bottom = _CAPTION_HEIGHT + panels.height
    height = bottom + _LEGEND_HEIGHT * bool(legend)
    column = width / len(captions)
    parts = [svg.element("rect", width=width, height=height, fill="#ffffff")]
    for place, (drawing, caption) in enumerate(zip(panels.drawings, captions, strict=True)):
        middle = (place + 0.5) * column
        if place:
            divider = svg.segment((place * column, 8), (place * column, bottom - 4))
            parts.append(svg.element("path", d=divider, stroke="#dddddd"))
        shift = f"translate({middle - panels.width / 2:g} {_CAPTION_HEIGHT})"
        parts.append(svg.element("g", drawing, transform=shift))
        parts.append(svg.text(svg.clipped(caption, column - 8, 13), (middle, 17), 13))
    for place, mark in enumerate(legend):
        left = width / 2 + (place - len(legend) / 2) * _LEGEND_ENTRY_WIDTH + 10
        parts.append(_legend_entry(mark, left, bottom + _LEGEND_HEIGHT / 2 - 2))
    # `picture.svg#drawing` shows the panels alone, for a page that has captions of its own.
    panels_only = f"0 {_CAPTION_HEIGHT} {width} {panels.height}"
    parts.append(
        svg.element("view", id="drawing", viewBox=panels_only, preserveAspectRatio="xMidYMin")
    )
    return svg.element(
        "svg",
        "".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width,
        height=height,
        font_family="Helvetica, Arial, sans-serif",
        text_anchor="middle",
        fill=svg.INK,
    )


def _legend_entry(mark: Mark, left: float, middle: float) -> str:
    return (
        svg.stroke(svg.segment((left + 12, middle), (left + 34, middle)), mark, 3)
        + svg.shape(mark.shape, (left + 6, middle), 6, **svg.node_paint(mark))
        + svg.text(mark.name, (left + 40, middle), 12, text_anchor="start")
    )
