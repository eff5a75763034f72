"""RDKit molecules ↔ graph objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, combinations, islice
from typing import Any

from rdkit import Chem, rdBase

from cfgdb.errors import Error
from cfgdb.formats.libraries.attributes import (
    GRAPH,
    Attributed,
    GraphObject,
    find_roles,
    naming_failures,
    to_scalar,
)
from cfgdb.formats.molecules import as_molecule, parse_smiles, to_structure
from cfgdb.formats.values import show
from cfgdb.graph import Graph, MoleculeOptions, Structure, Value
from cfgdb.settings import Settings

_ATOM_LABEL = re.compile(r"([A-Z][a-z]{0,2}|\*)(?:([+-])(\d?))?")
_ATOMIC_NUMBERS = {Chem.GetPeriodicTable().GetElementSymbol(n): n for n in range(119)}
_DONORS = {"C", "N", "O", "P", "S", "As", "Se", "F", "Cl", "Br", "I"}
_OWN_INDEX = "_cfgdb_index"
_MAX_TAUTOMERS = 5000


def read(value: Any) -> GraphObject | list[GraphObject] | None:
    if isinstance(value, Chem.Mol):
        return _to_object(value)
    if not type(value).__name__.endswith("MolSupplier"):
        return None
    graphs = []
    for position, molecule in enumerate(value, 1):
        if molecule is None:
            raise Error("invalid_graph", f"RDKit cannot read the supplier's record {position}.")
        graphs.append(_to_object(molecule))
    return graphs


def write(graph: Graph) -> Chem.Mol:
    molecule = Chem.Mol(_molecule(graph))
    if graph.id is not None:
        molecule.SetProp("_Name", graph.id)
    for name, value in {**graph.properties, "label": graph.label}.items():
        _set_property(molecule, name, value)
    return molecule


def _to_object(molecule: Chem.Mol) -> GraphObject:
    attributes = _attributes(molecule)
    graph = Attributed(attributes, [], [], directed=False).to_object()
    with naming_failures(graph.get("id")):
        smiles, indices = _spelled(molecule)
        structure = to_structure(smiles, MoleculeOptions(), Settings.from_environment())
        if structure.node_count != len(indices):
            raise ValueError(f"its atoms are not those of its SMILES, {show(smiles)}")
    # The nodes stay in the SMILES' order, which is what makes the graph a molecule.
    nodes = [
        {"id": index, "label": label}
        for index, label in zip(indices, structure.node_labels, strict=True)
    ]
    edges = [
        {"source": indices[source], "target": indices[target], "label": label}
        for (source, target), label in zip(structure.ends, structure.edge_labels, strict=True)
    ]
    return graph | {"smiles": smiles, "nodes": nodes, "edges": edges}


def _attributes(molecule: Chem.Mol) -> dict[str, Any]:
    # RDKit's own conversion would turn the code 007 into 7.
    given = molecule.GetPropsAsDict(autoConvertStrings=False)
    roles = find_roles(given, GRAPH)
    attributes = {
        name: _typed(value) if isinstance(value, str) and name != roles.get("id") else value
        for name, value in given.items()
    }
    if molecule.HasProp("_Name") and (title := molecule.GetProp("_Name").strip()):
        attributes.setdefault("name" if "id" in roles else "id", title)
    return attributes


def _typed(text: str) -> Value:
    """An SD file's fields are all text."""
    return to_scalar(text.strip()) if text.strip() else None


def _spelled(molecule: Chem.Mol) -> tuple[str, list[int]]:
    """A SMILES without explicit hydrogens, and the index in `molecule` of each of its atoms."""
    if not molecule.GetNumAtoms():
        raise ValueError("the molecule has no atoms")
    marked = Chem.Mol(molecule)
    for atom in marked.GetAtoms():
        atom.SetIntProp(_OWN_INDEX, atom.GetIdx())
    with rdBase.BlockLogs():
        heavy = Chem.RemoveHs(marked)
        smiles = Chem.MolToSmiles(heavy, canonical=False)
    order = json.loads(heavy.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
    return smiles, [heavy.GetAtomWithIdx(index).GetIntProp(_OWN_INDEX) for index in order]


def _molecule(graph: Graph) -> Chem.Mol:
    structure = graph.structure
    molecule = as_molecule(graph, MoleculeOptions())
    if molecule is None:
        molecule = as_molecule(graph, MoleculeOptions(strip_salts=True))
    if molecule is None:
        if graph.smiles is not None and not all(map(_is_atom, structure.node_labels)):
            return parse_smiles(graph.smiles, MoleculeOptions())
        molecule = _built(structure)
    places = {node_id: place for place, node_id in enumerate(structure.node_ids)}
    indices = range(structure.node_count)
    if places.keys() != set(indices):
        return molecule
    return Chem.RenumberAtoms(molecule, [places[index] for index in indices])


def _is_atom(label: Value) -> bool:
    match = _ATOM_LABEL.fullmatch(str(label))
    return match is not None and match[1] in _ATOMIC_NUMBERS


def _built(structure: Structure) -> Chem.Mol:
    ids = structure.node_ids
    molecule = Chem.RWMol()
    for node_id, label in zip(ids, structure.node_labels, strict=True):
        match = _ATOM_LABEL.fullmatch(str(label))
        if match is None or not _is_atom(label):
            raise ValueError(f"node {show(node_id)}: {show(label)} is not an atom, such as 'N+'")
        element, sign, charge = match.groups()
        atom = Chem.Atom(_ATOMIC_NUMBERS[element])
        atom.SetFormalCharge(int(sign + (charge or "1")) if sign else 0)
        molecule.AddAtom(atom)
    for (source, target), label in zip(structure.ends.tolist(), structure.edge_labels, strict=True):
        subject = f"edge from {show(ids[source])} to {show(ids[target])}"
        kind = Chem.BondType.names.get("SINGLE" if label is None else str(label).upper())
        if kind is None:
            raise ValueError(f"{subject}: {show(label)} is not a bond, such as 'double'")
        if source == target or molecule.GetBondBetweenAtoms(source, target):
            raise ValueError(f"{subject}: a molecule has no loops, and no parallel bonds")
        if label == "dative" and molecule.GetAtomWithIdx(source).GetSymbol() not in _DONORS:
            source, target = target, source  # The graph has lost the direction: towards the metal.
        molecule.AddBond(source, target, kind)
    return _sanitized(molecule)


def _sanitized(molecule: Chem.Mol) -> Chem.Mol:
    """A graph does not say which aromatic nitrogens bear a hydrogen, so try the fewest first."""
    nitrogens = [
        atom.GetIdx()
        for atom in molecule.GetAtoms()
        if atom.GetIsAromatic()
        and atom.GetSymbol() == "N"
        and atom.GetDegree() == 2
        and atom.GetFormalCharge() >= 0
    ]
    aromatic = [bond.GetIdx() for bond in molecule.GetBonds() if bond.GetIsAromatic()]
    failure = fallback = None
    for protonated in islice(_subsets(nitrogens), _MAX_TAUTOMERS):
        attempt = Chem.Mol(molecule)
        for index in protonated:
            attempt.GetAtomWithIdx(index).SetNumExplicitHs(1)
        try:
            with rdBase.BlockLogs():
                Chem.SanitizeMol(attempt)
        except Chem.MolSanitizeException as cause:
            failure = failure or cause
            continue
        # With too few hydrogens a ring may be valid, yet no longer aromatic.
        if all(attempt.GetBondWithIdx(index).GetIsAromatic() for index in aromatic):
            return attempt
        fallback = fallback or attempt
    if fallback is not None:
        return fallback
    raise ValueError(f"its atoms and bonds are not a valid molecule ({str(failure).strip()})")


def _subsets(items: list[int]) -> Iterator[Iterable[int]]:
    return chain.from_iterable(combinations(items, size) for size in range(len(items) + 1))


def _set_property(molecule: Chem.Mol, name: str, value: Value) -> None:
    match value:
        case bool():
            molecule.SetBoolProp(name, value)
        case int() if abs(value) < 2**31:
            molecule.SetIntProp(name, value)
        case float():
            molecule.SetDoubleProp(name, value)
        case int() | str():
            molecule.SetProp(name, str(value))
