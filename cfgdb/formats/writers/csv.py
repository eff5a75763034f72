"""CSV: a row for each graph, safe to open in a spreadsheet."""

import csv
from pathlib import Path

from cfgdb.formats.writers.records import Fields, check_structure, spelt
from cfgdb.formats.writers.selection import Losses, Selection, spool
from cfgdb.graph import Value

_FORMULA_SIGNS = tuple("=+-@＝＋－＠")


def write(selection: Selection, path: Path, losses: Losses) -> None:
    fields = Fields(losses)
    columns = dict.fromkeys(["id", "smiles", "label"])
    with spool(selection, path) as rows:
        for graph in selection.graphs:
            row = fields.of(graph)
            if "smiles" in graph:
                row["smiles"] = graph["smiles"]
                check_structure(graph, selection.molecules, losses)
            else:
                losses.add("Without a SMILES, a row holds no nodes or edges to load back", graph)
            if any(map(_is_formula, [*row, *row.values()])):
                losses.add("Text that looks like a formula has an apostrophe put before it", graph)
            columns |= dict.fromkeys(row)
            rows.append(row)
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(_cell, columns))
            writer.writerows([_cell(row.get(name, "")) for name in columns] for row in rows)


def _cell(value: Value) -> str:
    return "'" * _is_formula(value) + spelt(value)


def _is_formula(value: Value) -> bool:
    """By OWASP's rule for CSV injection. Only text can be one, so −3 stays a number."""
    return isinstance(value, str) and (
        value.startswith(("\t", "\r", "\n")) or value.lstrip().startswith(_FORMULA_SIGNS)
    )
