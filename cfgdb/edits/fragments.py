"""The difference between two aligned molecules, as the swap of one fragment for another.

As in matched molecular pairs, only single bonds outside rings are cut, so a fragment is made of
whole *blocks*: ring systems, and atoms held together by multiple bonds. A shared atom at which a
fragment hangs is an *anchor*, written `[*]`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from rdkit import Chem

from cfgdb.edits.alignment import Alignment
from cfgdb.edits.isomers import canonical
from cfgdb.graph import Structure

_ANCHOR = re.compile(r"\[\*:(\d+)\]")
_BOND_TYPES: dict[object, Chem.BondType] = {
    name: Chem.BondType.names[name.upper()] for name in ("single", "double", "triple", "aromatic")
}


def swap(alignment: Alignment, query: Chem.Mol, hit: Chem.Mol) -> tuple[str, str]:
    """The SMILES of what the query loses and of what the hit has instead. Either may be empty.

    Atom order does not matter, and the reversed pair gives the same two texts, swapped.
    """
    ours = _Side(query, alignment.query.structure)
    theirs = _Side(hit, alignment.hit.structure)
    anchors = _cut(ours, theirs, alignment.partners)
    lost = ours.fragment([anchor for anchor, _ in anchors])
    gained = theirs.fragment([anchor for _, anchor in anchors])
    if len(anchors) <= 1:
        before, after = (_write(side, [1] * len(anchors)) for side in (lost, gained))
        return before.replace("[*:1]", "[*]"), after.replace("[*:1]", "[*]")
    # The larger fragment decides the numbers, whichever way round the pair is.
    if lost.size != gained.size:
        return _numbered(lost, gained) if lost.size > gained.size else _numbered(gained, lost)[::-1]
    forward, backward = _numbered(lost, gained), _numbered(gained, lost)
    if forward == backward:  # Such a swap, an ester turned round for one, is its own reverse.
        return forward if canonical(query) <= canonical(hit) else forward[::-1]
    return forward if forward < backward else backward[::-1]


class _Fragment(NamedTuple):
    """Atom i stands for anchor i, for as many anchors as there are."""

    molecule: Chem.Mol
    anchor_count: int
    size: tuple[int, list[str]]
    """The number of atoms, and their labels to break a tie."""


class _Side:
    """One molecule of the pair, and which of its atoms are in the fragment so far."""

    def __init__(self, molecule: Chem.Mol, structure: Structure) -> None:
        self.molecule = molecule
        self.labels = structure.node_labels
        self.bonds, self.blocks = _skeleton(molecule, structure)
        self.inside: set[int] = set()

    def valence(self, atom: int) -> int:
        return int(self.molecule.GetAtomWithIdx(atom).GetTotalValence())

    def fragment(self, anchors: list[int]) -> _Fragment:
        """The atoms inside, on their anchors. An anchor that holds nothing holds a hydrogen."""
        built = Chem.RWMol()
        places = {atom: built.AddAtom(Chem.Atom(0)) for atom in anchors}
        places |= {atom: built.AddAtom(self._plain_atom(atom)) for atom in self.inside}
        for atom, place in places.items():
            bonds = [bond for bond in self.bonds[atom].items() if bond[0] in places]
            if not bonds and atom not in self.inside:
                built.AddBond(place, built.AddAtom(Chem.Atom(1)), Chem.BondType.SINGLE)
            for other, label in bonds:
                if atom < other and (kind := _BOND_TYPES.get(label)):
                    built.AddBond(place, places[other], kind)
                elif atom < other:  # Only RDKit knows which way a dative bond points.
                    bond = self.molecule.GetBondBetweenAtoms(atom, other)
                    ends = places[bond.GetBeginAtomIdx()], places[bond.GetEndAtomIdx()]
                    built.AddBond(*ends, bond.GetBondType())
        built.UpdatePropertyCache(strict=False)
        labels = sorted(str(self.labels[atom]) for atom in self.inside)
        return _Fragment(built, len(anchors), (len(labels), labels))

    def _plain_atom(self, position: int) -> Chem.Atom:
        """A copy with only what is compared. Heavy hydrogen is a node, so it keeps its mass."""
        atom, label = self.molecule.GetAtomWithIdx(position), self.labels[position]
        return _atom(
            atom.GetAtomicNum(),
            atom.GetFormalCharge(),
            atom.GetIsAromatic(),
            atom.GetTotalNumHs(),
            atom.GetIsotope() if label == "H" else 0,
        )


@lru_cache(maxsize=512)
def _atom(element: int, charge: int, aromatic: bool, hydrogens: int, isotope: int) -> Chem.Atom:
    """Each call into RDKit is dear, and a molecule copies the atoms that it is given."""
    atom = Chem.Atom(element)
    atom.SetFormalCharge(charge)
    atom.SetIsAromatic(aromatic)
    atom.SetNumExplicitHs(hydrogens)
    atom.SetNoImplicit(True)
    atom.SetIsotope(isotope)
    return atom


@lru_cache(maxsize=16)
def _skeleton(
    molecule: Chem.Mol, structure: Structure
) -> tuple[list[dict[int, object]], list[frozenset[int]]]:
    """For each atom, the labels of its bonds by neighbour, and its block."""
    bonds: list[dict[int, object]] = [{} for _ in range(structure.node_count)]
    rigid = list(molecule.GetRingInfo().AtomRings())
    for (a, b), label in zip(structure.ends.tolist(), structure.edge_labels, strict=True):
        bonds[a][b] = bonds[b][a] = label
        if label not in ("single", "aromatic"):
            rigid.append((a, b))
    blocks = [frozenset((atom,)) for atom in range(structure.node_count)]
    for atoms in rigid:
        block = frozenset[int]().union(*[blocks[atom] for atom in atoms])
        for atom in block:
            blocks[atom] = block
    return bonds, blocks


def _cut(ours: _Side, theirs: _Side, partners: dict[int, int]) -> list[tuple[int, int]]:
    """Grow both sides' fragments until they can be cut out, and give the paired anchors."""
    shared = {a: b for a, b in partners.items() if ours.labels[a] == theirs.labels[b]}
    origins = {b: a for a, b in shared.items()}
    ours.inside = set(range(len(ours.labels))) - shared.keys()
    theirs.inside = set(range(len(theirs.labels))) - origins.keys()
    anchors = list(_anchors(ours, theirs, shared, shared))
    while unfit := _unfit(ours, theirs, anchors):
        absorbed = [anchor.ours for anchor in unfit]
        nearby = {anchor.ours for anchor in anchors}
        for a in absorbed:
            if (b := shared.pop(a, None)) is not None:
                ours.inside.add(a)
                theirs.inside.add(b)
                nearby.update(ours.bonds[a])
                absorbed += ours.blocks[a] - ours.inside
                absorbed += [origins[atom] for atom in theirs.blocks[b] - theirs.inside]
        anchors = list(_anchors(ours, theirs, shared, nearby & shared.keys()))
    return [(anchor.ours, anchor.theirs) for anchor in anchors]


class _Anchor(NamedTuple):
    ours: int
    theirs: int
    lost: list[int]
    """The query's atoms across the bonds that would be cut here."""
    gained: list[int]


def _anchors(
    ours: _Side, theirs: _Side, shared: dict[int, int], candidates: Iterable[int]
) -> Iterator[_Anchor]:
    for a in candidates:
        b = shared[a]
        lost, gained = [], dict(theirs.bonds[b])
        for other, label in ours.bonds[a].items():
            if gained.get(image := shared.get(other, -1)) == label:
                del gained[image]
            else:
                lost.append(other)
        if lost or gained:
            yield _Anchor(a, b, lost, list(gained))


def _unfit(ours: _Side, theirs: _Side, anchors: list[_Anchor]) -> list[_Anchor]:
    """The anchors that belong inside the fragments, by the first rule that finds any."""

    def uncuttable(anchor: _Anchor) -> bool:
        return (
            max(len(anchor.lost), len(anchor.gained)) > 1
            or not ours.blocks[anchor.ours].isdisjoint(anchor.lost)
            or not theirs.blocks[anchor.theirs].isdisjoint(anchor.gained)
            or ours.valence(anchor.ours) != theirs.valence(anchor.theirs)
        )

    def crowded(anchor: _Anchor) -> bool:
        """Two sites on one ring are one change, in which their positions matter."""
        return any(
            other.ours in ours.blocks[anchor.ours]
            or other.theirs in theirs.blocks[anchor.theirs]
            or (other.ours in ours.bonds[anchor.ours] and other.ours not in anchor.lost)
            for other in anchors
            if other is not anchor
        )

    def lone(anchor: _Anchor) -> bool:
        """One atom is shorter to write than the number that would stand for it."""
        degrees = len(ours.bonds[anchor.ours]), len(theirs.bonds[anchor.theirs])
        return degrees == (1, 1) and len(anchors) > 1

    def moved(anchor: _Anchor) -> bool:
        """A shared group has left this atom or come to it, so show where."""
        outside = {*anchor.lost} - ours.inside or {*anchor.gained} - theirs.inside
        return bool(outside) and len(anchor.lost) != len(anchor.gained)

    for rule in (uncuttable, lone, crowded, moved):
        if found := list(filter(rule, anchors)):
            return found
    return []


def _numbered(first: _Fragment, second: _Fragment) -> tuple[str, str]:
    """Both SMILES, with numbers on the anchors that depend on nothing but the two fragments.

    Each fragment alone may be symmetric where the other is not, so they are ranked as one
    molecule, joined at their anchors.
    """
    joined = Chem.RWMol(Chem.CombineMols(first.molecule, second.molecule))
    anchors, offset = range(first.anchor_count), first.molecule.GetNumAtoms()
    for anchor in anchors:
        joined.GetAtomWithIdx(anchor).SetAtomMapNum(1)
        joined.GetAtomWithIdx(anchor + offset).SetAtomMapNum(2)
        joined.AddBond(anchor, anchor + offset, Chem.BondType.SINGLE)
    joined.UpdatePropertyCache(strict=False)
    ranks = Chem.CanonicalRankAtoms(joined)
    order = sorted(anchors, key=ranks.__getitem__)
    numbers = [order.index(anchor) + 1 for anchor in anchors]
    before, after = _write(first, numbers), _write(second, numbers)
    in_reading_order = dict(zip(_ANCHOR.findall(before), count(1)))

    def renumber(found: re.Match[str]) -> str:
        return f"[*:{in_reading_order[found[1]]}]"

    return _ANCHOR.sub(renumber, before), _ANCHOR.sub(renumber, after)


def _write(fragment: _Fragment, numbers: Iterable[int]) -> str:
    """Each piece starts at its lowest anchor, and those with none, such as salts, come last."""
    molecule = Chem.Mol(fragment.molecule)
    by_atom = dict(enumerate(numbers))
    for atom, number in by_atom.items():
        molecule.GetAtomWithIdx(atom).SetAtomMapNum(number)
    members = Chem.GetMolFrags(molecule)
    pieces = [molecule]
    if len(members) != 1:
        pieces = Chem.GetMolFrags(molecule, asMols=True, sanitizeFrags=False)
    written = []
    for piece, atoms in zip(pieces, members, strict=True):
        roots = [(by_atom[atom], place) for place, atom in enumerate(atoms) if atom in by_atom]
        number, root = min(roots, default=(len(by_atom) + 1, -1))
        written.append((number, Chem.MolToSmiles(piece, rootedAtAtom=root)))
    return ".".join(smiles for _, smiles in sorted(written))
