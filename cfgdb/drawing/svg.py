"""SVG elements as text. Users' text reaches a picture only through `text`."""

from collections.abc import Sequence
from html import escape
from unicodedata import east_asian_width

from cfgdb.drawing.marks import Mark, Shape

INK = "#222222"
GREY = "#8a8f98"
CHAR_WIDTH = 0.6
"""A generous width for one character, in font sizes. SVG cannot measure text before it is shown."""

Point = Sequence[float]


def element(name: str, content: str = "", /, **attributes: object) -> str:
    """`stroke_width=2` becomes `stroke-width="2"`, and an attribute that is None is left out."""
    written = "".join(
        f' {key.replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{content}</{name}>" if content else f"<{name}{written}/>"


def text(words: str, at: Point, size: float, **attributes: object) -> str:
    """One line, centred on `at` unless `text_anchor` says otherwise."""
    # Not every renderer knows `dominant-baseline`.
    x, y = at[0], at[1] + 0.35 * size
    return element("text", escape(_printable(words)), x=x, y=y, font_size=size, **attributes)


def text_width(words: str, size: float) -> float:
    cells = sum(1 + (east_asian_width(char) in "WF") for char in _printable(words))
    return cells * size * CHAR_WIDTH


def clipped(words: str, width: float, size: float) -> str:
    """As much of the text as fits the width."""
    kept = words[: int(width / (size * CHAR_WIDTH))]
    if kept == words and text_width(words, size) <= width:
        return words
    while kept and text_width(f"{kept}…", size) > width:
        kept = kept[:-1]
    return f"{kept}…"


def shape(kind: Shape, at: Point, radius: float, **attributes: object) -> str:
    """Shapes of one radius look about equally large."""
    x, y = at
    if kind == "circle":
        return element("circle", cx=x, cy=y, r=radius, **attributes)
    if kind == "square":
        half = 0.92 * radius
        return element(
            "rect", x=x - half, y=y - half, width=2 * half, height=2 * half, **attributes
        )
    r = 1.25 * radius
    outline = f"M{x - r:.1f} {y:.1f}l{r:.1f} {-r:.1f} {r:.1f} {r:.1f} {-r:.1f} {r:.1f}z"
    return element("path", d=outline, **attributes)


def dots(points: Sequence[Point], colour: str, radius: float) -> str:
    """Nodes too small for a shape to show. A browser takes in one path far faster than thousands
    of circles."""
    path = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in points)
    return element("path", d=path, stroke=colour, stroke_width=2 * radius, stroke_linecap="round")


def segment(start: Point, end: Point) -> str:
    """A straight line, as path data."""
    return f"M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}"


def stroke(path: str, mark: Mark, width: float, **attributes: object) -> str:
    return element(
        "path",
        d=path,
        fill="none",
        stroke=mark.colour,
        stroke_width=width,
        stroke_dasharray=" ".join(f"{length * width:.1f}" for length in mark.dashes) or None,
        **attributes,
    )


def blend(colour: str, other: str, share: float) -> str:
    """`colour` with a share of `other` mixed in. Both are written #rrggbb."""
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in channels).hex()


def node_paint(mark: Mark) -> dict[str, object]:
    """A fill that black text can be read on, inside an outline that shows on white."""
    return {"fill": blend(mark.colour, "#ffffff", 0.62), "stroke": blend(mark.colour, INK, 0.2)}


def _attribute(value: object) -> str:
    return f"{round(value, 2):g}" if isinstance(value, float) else escape(str(value))


def _printable(words: str) -> str:
    """XML forbids most control characters, even as references."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in words)
