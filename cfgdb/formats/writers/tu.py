"""The TU Dortmund layout (Morris et al. 2020), as a folder or a zip.

It holds only numbers, so a legend beside it keeps the ids and what each number stands for.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from cfgdb.errors import Error
from cfgdb.formats.writers.selection import GraphObject, Losses, Selection, spool
from cfgdb.graph import Value

_MISSING = "nan"


def write(selection: Selection, path: Path, losses: Losses) -> None:
    zipped = path.suffix.lower() == ".zip"
    name = path.stem.lstrip(".") or "graphs"  # Readers skip hidden files.
    folder = path.with_name("parts") if zipped else path
    folder.mkdir()
    layout = _Layout()
    with spool(selection, path) as graphs, ExitStack() as stack:
        for graph in selection.graphs:
            layout.observe(graph, losses)
            graphs.append(graph)
        if not layout.ids:
            raise Error("invalid_request", "No graph was selected, and TU needs at least one.")
        files = {
            part: stack.enter_context((folder / f"{name}_{part}.txt").open("w", newline="\n"))
            for part in layout.parts()
        }
        offset = 0
        for number, graph in enumerate(graphs, 1):
            lines = layout.lines(graph, number, offset, losses)
            for part, file in files.items():
                file.writelines(f"{line}\n" for line in lines[part])
            offset += len(graph["nodes"])
    legend = layout.legend()
    (folder / f"{name}_legend.json").write_text(json.dumps(legend, indent=1))
    losses.remark(
        f"TU holds only numbers, so {name}_legend.json, which loading ignores, lists: "
        f"{', '.join(legend)}."
    )
    if zipped:
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for member in sorted(folder.iterdir()):
                archive.write(member, f"{name}/{member.name}")


class _Labels:
    """Numbers stand for themselves, unless some label is not one: then all are numbered from 0."""

    def __init__(self) -> None:
        self.codes: dict[tuple[bool, Value], int] = {}  # The flag tells true from 1.
        self.coded = False

    def observe(self, item: GraphObject) -> None:
        if (label := item.get("label")) is not None:
            self.codes.setdefault((isinstance(label, bool), label), len(self.codes))
            self.coded |= isinstance(label, str | bool)

    def line(self, item: GraphObject) -> object:
        if (label := item.get("label")) is None:
            return _MISSING
        return self.codes[isinstance(label, bool), label] if self.coded else label


class _Layout:
    """Which files a selection needs, and each graph's lines in them."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self._labels = {f"{kind}_labels": _Labels() for kind in ("graph", "node", "edge")}
        self._attributes: dict[str, None] = {}
        self._width = 0
        self._weighted = False
        self._directed = False
        """Whether some edge lacks an equal reverse, which is all that tells a reader so."""

    def observe(self, graph: GraphObject, losses: Losses) -> None:
        nodes, edges = graph["nodes"], graph["edges"]
        self.ids.append(graph["id"])
        for labels, items in zip(self._labels.values(), ([graph], nodes, edges), strict=True):
            for item in items:
                labels.observe(item)
        numbers = _numbers(graph)
        self._attributes |= dict.fromkeys(numbers)
        self._width = max(self._width, len(nodes[0].get("features", ())))
        self._weighted |= any("weight" in edge for edge in edges)
        self._directed |= graph["directed"] and not _is_symmetric(edges)

        if "smiles" in graph:
            losses.add("SMILES are left out", graph)
        if len(numbers) < len(graph["properties"]):
            losses.add("Properties that are not numbers are left out", graph)
        if any("properties" in item for item in nodes + edges):
            losses.add("Properties of nodes and edges are left out", graph)
        if any(node["id"] != place for place, node in enumerate(nodes)):
            losses.add("Node ids are replaced by positions", graph)

    def parts(self) -> list[str]:
        needed = {part: labels.codes for part, labels in self._labels.items()} | {
            "graph_attributes": self._attributes,
            "node_attributes": self._width,
            "edge_attributes": self._weighted,
        }
        return ["A", "graph_indicator", *filter(needed.get, needed)]

    def lines(
        self, graph: GraphObject, number: int, offset: int, losses: Losses
    ) -> dict[str, Iterable[object]]:
        nodes, edges = graph["nodes"], list(_arcs(graph))
        if graph["directed"] != self._directed:
            kind = "directed" if self._directed else "undirected"
            losses.add(f"Every graph will read back as {kind}, though not all are", graph)
        if self._width and "features" not in nodes[0]:
            losses.add("Absent features are written as 0", graph)
        if self._weighted and any("weight" not in edge for edge in edges):
            losses.add("Absent weights are written as 1", graph)
        places = {node["id"]: place for place, node in enumerate(nodes, offset + 1)}
        numbers, zeros = _numbers(graph), [0] * self._width
        return {
            "A": (_row([places[edge["source"]], places[edge["target"]]]) for edge in edges),
            "graph_indicator": [number] * len(nodes),
            "graph_labels": [self._labels["graph_labels"].line(graph)],
            "node_labels": map(self._labels["node_labels"].line, nodes),
            "edge_labels": map(self._labels["edge_labels"].line, edges),
            "graph_attributes": [_row(numbers.get(name, _MISSING) for name in self._attributes)],
            "node_attributes": (_row(node.get("features", zeros)) for node in nodes),
            "edge_attributes": (edge.get("weight", 1.0) for edge in edges),
        }

    def legend(self) -> dict[str, list[Value]]:
        legend: dict[str, list[Value]] = {"graph_ids": [*self.ids]}
        if self._attributes:
            legend["graph_attributes"] = [*self._attributes]
        for part, labels in self._labels.items():
            if labels.coded:
                legend[part] = [label for _, label in labels.codes]
        return legend


def _arcs(graph: GraphObject) -> Iterator[GraphObject]:
    """TU lists an undirected edge in both directions."""
    for edge in graph["edges"]:
        yield edge
        if not graph["directed"] and edge["source"] != edge["target"]:
            yield edge | {"source": edge["target"], "target": edge["source"]}


def _is_symmetric(edges: list[GraphObject]) -> bool:
    arcs = {(e["source"], e["target"]): (e.get("label"), e.get("weight", 1)) for e in edges}
    return all(arcs.get(ends[::-1]) == values for ends, values in arcs.items())


def _numbers(graph: GraphObject) -> dict[str, Value]:
    return {k: value for k, value in graph["properties"].items() if type(value) in (int, float)}


def _row(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))
