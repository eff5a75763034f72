from pathlib import Path

import pytest
from rdkit import Chem, RDConfig

from cfgdb import Error
from cfgdb.formats.molecules import compile_smarts, parse_smiles, to_structure
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings

WHOLE, STRIPPED = MoleculeOptions(), MoleculeOptions(strip_salts=True)


def structure(smiles, options=WHOLE):
    return to_structure(smiles, options, Settings())


def test_atoms_are_labelled_by_element_and_charge():
    atoms = structure("C[N+](=O)[O-].[Fe+2].[CH3-]")
    assert atoms.node_labels == ("C", "N+", "O", "O-", "Fe+2", "C-")
    assert atoms.node_ids == (0, 1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    "smiles",
    [
        *["C", "N#CC1=CC=CC=C1C=O", "[H]OC", "CC |$a;b$|", "NCC(=O)" * 400],
        *["[Pt]<-NC", "CN->[Pt]", "CN(C)(C)[Fe]", "C$C", "C~C", "CCO |H:1.0|", "CCC |Z:0|"],
    ],
    ids=lambda smiles: smiles[:20],
)
def test_atoms_and_bonds_are_rdkits(smiles):
    molecule, built = Chem.MolFromSmiles(smiles), structure(smiles)
    assert built.node_labels == tuple(atom.GetSymbol() for atom in molecule.GetAtoms())
    assert built.edge_count == molecule.GetNumBonds()
    for (source, target), label in zip(built.ends.tolist(), built.edge_labels, strict=True):
        assert source < target
        assert label == molecule.GetBondBetweenAtoms(source, target).GetBondType().name.lower()


def test_the_short_parse_gives_what_the_full_one_does():
    nci = Path(RDConfig.RDDataDir, "NCI", "first_5K.smi").read_text().splitlines()[::10]
    odd = ["CN(=O)=O", "C[C@H](N)/C=C\\F", "[2H]OC", "C1=CNC=C1", "[CH2]C", "*c1ccccc1", "N=N#N"]
    for smiles in filter(Chem.MolFromSmiles, [line.split()[0] for line in nci] + odd):
        short, full = structure(smiles), structure(f" {smiles}")  # A space forces the full parse.
        assert (short.node_labels, short.edge_labels) == (full.node_labels, full.edge_labels)
        assert short.ends.tolist() == full.ends.tolist()


def test_stripping_salts_keeps_the_atom_indices_of_the_whole():
    acetate = structure("[Na+].CC(=O)[O-]", STRIPPED)
    assert acetate.node_ids == (1, 2, 3, 4)
    assert acetate.ends.tolist() == [[0, 1], [1, 2], [1, 3]]
    assert Chem.MolToSmiles(parse_smiles("[Na+].CC(=O)[O-]", STRIPPED)) == "CC(=O)[O-]"


@pytest.mark.parametrize("spellings", [("CO.CN", "NC.OC"), ("Cl.C", "C.Cl")])
def test_a_tie_between_fragments_does_not_depend_on_their_order(spellings):
    first, second = (sorted(structure(smiles, STRIPPED).node_labels) for smiles in spellings)
    assert first == second
    assert "C" in first


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        (" ", "it is empty"),
        ("C1CC", "unclosed ring"),
        ("c1cccc1", "kekulize"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("CCO ethanol", "a space"),
        ("CC\nC", r"the character '\\n'"),
        ("CCÖ", "the character 'Ö'"),
    ],
)
def test_an_invalid_smiles_gives_its_reason_quietly(smiles, reason, capfd):
    with pytest.raises(Error, match=reason) as caught:
        structure(smiles)
    assert caught.value.code == "invalid_graph"
    assert capfd.readouterr().err == ""


def test_smarts_sees_what_the_options_keep():
    salt = "Cl.Nc1ccccc1"
    assert compile_smarts("Cl", WHOLE)(salt)
    assert not compile_smarts("Cl", STRIPPED)(salt)
    assert compile_smarts("[r6][NH2]", STRIPPED)(salt)


@pytest.mark.parametrize("pattern", ["", "[C", "C N"])
def test_a_bad_smarts_is_a_bad_query(pattern):
    with pytest.raises(Error, match="SMARTS") as caught:
        compile_smarts(pattern, WHOLE)
    assert caught.value.code == "invalid_query"
