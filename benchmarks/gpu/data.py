"""The benchmark's graphs, and an index of them that is built without a database."""

from pathlib import Path
from random import Random

import numpy as np
from scipy.cluster.vq import kmeans2

from cfgdb.control import Control
from cfgdb.graph import Graph, MoleculeOptions, Structure
from cfgdb.index.arrays import on_grid
from cfgdb.index.codebook import Codebook
from cfgdb.index.encoders import Sample, encoder_class
from cfgdb.index.options import IndexOptions
from cfgdb.index.snapshot import Index
from cfgdb.results import Rejection

_FRAGMENTS, _SERIES, _FIT_GRAPHS = 120, 8, 1000

_Fragment = tuple[list[str], list[tuple[int, int, str]]]


def read(path: Path, label: str | None) -> list[Graph]:
    from cfgdb.formats import files
    from cfgdb.settings import Settings

    with files.read(path, files.ReadOptions(label=label), MoleculeOptions(), Settings()) as source:
        return [record[1] for record in source.records if not isinstance(record, Rejection)]


def made_up(count: int, seed: int) -> list[Graph]:
    """Series of analogues, joined from rings and chains, of about the size of HIV's molecules."""
    random, graphs = Random(seed), []
    fragments = [_fragment(random) for _ in range(_FRAGMENTS)]
    popularity = [1 / rank for rank in range(1, _FRAGMENTS + 1)]
    for number in range(count):
        if number % _SERIES == 0:
            core = random.choices(fragments, popularity, k=round(random.lognormvariate(1.2, 0.5)))
        parts = core + random.choices(fragments, popularity, k=2)
        graphs.append(Graph(f"g{number}", random.randrange(2), {}, None, _joined(parts)))
    return graphs


def _fragment(random: Random) -> _Fragment:
    size = random.choice([1, 2, 3, 4, 5, 6, 6, 6])
    atoms = random.choices("CNOS", [14, 3, 3, 1], k=size)
    if size >= 5:
        bond = random.choice(["aromatic", "aromatic", "single"])
        return atoms, [(at, (at + 1) % size, bond) for at in range(size)]
    bonds = random.choices(["single", "double"], [4, 1], k=size)
    return atoms, [(random.randrange(at), at, bonds[at]) for at in range(1, size)]


def _joined(parts: list[_Fragment]) -> Structure:
    atoms, bonds = [], []
    for own_atoms, own_bonds in parts:
        if first := len(atoms):
            bonds.append((first - 1, first, "single"))
        atoms += own_atoms
        bonds += [(first + source, first + target, bond) for source, target, bond in own_bonds]
    return Structure(
        tuple(range(len(atoms))),
        tuple(atoms),
        np.empty((len(atoms), 0)),
        np.array([bond[:2] for bond in bonds], np.int32),
        tuple(bond[2] for bond in bonds),
        (None,) * len(bonds),
    )


def indexed(graphs: list[Graph], seed: int) -> Index:
    """The default index, but for K-means by SciPy, because faiss may be missing."""
    options, kind = IndexOptions(), encoder_class("structural")
    width = max(graph.structure.features.shape[1] for graph in graphs)
    sample = Sample(Random(seed).sample(graphs, min(len(graphs), _FIT_GRAPHS)), width)
    weights = kind.fit(sample, options, "cpu", Control())
    nodes = kind(weights).encode(sample.structures).by_node.astype(np.float64)
    centroids, _ = kmeans2(nodes, options.concepts, minit="++", seed=seed)
    empty = Index.empty(Codebook(options, weights, on_grid(centroids)))
    index, entries = empty.encoded([graph.structure for graph in graphs])
    return index.with_graphs(entries)
