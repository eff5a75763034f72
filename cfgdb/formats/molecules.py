"""SMILES → atoms and bonds, and SMARTS → a test of SMILES, through RDKit."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdCIPLabeler

from cfgdb.errors import Error
from cfgdb.formats.values import show
from cfgdb.graph import Graph, MoleculeOptions, Structure, Value
from cfgdb.settings import Settings

_ATOM = re.compile(r"\[[^][]*\]|[BCNOPSFIbcnops*]")
_ONE_WORD = re.compile(r"\S+( +\|[^|]*\|)?")  # What is between bars is a CXSMILES extension.
_BARE_SMILES = re.compile(r"[!-{]+")
_LOG_PREFIX = re.compile(r"^\[[\d:]+\] (\w+ Parse Error: )?")
_LOG_ECHO = re.compile(r" (while parsing|for input):.*")
_LOG_POSITION = re.compile(r"around position \d+")
_LOG_LOCK = threading.Lock()  # RDKit has one log for the whole process.

_DEFAULTS = MoleculeOptions()
_LABELLING_STEPS = (
    Chem.SANITIZE_ALL
    ^ Chem.SANITIZE_SETCONJUGATION
    ^ Chem.SANITIZE_SETHYBRIDIZATION
    ^ Chem.SANITIZE_CLEANUPCHIRALITY
    ^ Chem.SANITIZE_CLEANUPATROPISOMERS
)
_NOT_PLAIN_CARBON = Chem.MolFromSmarts("[!#6,!+0]")
_BOND_ORDERS = {1.0: "single", 1.5: "aromatic", 2.0: "double", 3.0: "triple"}
_MAX_MATRIX_ATOMS = 200
_ABOVE_DIAGONAL = ~np.tri(_MAX_MATRIX_ATOMS, dtype=np.bool_)
_MAX_CIP_STEPS = 1_250_000  # Ranking substituents is exponential in highly symmetric cages.


def parse_smiles(smiles: str, options: MoleculeOptions) -> Chem.Mol:
    """The molecule whose atom i is the node at position i of `to_structure`."""
    return _kept_part(smiles, options)[0]


def to_structure(smiles: str, options: MoleculeOptions, settings: Settings) -> Structure:
    """Atoms and bonds. Node ids are atom indices in the whole SMILES, stripped of salts or not."""
    if len(smiles) > settings.max_nodes:  # Finding the rings of a huge molecule takes minutes.
        settings.enforce("max_nodes", sum(1 for _ in _ATOM.finditer(smiles)), "atoms")
    atom_indices: Sequence[int]
    if options == _DEFAULTS and (molecule := _skeleton(smiles)) is not None:
        atom_indices = range(molecule.GetNumAtoms())
    else:
        molecule, atom_indices = _kept_part(smiles, options)
    settings.enforce("max_edges", molecule.GetNumBonds(), "bonds")
    settings.enforce("max_nodes", molecule.GetNumAtoms(), "atoms")
    atom_labels, ends, bond_labels = _labelled(molecule, options)
    return Structure(
        node_ids=tuple(atom_indices),
        node_labels=atom_labels,
        features=np.empty((len(atom_indices), 0)),
        ends=ends,
        edge_labels=bond_labels,
        weights=(None,) * len(ends),
    )


@lru_cache(maxsize=16)  # A query is asked about once for each of its hits.
def as_molecule(graph: Graph, options: MoleculeOptions) -> Chem.Mol | None:
    """The molecule whose atom i is the graph's node i, or None. It is shared: change only a copy.

    Users may give nodes and edges of their own beside a SMILES, and those need not agree with it.
    """
    structure = graph.structure
    if graph.smiles is None or structure.directed:
        return None
    molecule = parse_smiles(graph.smiles, options)
    atom_labels, ends, labels = _labelled(molecule, options)
    if atom_labels != structure.node_labels:
        return None
    if labels == structure.edge_labels and np.array_equal(ends, structure.ends):
        return molecule
    same = _by_ends(ends, labels) == _by_ends(structure.ends, structure.edge_labels)
    return molecule if same else None


def compile_smarts(pattern: str, options: MoleculeOptions) -> Callable[[str], bool]:
    """A test of whether the molecule of a SMILES contains the pattern."""
    try:
        query = _parse(Chem.MolFromSmarts, pattern)
    except ValueError as cause:
        raise Error("invalid_query", f"SMARTS {show(pattern)} is not valid: {cause}.") from None
    return lambda smiles: bool(parse_smiles(smiles, options).HasSubstructMatch(query))


@contextmanager
def complaints() -> Iterator[rdBase.CaptureErrorLog]:
    """What RDKit logs meanwhile, kept off stderr."""
    with _LOG_LOCK, rdBase.BlockLogs(), rdBase.CaptureErrorLog() as log:
        yield log


def _parse(parser: Callable[[str], Chem.Mol | None], text: str) -> Chem.Mol:
    text = text.strip()
    if not text:
        raise ValueError("it is empty")
    # RDKit would read on as far as a space or a stray character, and drop the rest in silence.
    if not (text.isascii() and text.isprintable()):
        stray = next(char for char in text if not " " <= char <= "~")
        raise ValueError(f"it contains the character {stray!r}")
    if not _ONE_WORD.fullmatch(text):
        raise ValueError("it contains a space")
    with complaints() as log:
        molecule = parser(text)
    if molecule is None:
        raise ValueError(_reason(log.messages))
    return molecule


def _reason(log: str) -> str:
    """RDKit's first complaint, without its time stamp or its echo of the input."""
    complaint = _LOG_ECHO.sub("", _LOG_PREFIX.sub("", log.partition("\n")[0]))
    reason = " ".join([*complaint.split()[:40], *_LOG_POSITION.findall(log)[:1]])
    return reason or "RDKit cannot read it"


def _skeleton(smiles: str) -> Chem.Mol | None:
    """The atoms and bonds of `parse_smiles`, without the quarter of its work that no label shows.

    It is None for all that is out of the ordinary: faults, extensions, and hydrogens to remove.
    """
    if not _BARE_SMILES.fullmatch(smiles):
        return None
    with _LOG_LOCK, rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles, sanitize=False)
        if molecule is None or molecule.GetNumHeavyAtoms() < molecule.GetNumAtoms():
            return None
        return None if Chem.SanitizeMol(molecule, _LABELLING_STEPS, catchErrors=True) else molecule


def _kept_part(smiles: str, options: MoleculeOptions) -> tuple[Chem.Mol, Sequence[int]]:
    """What the options keep of a molecule, and the indices that its atoms have in the whole."""
    try:
        molecule = _parse(Chem.MolFromSmiles, smiles)
    except ValueError as cause:
        raise Error("invalid_graph", f"SMILES {show(smiles)} is not valid: {cause}.") from None
    if options.explicit_hydrogens:
        molecule = Chem.AddHs(molecule)
    if not (options.strip_salts and "." in smiles):
        return molecule, range(molecule.GetNumAtoms())
    indices: list[tuple[int, ...]] = []
    fragments = Chem.GetMolFrags(
        molecule, asMols=True, sanitizeFrags=False, fragsMolAtomMapping=indices
    )
    largest, kept = max(zip(fragments, indices, strict=True), key=lambda pair: _rank(pair[0]))
    Chem.GetSymmSSSR(largest)  # A fragment forgets its rings, which SMARTS may ask about.
    return largest, kept


def _rank(fragment: Chem.Mol) -> tuple[int, int, str]:
    """Larger, then more organic. The canonical SMILES breaks ties whatever the spelling."""
    carbons = _atom_labels(fragment).count("C")
    return fragment.GetNumHeavyAtoms(), carbons, Chem.MolToSmiles(fragment, isomericSmiles=False)


def _labelled(
    molecule: Chem.Mol, options: MoleculeOptions
) -> tuple[tuple[Value, ...], NDArray[np.int32], tuple[Value, ...]]:
    """The atoms' labels, and the bonds' ends and labels."""
    atoms, (ends, bonds) = _atom_labels(molecule), _bonds(molecule)
    if options.stereochemistry:
        try:
            rdCIPLabeler.AssignCIPLabels(molecule, maxRecursiveIterations=_MAX_CIP_STEPS)
        except RuntimeError as cause:
            raise Error("invalid_graph", f"its stereochemistry cannot be named: {cause}") from None
        atoms = tuple(map(_with_descriptor, atoms, map(molecule.GetAtomWithIdx, range(len(atoms)))))
        between = (molecule.GetBondBetweenAtoms(*pair) for pair in ends.tolist())
        bonds = tuple(map(_with_descriptor, bonds, between))
    return atoms, ends, bonds


def _with_descriptor(label: Value, part: Chem.Atom | Chem.Bond) -> Value:
    return f"{label}({part.GetProp('_CIPCode')})" if part.HasProp("_CIPCode") else label


def _atom_labels(molecule: Chem.Mol) -> tuple[Value, ...]:
    # Wrapping an atom for Python is what costs, so the carbons are never wrapped.
    labels = ["C"] * molecule.GetNumAtoms()
    others = molecule.GetSubstructMatches(_NOT_PLAIN_CARBON, uniquify=False, maxMatches=len(labels))
    for (index,) in others:
        atom = molecule.GetAtomWithIdx(index)
        labels[index] = _atom_label(atom.GetSymbol(), atom.GetFormalCharge())
    return tuple(labels)


@cache
def _atom_label(element: str, charge: int) -> str:
    return element + {0: "", 1: "+", -1: "-"}.get(charge, f"{charge:+}")


def _bonds(molecule: Chem.Mol) -> tuple[NDArray[np.int32], tuple[Value, ...]]:
    """Ends and labels. The lower index comes first, so a dative bond loses its direction."""
    if (size := molecule.GetNumAtoms()) <= _MAX_MATRIX_ATOMS:
        # One call for the whole matrix is several times as fast as wrapping each bond.
        orders = Chem.GetAdjacencyMatrix(molecule, useBO=True)
        # Any other kind of bond has another order, or the order 0 for one of its atoms.
        bonded = orders != 0
        cells = (bonded & bonded.T & _ABOVE_DIAGONAL[:size, :size]).ravel().nonzero()[0]
        labels = tuple(map(_BOND_ORDERS.get, orders.take(cells).tolist()))
        if len(labels) == molecule.GetNumBonds() and None not in labels:
            ends = np.empty((len(cells), 2), np.int32)
            ends[:, 0], ends[:, 1] = np.divmod(cells, size)
            return ends, labels
    bonds = sorted(
        (sorted((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())), _bond_label(bond.GetBondType()))
        for bond in molecule.GetBonds()
    )
    ends = np.array([pair for pair, _ in bonds], np.int32).reshape(-1, 2)
    return ends, tuple(label for _, label in bonds)


def _by_ends(ends: NDArray[np.int32], labels: Sequence[Value]) -> dict[frozenset[int], Value]:
    return dict(zip(map(frozenset, ends.tolist()), labels, strict=True))


@cache
def _bond_label(kind: Chem.BondType) -> str:
    return str(kind).lower()
