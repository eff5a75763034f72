"""The paper's seven data sets, split into graphs to train on and graphs to hold out."""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from benchmarks.explain import motifs
from cfgdb.errors import Error
from cfgdb.explainer.symmetry import Colouring
from cfgdb.formats import files
from cfgdb.formats.molecules import parse_smiles, to_structure
from cfgdb.graph import MoleculeOptions, Structure, Value
from cfgdb.settings import Settings

MUTAGEN = 0
"""Mutagenicity's label for a mutagen."""


class Example(NamedTuple):
    structure: Structure
    label: Value
    truth: NDArray[np.intp] | None
    """The positions of the edges that cause the label, where they are known."""


class Split(NamedTuple):
    train: list[Example]
    """The paper's training and validation parts together: a model holds out its own."""
    test: list[Example]


def load(data: Path, name: str, seed: int) -> Split:
    """A set of `NAMES` from the folder with molecules/ and tu/. Both parts come shuffled."""
    rng = np.random.default_rng(seed)
    if name in _BY_SCAFFOLD:
        train, test = _scaffold_split(list(_molecules(data, *_BY_SCAFFOLD[name])), rng)
    else:
        read, test_size = _AT_RANDOM[name]
        examples = _shuffled(read(data), rng)
        train, test = examples[test_size:], examples[:test_size]
    # Stereoisomers and repeated rows would otherwise put a test graph among the training graphs.
    held_out = set(map(_fingerprint, test))
    return Split([example for example in train if _fingerprint(example) not in held_out], test)


def _fingerprint(example: Example) -> int:
    return Colouring(example.structure).fingerprint


@cache
def _mutagenicity(data: Path) -> list[Example]:
    examples = []
    path = data / "tu/Mutagenicity.zip"
    with files.read(path, files.ReadOptions(), MoleculeOptions(), Settings()) as source:
        for _, graph in source.records:
            marks = [edge["edge_gt"] for edge in graph.structure.edge_properties]
            truth = _positions(marks) if graph.label == MUTAGEN else None
            # The marks are edge properties, which no model may see.
            structure = replace(graph.structure, edge_properties=())
            examples.append(Example(structure, graph.label, truth))
    return examples


@cache
def _benzene(data: Path) -> list[Example]:
    with (data / "molecules/benzene_ground_truth.jsonl").open() as lines:
        atom_sets = {row["mol_id"]: row["atom_sets"] for row in map(json.loads, lines)}
    examples = []
    for row, structure in _rows(data, "benzene_smiles.csv", "smiles"):
        # The file also lists unions of rings, which would take in the bond between two rings.
        rings = [atoms for atoms in atom_sets[row["mol_id"]] if len(atoms) == 6]
        truth = _edges_inside(structure, rings)
        examples.append(Example(structure, int(float(row["label"])), truth))
    return examples


@cache
def _ba_3motif(_: Path) -> list[Example]:
    rng = np.random.default_rng(0)
    drawn = [(motif, *motifs.generate(motif, rng)) for motif in list(motifs.MOTIFS) * 1000]
    return [Example(structure, motif, truth) for motif, structure, truth in drawn]


@cache
def _ames(data: Path) -> list[Example]:
    with (data / "molecules/genotoxic_alerts_medchem.csv").open(encoding="utf-8") as lines:
        alerts = [Chem.MolFromSmarts(row["smarts"]) for row in csv.DictReader(lines)]
    return [
        example._replace(truth=_alerted(smiles, example, alerts)) if example.label else example
        for smiles, example in _molecules(data, "Ames.csv", "Canonical_Smiles", "Activity")
    ]


def _alerted(smiles: str, example: Example, alerts: list[Chem.Mol]) -> NDArray[np.intp] | None:
    molecule = parse_smiles(smiles, MoleculeOptions())
    matches = [atoms for alert in alerts for atoms in molecule.GetSubstructMatches(alert)]
    return _edges_inside(example.structure, matches)


@cache
def _cyp3a4(data: Path) -> list[Example]:
    labels = {"Inactive": 0, "Active": 1}
    return [
        Example(structure, labels[outcome], None)
        for row, structure in _rows(data, "shared_set_cyp.csv", "CanonicalSMILES")
        if (outcome := row["p450-cyp3a4 Activity Outcome"]) in labels
    ]


def _molecules(data: Path, file: str, smiles: str, label: str) -> Iterator[tuple[str, Example]]:
    for row, structure in _rows(data, file, smiles):
        yield row[smiles], Example(structure, int(row[label]), None)


def _rows(data: Path, file: str, smiles: str) -> Iterator[tuple[dict[str, str], Structure]]:
    """The rows whose SMILES is valid."""
    options, settings = MoleculeOptions(), Settings()
    with (data / "molecules" / file).open(newline="", encoding="utf-8") as lines:
        for row in csv.DictReader(lines):
            try:
                yield row, to_structure(row[smiles], options, settings)
            except Error:
                continue


def _scaffold_split(molecules: list[tuple[str, Example]], rng: np.random.Generator) -> Split:
    """Hold out the tenth of the molecules with the rarest scaffolds."""
    groups = defaultdict(list)
    with rdBase.BlockLogs():
        for smiles, example in molecules:
            groups[MurckoScaffoldSmiles(smiles)].append(example)
    train, test = [], []
    for group in sorted(_shuffled(list(groups.values()), rng), key=len):
        (test if len(test) < len(molecules) // 10 else train).extend(group)
    return Split(_shuffled(train, rng), _shuffled(test, rng))


def _shuffled(items: Sequence, rng: np.random.Generator) -> list:
    return [items[position] for position in rng.permutation(len(items))]


def _edges_inside(structure: Structure, groups: Sequence[Sequence[int]]) -> NDArray[np.intp] | None:
    return _positions([any(map(set(ends).issubset, groups)) for ends in structure.ends.tolist()])


def _positions(marks: Sequence[object]) -> NDArray[np.intp] | None:
    return np.flatnonzero(marks) if any(marks) else None


_AT_RANDOM: dict[str, tuple[Callable[[Path], list[Example]], int]] = {
    "Mutagenicity": (_mutagenicity, 500),
    "Benzene": (_benzene, 2400),
    "BA-3Motif": (_ba_3motif, 400),
    "Ames": (_ames, 1302),
    "CYP3A4": (_cyp3a4, 903),
}
"""Each set's reader, and the size of its test part in the paper's Table 6."""

_BY_SCAFFOLD = {
    "BBBP": ("BBBP.csv", "smiles", "p_np"),
    "HIV": ("HIV.csv", "smiles", "HIV_active"),
}
"""The paper takes these from the Open Graph Benchmark, which splits them by scaffold."""

NAMES = (*_AT_RANDOM, *_BY_SCAFFOLD)
