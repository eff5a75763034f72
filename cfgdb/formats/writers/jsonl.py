"""JSON Lines: each graph exactly as it is stored."""

import json
from pathlib import Path

from cfgdb.formats.writers.selection import Losses, Selection


def write(selection: Selection, path: Path, losses: Losses) -> None:
    # In ASCII, because some readers also end a line at U+0085 and U+2028.
    with path.open("w", encoding="ascii", newline="\n") as file:
        for graph in selection.graphs:
            print(json.dumps(graph, separators=(",", ":")), file=file)
