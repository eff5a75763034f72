"""Answers as HTML: a table for a notebook, or a page that needs no other file.

Users' text is always escaped. A picture is an image, in which browsers run no script, and only the
engine's word in `stats["pictures"]` makes a column one, since a stored property may look like SVG.
"""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from cfgdb.clients.cells import column_texts, is_numeric, lines, printable, summary
from cfgdb.errors import Error
from cfgdb.results import Answer

_FOLDED_LINES = 8
_FOLDED_CHARS = 300

_TABLE_STYLE = """
.cfgdb table { border-collapse: collapse; table-layout: auto }
.cfgdb table th, .cfgdb table td { padding: 6px 10px; text-align: left; vertical-align: middle;
  border-bottom: 1px solid #8884 }
.cfgdb table td.text { white-space: pre-wrap; overflow-wrap: break-word; max-width: 22em }
.cfgdb table .number { text-align: right; font-variant-numeric: tabular-nums }
.cfgdb table img { display: block; margin: auto; min-width: 380px; max-width: 100%; height: auto }
.cfgdb p { opacity: .7; font-size: 90% }
"""
_PAGE_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff; margin: 2em }
h2 { font-size: 115% }
section { margin-bottom: 3em }
pre { background: #f3f4f6; padding: 10px; border-radius: 4px; white-space: pre-wrap }
"""


class Section(NamedTuple):
    statement: str
    answer: Answer
    heading: str = ""


def table(answer: Answer, max_rows: int | None = None) -> str:
    """A fragment that brings its own style."""
    return f"<style>{_TABLE_STYLE}</style>{_table(answer, max_rows)}"


def page(sections: Iterable[Section]) -> str:
    body = "".join(
        "<section>"
        + (f"<h2>{escape(heading)}</h2>" if heading else "")
        + f"<pre>{_statement(statement)}</pre>{_table(answer)}</section>\n"
        for statement, answer, heading in sections
    )
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
        f"<title>cfgdb report</title><style>{_PAGE_STYLE}{_TABLE_STYLE}</style></head>\n"
        f"<body>\n{body}</body></html>\n"
    )


def write_page(path: Path, sections: Iterable[Section]) -> None:
    try:
        path.write_text(page(sections), "utf-8")
    except OSError as fault:
        raise Error("invalid_file", f"Cannot write {str(path)!r}: {fault.strerror}.") from None


def _statement(text: str) -> str:
    return "\n".join(escape(printable(line.expandtabs(4))) for line in text.splitlines())


def _table(answer: Answer, max_rows: int | None = None) -> str:
    rows, pictures = answer.rows[:max_rows], answer.stats.get("pictures", ())
    columns = [
        _column(name, [row.get(name) for row in rows], name in pictures) for name in answer.columns
    ]
    header, *body = [f"<tr>{''.join(cells)}</tr>\n" for cells in zip(*columns, strict=True)] or [""]
    remarks = [summary(len(answer.rows), answer.stats)]
    if len(rows) < len(answer.rows):
        remarks[0] += f"; the first {len(rows):,} are shown"
    remarks += [f"note: {note}" for note in answer.stats.get("notes", ())]
    # The two `ignore` classes keep a notebook from reading text between dollar signs as LaTeX.
    return (
        '<div class="cfgdb tex2jax_ignore mathjax_ignore">'
        f"<table><thead>{header}</thead><tbody>{''.join(body)}</tbody></table>"
        + "".join(f"<p>{escape(printable(remark))}</p>" for remark in remarks)
        + "</div>"
    )


def _column(name: str, values: list[Any], is_picture: bool) -> list[str]:
    """The header cell, then the others."""
    if is_picture:
        kind, cells = "picture", [_image(value) if value else "" for value in values]
    elif is_numeric(values):
        kind, cells = "number", column_texts(values)
    else:
        kind, cells = "text", [_text(lines(value)) for value in values]
    header = f'<th class="{kind}">{escape(printable(name))}</th>'
    return [header, *(f'<td class="{kind}">{cell}</td>' for cell in cells)]


def _image(svg: str) -> str:
    return f'<img src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}" alt="picture">'


def _text(own_lines: list[str]) -> str:
    """A long value is folded behind its start."""
    whole = "\n".join(own_lines)
    if len(own_lines) <= _FOLDED_LINES and len(whole) <= _FOLDED_CHARS:
        return escape(whole)
    return f"<details><summary>{escape(own_lines[0][:60])}…</summary>{escape(whole)}</details>"
