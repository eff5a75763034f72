"""What CSV and SDF share: a molecule, and beside it named fields that are all text."""

import json
import re
import sys

from cfgdb.formats.cells import to_number
from cfgdb.formats.objects import to_graph
from cfgdb.formats.values import show
from cfgdb.formats.writers.selection import GraphObject, Losses
from cfgdb.graph import MoleculeOptions, Value
from cfgdb.settings import Settings

_TAKEN = re.compile(r"[\s_-]*(id|smiles|label)[\s_-]*|properties\..*", re.IGNORECASE | re.DOTALL)
_UNLIMITED = Settings(max_nodes=sys.maxsize, max_edges=sys.maxsize)


class Fields:
    """Names each graph's values, and notices those that would not read back as they are."""

    def __init__(self, losses: Losses) -> None:
        self._losses = losses
        self._kinds: dict[str, str] = {}

    def of(self, graph: GraphObject) -> dict[str, Value]:
        fields = {"id": graph["id"]}
        if "label" in graph:
            fields["label"] = graph["label"]
        for name, value in graph["properties"].items():
            if _TAKEN.fullmatch(name):
                self._losses.add(f"The property {show(name)} is named properties.{name}", graph)
                name = f"properties.{name}"
            fields[name] = value
        for name, value in fields.items():
            if doubt := self._doubt(name, value):
                self._losses.add(f"{show(name)} {doubt}", graph)
        return fields

    def _doubt(self, name: str, value: Value) -> str | None:
        kind = "number" if type(value) in (int, float) else type(value).__name__
        if self._kinds.setdefault(name, kind) != kind:
            return "holds values of several types, which will read back as one"
        if not isinstance(value, str):
            return None
        if not value or value != value.strip():
            return "holds text that is empty or has space around it, which readers drop"
        looks_typed = value.lower() in ("true", "false") or to_number(value, ".") is not None
        if looks_typed and name != "id":
            return "holds text that may read back as a number or a boolean"
        return None


def spelt(value: Value) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def check_structure(graph: GraphObject, molecules: MoleculeOptions, losses: Losses) -> None:
    """Note a graph whose nodes and edges are not just those that its SMILES gives."""
    implied = to_graph({"smiles": graph["smiles"]}, molecules, _UNLIMITED).to_object()
    if any(graph[key] != implied[key] for key in ("directed", "nodes", "edges")):
        losses.add("Nodes and edges that say more than the SMILES are left out", graph)
