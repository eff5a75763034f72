"""The paper's data sets, each with the rules that an edit in its domain must keep."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import DATA_SETS
from benchmarks.planted.graphs import Graph, Pair, pair
from cfgdb.formats.files import ReadOptions, read
from cfgdb.graph import MoleculeOptions, Value
from cfgdb.results import Rejection
from cfgdb.settings import Settings


class Domain(NamedTuple):
    reach: int
    """A new edge joins nodes at most this many hops apart. Below 2, there are no new edges."""
    valence: bool = False
    """Whether a node must keep a combination of label and edge labels that the data set has."""
    ordered: bool = False
    """Whether node labels are levels, which move one step at a time."""


_MOLECULES, _PROTEINS = Domain(reach=5, valence=True), Domain(reach=2)

DOMAINS = {
    "MUTAG": _MOLECULES,
    "NCI1": _MOLECULES,
    "AIDS": _MOLECULES,
    "REDDIT-BINARY": Domain(reach=4),
    "PROTEINS": _PROTEINS,
    "ENZYMES": _PROTEINS,
    "METR-LA": Domain(reach=0, ordered=True),
}

_LARGEST_THREAD = 200
"""Bipartite edit distance is cubic, and Reddit's threads have up to 3,782 nodes."""

_SPEED_BANDS_MPH = [20, 35, 50, 60]
_REGION_SENSORS, _SNAPSHOTS, _HORIZON_STEPS, _CONGESTED_MPH = 20, 5, 6, 55


def load(data: Path, name: str, seed: int) -> tuple[list[Graph], list[int]]:
    """The graphs, and their classes numbered from 0."""
    if name == "METR-LA":
        return _traffic(data / "traffic" / name, seed)
    graphs, classes = _tu(data / DATA_SETS[name][0])
    if name == "REDDIT-BINARY":
        kept = [at for at, graph in enumerate(graphs) if len(graph.nodes) <= _LARGEST_THREAD]
        return [graphs[at] for at in kept], [classes[at] for at in kept]
    return graphs, classes


def _tu(path: Path) -> tuple[list[Graph], list[int]]:
    """Continuous attributes are dropped: copied to a planted graph, they would give it away."""
    node_numbers, edge_numbers, class_numbers = _numbering(), _numbering(), _numbering()
    graphs, classes = [], []
    with read(path, ReadOptions(), MoleculeOptions(), Settings()) as source:
        for record in source.records:
            assert not isinstance(record, Rejection), record
            structure = record[1].structure
            edges = zip(structure.ends.tolist(), structure.edge_labels, strict=True)
            graphs.append(
                Graph(
                    tuple(node_numbers[label] for label in structure.node_labels),
                    {pair(a, b): edge_numbers[label] for (a, b), label in edges if a != b},
                )
            )
            classes.append(class_numbers[record[1].label])
    return graphs, classes


def _numbering() -> dict[Value, int]:
    numbers: dict[Value, int] = defaultdict(lambda: len(numbers))
    return numbers


def _traffic(folder: Path, seed: int) -> tuple[list[Graph], list[int]]:
    """Each sensor's region at random times, classed by whether it is slow half an hour later."""
    header, *lines = (folder / "los_speed.csv").read_text().splitlines()
    sensors = {sensor: at for at, sensor in enumerate(header.split(","))}
    speeds = np.loadtxt(lines, delimiter=",")
    with (folder / "adj_mx_edges.csv").open(newline="") as file:
        ends = [(sensors[row["from"]], sensors[row["to"]]) for row in csv.DictReader(file)]
    roads = Graph((0,) * len(sensors), {pair(a, b): 0 for a, b in ends if a != b})

    random = np.random.default_rng(seed)
    graphs, classes = [], []
    for centre in range(len(sensors)):
        region, edges = _region(roads, centre)
        for time in random.choice(len(speeds) - _HORIZON_STEPS, _SNAPSHOTS, replace=False):
            bands = np.digitize(speeds[time, region], _SPEED_BANDS_MPH)
            graphs.append(Graph(tuple(bands.tolist()), edges))
            classes.append(int(speeds[time + _HORIZON_STEPS, region].mean() < _CONGESTED_MPH))
    return graphs, classes


def _region(roads: Graph, centre: int) -> tuple[list[int], dict[Pair, int]]:
    """The first sensors that a breadth-first search reaches, and the edges between them."""
    region = [centre]
    for sensor in region:
        new = [other for other in roads.neighbours[sensor] if other not in region]
        region += new[: _REGION_SENSORS - len(region)]
    at = {sensor: position for position, sensor in enumerate(region)}
    return region, {pair(at[a], at[b]): 0 for a, b in roads.edges if a in at and b in at}
