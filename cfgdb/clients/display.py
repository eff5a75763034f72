"""Answers, reports, errors and progress, as a terminal shows them.

Stored text is never trusted to be harmless: it reaches rich only through `literal`.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cfgdb.clients.cells import column_texts, counted, is_numeric, printable, summary
from cfgdb.clients.result import ExportReport, Result
from cfgdb.errors import Error
from cfgdb.results import Answer, LoadReport, Progress, Row
from cfgdb.server.protocol import error_body

MAX_WRAPPED_ROWS = 500
"""rich lays out a few thousand cells a second, so longer answers are only padded."""

MAX_CELL_CHARS = 400
MAX_REJECTIONS = 20
UNWRAPPED_WIDTH = 1_000_000


def literal(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    """Print one line. The terminal wraps it, so that a copied command stays whole."""
    Console(stderr=stderr).print(literal(text, style), soft_wrap=True)


def show_result(result: Result, after_another: bool = False) -> None:
    """The rows on stdout; the count, time and notes on stderr, where a pipe leaves them out."""
    if after_another:
        say()
    if result.rows:
        _show_rows(result)
    say(summary(len(result), result.stats), "dim", stderr=True)
    _show_notes(result.stats.get("notes", ()))


def show_report(report: LoadReport, dry_run: bool = False) -> None:
    if report.preview:
        _show_rows(_flattened(report.preview))
        say()
    load, reject = ("Would load", "reject") if dry_run else ("Loaded", "rejected")
    rejected = f", and {reject} {counted(len(report.rejected), 'record')}" * bool(report.rejected)
    say(f"{load} {counted(report.loaded, 'graph')} into {report.collection}{rejected}.")
    for position, reason in report.rejected[:MAX_REJECTIONS]:
        say(f"  record {position}: {reason}")
    if len(report.rejected) > MAX_REJECTIONS:
        say(f"  … and {len(report.rejected) - MAX_REJECTIONS:,} more, which --json lists.")
    _show_notes(report.notes)


def show_update(result: Result) -> None:
    updated, missing = result[0]["updated"], result[0]["missing"]
    unmatched = f", and found no graph for {counted(missing, 'id')}" * bool(missing)
    say(f"Updated {counted(updated, 'graph')}{unmatched}.")
    _show_notes(result.stats["notes"])


def show_export(report: ExportReport, path: str) -> None:
    say(f"Exported {counted(report.exported, 'graph')} to {path}.")
    _show_notes(report.notes)


def show_check(answer: Answer) -> None:
    if answer.rows:
        _show_rows(Result(answer.columns, answer.rows, {}))
    graphs, collections = answer.stats["graphs"], answer.stats["collections"]
    say(
        f"Checked {counted(graphs, 'graph')} in {counted(collections, 'collection')}, "
        f"and found {counted(len(answer.rows), 'problem')}."
    )


def report_failure(error: Error, as_json: bool, script: str = "") -> None:
    if as_json:
        print(json.dumps(error_body(error)))
    else:
        _show_error(error, script)


def _show_error(error: Error, source: str) -> None:
    """The message, and the line of `source` that it points at, with a caret under the column."""
    console = Console(stderr=True, soft_wrap=True)
    console.print(Text.assemble(("error: ", "bold red"), literal(str(error))))
    lines = source.split("\n")
    if not source or error.line is None or error.column is None or error.line > len(lines):
        return
    line = lines[error.line - 1].rstrip("\r").replace("\t", " ")
    before, after = printable(line[: error.column - 1]), printable(line[error.column - 1 :])
    # A line that wrapped would leave its caret under the wrong row.
    room = max(console.width - 4, 20)
    keep = max(room - len(after), room * 2 // 3)
    before = before if len(before) <= keep else f"…{before[-keep:]}"
    after = after if len(before + after) <= room else f"{after[: room - len(before)]}…"
    console.print(Text(f"  {before}{after}"))
    console.print(Text(f"  {' ' * cell_len(before)}^", "bold red"))


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A callback that draws the current stage on stderr, or None if that is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn("{task.percentage:>3.0f}%", "{task.fields[done]}"),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def report(stage: str, done: int, total: int | None) -> None:
        if not bar.tasks or bar.tasks[0].description != stage:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(stage, total=total, done="")
            bar.start()
        bar.update(bar.task_ids[0], completed=done, total=total, done=f"{done:,}" if done else "")

    try:
        yield report
    finally:
        if bar.tasks:
            bar.stop()


def _show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}", "yellow", stderr=True)


def _flattened(preview: list[Row]) -> Result:
    """Each property in a column of its own, under the name that CFQL gives it."""
    rows = [
        {name: value for name, value in graph.items() if name != "properties"}
        | {
            f"properties.{name}" if name in graph else name: value
            for name, value in graph["properties"].items()
        }
        for graph in preview
    ]
    return Result(list(dict.fromkeys(name for row in rows for name in row)), rows, {})


def _show_rows(result: Result) -> None:
    terminal = sys.stdout.isatty()
    console = Console(width=None if terminal else UNWRAPPED_WIDTH)
    header = [printable(name) for name in result.columns]
    cells = list(zip(*(_column(result, name, terminal) for name in result.columns), strict=True))
    widths = [max(map(cell_len, column)) for column in zip(header, *cells, strict=True)]
    numeric = [is_numeric([row.get(name) for row in result]) for name in result.columns]
    width = sum(widths) + 2 * (len(widths) - 1)
    if len(cells) == 1 and len(header) > 1 and width > (console.width if terminal else 120):
        console.print(_vertical(header, cells[0]))
    elif width <= console.width or len(cells) > MAX_WRAPPED_ROWS:
        say(_padded(header, widths, numeric), "bold")
        say("─" * min(width, console.width), "dim")
        print("\n".join(_padded(line, widths, numeric) for line in cells), flush=True)
    else:
        console.print(_wrapped(header, cells, numeric))


def _column(result: Result, name: str, terminal: bool) -> list[str]:
    values = [row.get(name) for row in result]
    if name in result.stats.get("pictures", ()):
        return ["<picture>" if value else "" for value in values]
    return [
        f"{cell[:MAX_CELL_CHARS]}… (--json has it all)"
        if terminal and len(cell) > MAX_CELL_CHARS
        else cell
        for cell in column_texts(values)
    ]


def _padded(line: Sequence[str], widths: list[int], numeric: list[bool]) -> str:
    padded = []
    for cell, width, is_number in zip(line, widths, numeric, strict=True):
        gap = " " * (width - cell_len(cell))
        padded.append(gap + cell if is_number else cell + gap)
    return "  ".join(padded).rstrip()


def _vertical(header: list[str], line: Sequence[str]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", overflow="fold")
    table.add_column(overflow="fold")
    for name, cell in zip(header, line, strict=True):
        table.add_row(literal(name), literal(cell))
    return table


def _wrapped(header: list[str], cells: Sequence[Sequence[str]], numeric: list[bool]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for name, is_number in zip(header, numeric, strict=True):
        table.add_column(
            literal(name),
            justify="right" if is_number else "left",
            overflow="fold",
            no_wrap=name == "operator",  # A plan's tree would fall apart.
        )
    for line in cells:
        table.add_row(*map(literal, line))
    return table
