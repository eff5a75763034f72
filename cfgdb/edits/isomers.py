"""Differences between molecules that a swap of fragments would hide or misstate."""

from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors
from rdkit.Chem.MolStandardize import rdMolStandardize

from cfgdb.edits.alignment import Alignment

_MOST_TAUTOMERS = 64
_ONLY = {
    (False, True): "only stereochemistry differs",
    (True, False): "only isotopes differ",
    (False, False): "only stereochemistry and isotopes differ",
}
"""What to say of molecules that agree in no more than (stereochemistry, isotopes)."""


def are_tautomers(alignment: Alignment, query: Chem.Mol, hit: Chem.Mol) -> bool:
    """Whether only hydrogens and bond orders have moved, by RDKit's rules of tautomerism."""
    nodes, edges = alignment.nodes, alignment.edges
    if any((*nodes, edges.added, edges.deleted)):
        return False
    if rdMolDescriptors.CalcMolFormula(query) != rdMolDescriptors.CalcMolFormula(hit):
        return False
    enumerator = rdMolStandardize.TautomerEnumerator()
    enumerator.SetMaxTautomers(_MOST_TAUTOMERS)
    with rdBase.BlockLogs():
        forms = enumerator.Enumerate(Chem.RemoveHs(query))
    return canonical(Chem.RemoveHs(hit)) in map(canonical, forms)


def changes_stereochemistry(alignment: Alignment) -> bool:
    """Whether a paired atom or bond differs in nothing but its descriptor, as C(R) from C(S)."""
    query, hit = alignment.query.structure, alignment.hit.structure
    labels = [(query.node_labels[a], hit.node_labels[b]) for a, b in alignment.nodes.changed]
    labels += [(query.edge_labels[a], hit.edge_labels[b]) for a, b in alignment.edges.changed]
    return any(
        old != new and str(old).partition("(")[0] == str(new).partition("(")[0]
        for old, new in labels
    )


def unseen_difference(query: Chem.Mol, hit: Chem.Mol) -> str | None:
    """What tells apart two molecules that have the same graph, if anything does."""
    if canonical(query, True, True) == canonical(hit, True, True):
        return None
    for kept, remark in _ONLY.items():
        if canonical(query, *kept) == canonical(hit, *kept):
            return remark
    if Chem.AddHs(query).GetNumAtoms() != Chem.AddHs(hit).GetNumAtoms():
        return "only the number of hydrogens differs"
    if any(atom.GetNumRadicalElectrons() for atom in (*query.GetAtoms(), *hit.GetAtoms())):
        return "only the radicals differ"
    return "only the tautomer differs"


def canonical(molecule: Chem.Mol, stereochemistry: bool = False, isotopes: bool = False) -> str:
    copy = Chem.Mol(molecule)
    if not stereochemistry:
        Chem.RemoveStereochemistry(copy)
    for atom in copy.GetAtoms():
        atom.SetAtomMapNum(0)
        if not isotopes:
            atom.SetIsotope(0)
    return str(Chem.MolToSmiles(copy))
