"""Graphs and aligned pairs → self-contained SVG.

`marks` and `causes` say which node or edge gets which colour. `molecules` and `networks` draw
panels with any marks, the second at the places that `layout` finds, and `figure` adds captions and
a legend.
"""

from cfgdb.drawing.pictures import (
    draw_explained_pair,
    draw_explanation,
    draw_graph,
    draw_matches,
    draw_pair,
)

__all__ = ["draw_explained_pair", "draw_explanation", "draw_graph", "draw_matches", "draw_pair"]
