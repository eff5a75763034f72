"""Exporting: ordinary statements fetch the graphs, and this process writes the file."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cfgdb.cfql import quote_name, syntax, unparse
from cfgdb.clients.cells import counted
from cfgdb.clients.result import ExportReport
from cfgdb.errors import Error
from cfgdb.formats import writers
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Answer, Progress, Row

PAGE_SIZE = 100_000
"""Nodes plus edges in one answer: a few megabytes of JSON."""

Ask = Callable[[str, dict[str, Any]], Answer]


def export(
    ask: Ask,
    path: Path,
    collection: str,
    where: str | None,
    format: str | None,
    progress: Progress,
) -> ExportReport:
    format = writers.choose_format(path, format)
    listing = _listing(ask, collection, where)
    pages = _Pages(ask, collection, listing.rows, progress)
    molecules = _molecule_options(ask, collection)
    notes = writers.write(writers.Selection(pages, molecules, progress), path, format)
    if vanished := len(listing.rows) - pages.fetched:
        notes.append(
            f"{counted(vanished, 'graph')} deleted during the export could not be written."
        )
    if molecules != MoleculeOptions():
        notes.append(
            "The file does not hold the collection's options. Before loading it, run: "
            + _creation(collection, molecules)
        )
    return ExportReport(pages.fetched, listing.stats["notes"] + notes)


def _listing(ask: Ask, collection: str, where: str | None) -> Answer:
    """The chosen graphs in stored order, on which a reloaded collection's index depends."""
    select = f"SELECT id, node_count, edge_count FROM {quote_name(collection)}"
    try:
        return ask(select if where is None else f"{select} WHERE\n{where}", {})
    except Error as error:
        # Only the condition is the user's own text, so positions count from its start.
        line = (error.line or 0) - select.count("\n") - 1
        place = (line, error.column) if line > 0 else ()
        raise Error(error.code, error.message, *place) from None


@dataclass
class _Pages:
    """Fetches by id, since a write between two pages would shift an OFFSET."""

    ask: Ask
    collection: str
    listing: list[Row]
    progress: Progress
    fetched: int = 0

    def __iter__(self) -> Iterator[dict[str, Any]]:
        statement = f"SELECT id, graph FROM {quote_name(self.collection)} WHERE id IN $ids"
        ids, size = list[str](), 0
        self.progress("Exporting", 0, len(self.listing))
        for done, row in enumerate(self.listing, 1):
            ids.append(row["id"])
            size += row["node_count"] + row["edge_count"]
            if size >= PAGE_SIZE or done == len(self.listing):
                page = {row["id"]: row["graph"] for row in self.ask(statement, {"ids": ids}).rows}
                self.fetched += len(page)
                yield from filter(None, map(page.get, ids))
                self.progress("Exporting", done, len(self.listing))
                ids, size = [], 0


def _molecule_options(ask: Ask, collection: str) -> MoleculeOptions:
    options = {row["name"]: row["options"] for row in ask("SHOW COLLECTIONS", {}).rows}
    return MoleculeOptions(**options.get(collection, {}))


def _creation(collection: str, molecules: MoleculeOptions) -> str:
    defaults = asdict(MoleculeOptions())
    chosen = ", ".join(
        f"{name} = {unparse(syntax.Literal(value))}"
        for name, value in asdict(molecules).items()
        if value != defaults[name]
    )
    return f"CREATE COLLECTION {quote_name(collection)} WITH ({chosen})"
