"""A planned statement, and how PLAN and PROFILE show it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cfgdb.engine.collection import Collection
from cfgdb.engine.frames import Frame, Output
from cfgdb.engine.operators.base import Context, Operator, Tally
from cfgdb.engine.operators.relational import Project
from cfgdb.settings import Settings


@dataclass(frozen=True)
class Plan:
    root: Operator[Output]
    indexed: Collection | None = None
    """The collection whose index the operators use."""
    stats: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    candidates: Operator[Frame] | None = None
    """In a search, the operator that yields the graphs that may be hits."""

    def run(self, context: Context, settings: Settings) -> Output:
        context.stats |= self.stats
        context.notes += self.notes
        if isinstance(self.root, Project):
            # Rows are cheap until their fields are computed, so they are counted before that.
            rows = len(context.pull(self.root.source))
            settings.enforce("max_result_rows", rows, "rows in the answer")
            settings.enforce(
                "max_result_cells", rows * len(self.root.outputs), "cells in the answer"
            )
        output = context.pull(self.root)
        if self.indexed:
            context.stats["index_version"] = self.indexed.index_version
        if self.candidates:
            context.stats["candidates"] = context.tally.rows[self.candidates]
            context.stats["solved"] = context.tally.counts["solved"]
        return output

    def show(self, tally: Tally | None = None) -> Output:
        """One row for each operator. With a tally, also the rows it gave and the time it took."""
        rows, shown = [], set()
        for branches, operator in _tree(self.root, shown=set()):
            repeated = operator in shown
            shown.add(operator)
            row: dict[str, Any] = {
                "operator": branches + operator.title,
                "detail": "the same rows, reused" if repeated else operator.describe(),
            }
            if tally:
                seconds = 0.0 if repeated else max(tally.seconds.get(operator, 0.0), 0.0)
                row |= {"rows": tally.rows[operator], "time_ms": round(seconds * 1000, 3)}
            rows.append(row)
        return Output(list(rows[0]), rows)


def _tree(
    operator: Operator[Any], shown: set[Operator[Any]], branch: str = "", trunk: str = ""
) -> Iterator[tuple[str, Operator[Any]]]:
    yield branch, operator
    if operator not in shown:
        shown.add(operator)
        inputs = operator.inputs
        for child in inputs:
            fork, stem = ("└ ", "  ") if child is inputs[-1] else ("├ ", "│ ")
            yield from _tree(child, shown, trunk + fork, trunk + stem)
