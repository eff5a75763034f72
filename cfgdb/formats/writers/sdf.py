"""SDF, through RDKit: each molecule with 2D coordinates, its id as title, and data fields."""

import re
from pathlib import Path

from rdkit import Chem, rdBase

from cfgdb.errors import Error
from cfgdb.formats.molecules import parse_smiles
from cfgdb.formats.values import show
from cfgdb.formats.writers.escapes import escaped
from cfgdb.formats.writers.records import Fields, check_structure, spelt
from cfgdb.formats.writers.selection import GraphObject, Losses, Selection
from cfgdb.graph import MoleculeOptions

_UNSAFE_TITLE = re.compile(r"[\x00-\x1f]|\$(?=\$\$\$)|^[$>]|^M(?=  END)")
# RDKit keeps the names that start with an underscore for itself.
_UNSAFE_NAME = re.compile(r"[\x00-\x1f<>]|\$(?=\$\$\$)|^_")
# A value may run over several lines, but a blank one ends it, and $$$$ ends the record.
_UNSAFE_VALUE = re.compile(r"[\x00-\x08\x0b-\x1f]|\A\n|\n(?=\s|>|\Z)|\$(?=\$\$\$)|\A>(?=.*<)")


def write(selection: Selection, path: Path, losses: Losses) -> None:
    fields = Fields(losses)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for graph in selection.graphs:
            molecule = _molecule(graph)
            check_structure(graph, selection.molecules, losses)
            molecule.SetProp("_Name", escaped(graph["id"], _UNSAFE_TITLE, graph, losses))
            for name, value in fields.of(graph).items():
                molecule.SetProp(
                    escaped(name, _UNSAFE_NAME, graph, losses),
                    escaped(spelt(value), _UNSAFE_VALUE, graph, losses),
                )
            file.write(_record(molecule, graph, losses))


def _record(molecule: Chem.Mol, graph: GraphObject, losses: Losses) -> str:
    """A molfile holds stereochemistry as a drawing, which a caged molecule can defeat."""
    with rdBase.BlockLogs():
        smiles = Chem.MolToSmiles(molecule)
        record: str = Chem.SDWriter.GetText(molecule)
        copy = Chem.MolFromMolBlock(record)
        if copy is None or Chem.MolToSmiles(copy) != smiles:
            losses.add("The molecule's stereochemistry or bonds will read back changed", graph)
    return record


def _molecule(graph: GraphObject) -> Chem.Mol:
    """Whole, salts included: a collection's options apply again when the file is loaded."""
    if "smiles" not in graph:
        raise Error(
            "invalid_graph",
            f"SDF holds only molecules, and graph {show(graph['id'])} has no SMILES. "
            "Choose another format, or give --where 'smiles IS NOT NULL'.",
        )
    return parse_smiles(graph["smiles"], MoleculeOptions())
