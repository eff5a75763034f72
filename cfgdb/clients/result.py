"""A statement's answer and an export's report, as Python programs receive them."""

import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cfgdb.clients.cells import counted
from cfgdb.clients.report import table
from cfgdb.results import Answer, Row

if TYPE_CHECKING:
    import pandas

_SHOWN_ROWS = 10
_NOTEBOOK_ROWS = 50
_brief = reprlib.Repr()
_brief.maxstring = 80
_brief.maxlevel = 2


@dataclass(frozen=True, repr=False)
class Result(Answer):
    """`rows`, each a dict keyed by `columns`, and `stats` on how they were found."""

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows, columns=self.columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __getitem__(self, position: int) -> Row:
        return self.rows[position]

    def __repr__(self) -> str:
        lines = [f"Result of {counted(len(self), 'row')}"]
        pictures = self.stats.get("pictures", ())
        for row in self.rows[:_SHOWN_ROWS]:
            shown = (
                f"{name}={'<picture>' if name in pictures else _brief.repr(value)}"
                for name, value in row.items()
            )
            lines.append(", ".join(shown))
        if len(self) > _SHOWN_ROWS:
            lines.append(f"… and {len(self) - _SHOWN_ROWS:,} more")
        lines += [f"note: {note}" for note in self.stats.get("notes", ())]
        return "\n  ".join(lines)

    def _repr_html_(self) -> str:
        """What Jupyter shows: a table, with the pictures drawn."""
        return table(self, _NOTEBOOK_ROWS)


@dataclass(frozen=True)
class ExportReport:
    """How many graphs were written. The notes say what the file's format could not hold."""

    exported: int
    notes: list[str]
