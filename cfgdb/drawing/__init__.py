"""Graphs and aligned pairs → self-contained SVG.

`marks` says which node or edge gets which colour. `molecules` and `networks` draw panels with any
marks, the second at the places that `layout` finds, and `figure` adds captions and a legend.
"""

from cfgdb.drawing.marks import Mark, Marks
from cfgdb.drawing.pictures import draw_graph, draw_pair

__all__ = ["Mark", "Marks", "draw_graph", "draw_pair"]
