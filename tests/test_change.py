"""`change` and rules, on alignments that are written out, so that no search is involved."""

import random

import pytest
from rdkit import Chem

from cfgdb.edits.alignment import Alignment
from cfgdb.edits.change import MAX_SENTENCE_CHARS, describe, rule
from cfgdb.formats.objects import to_graph
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings

OPTIONS = MoleculeOptions()


def molecule(smiles, options=OPTIONS, **fields):
    return to_graph({"smiles": smiles, **fields}, options, Settings())


def network(labels, edges=(), **fields):
    nodes = [{"id": node, "label": label} for node, label in enumerate(labels)]
    keys = ("source", "target", "label", "weight")
    edges = [dict(zip(keys, edge, strict=False)) for edge in edges]
    return to_graph({"nodes": nodes, "edges": edges, **fields}, OPTIONS, Settings())


def aligned(query, hit, partners=None):
    """A number pairs that many first nodes, and the default as many as there can be."""
    if partners is None:
        partners = min(query.structure.node_count, hit.structure.node_count)
    if isinstance(partners, int):
        partners = {node: node for node in range(partners)}
    return Alignment(query, hit, partners)


def reversed_pair(alignment):
    return Alignment(alignment.hit, alignment.query, {b: a for a, b in alignment.partners.items()})


def respelt(smiles, rng):
    """The molecule with its atoms in another order, and where each has gone."""
    parsed = Chem.MolFromSmiles(smiles)
    order = rng.sample(range(parsed.GetNumAtoms()), parsed.GetNumAtoms())
    shuffled = Chem.RenumberAtoms(parsed, order)
    text = Chem.MolToSmiles(shuffled, canonical=False)
    written = shuffled.GetPropsAsDict(True, True)["_smilesAtomOutputOrder"]
    return molecule(text), {order[atom]: place for place, atom in enumerate(written)}


SWAPS = [
    ("c1ccccc1[N+](=O)[O-]", "c1ccccc1N", None, "[*][N+](=O)[O-] → [*]N"),
    ("c1ccccc1", "c1ccccc1Cl", None, "[*][H] → [*]Cl"),
    ("c1ccccc1C", "c1ccccc1C(F)(F)F", None, "[*]C → [*]C(F)(F)F"),
    ("c1cc[nH]c1", "c1ccn(c1)C", None, "[*][H] → [*]C"),
    ("CCc1ccccc1", "CCc1ccccn1", None, "[*]c1ccccc1 → [*]c1ccccn1"),
    ("CCN1CCCCC1", "CCN1CCOCC1", None, "[*]N1CCCCC1 → [*]N1CCOCC1"),
    ("CCOCC", "CCSCC", None, "[*:1]O[*:2] → [*:1]S[*:2]"),
    ("CCSCC", "CCS(CC)=O", None, "[*:1]S[*:2] → [*:1]S(=O)[*:2]"),
    ("NCCO", "NCCCO", {0: 0, 1: 1, 2: 3, 3: 4}, "[*:1][*:2] → [*:1]C[*:2]"),
    ("CCc1ccccc1Cl", "CCc1cccc(c1)Cl", None, "[*]c1ccccc1Cl → [*]c1cccc(Cl)c1"),
    ("CCc1ccccc1CO", "CCc1cccc(c1)CO", None, "[*:1]c1ccccc1[*:2] → [*:1]c1cccc([*:2])c1"),
    ("FCCCCCl", "BrCCCCO", None, "[*:1]Cl.[*:2]F → [*:1]O.[*:2]Br"),
    ("CCN", "CCN.Cl", None, "nothing → Cl"),
    ("CCN", "CC[NH3+].[Cl-]", None, "[*]N → [*][NH3+].[Cl-]"),
    ("CC[CH2]", "CCN", None, "[*][CH2] → [*]N"),
    ("CCO", "CCO[2H]", None, "[*][H] → [*][2H]"),
    ("CC[C@H](N)O", "CC[13C:7](N)=O", None, "[*]C(N)O → [*]C(N)=O"),
    ("CCN->[Cu]", "CCN->[Zn]", None, "[*][NH2]->[Cu] → [*][NH2]->[Zn]"),
    ("c1ccccc1", "C1CCCCC1", None, "c1ccccc1 → C1CCCCC1"),
    ("C", "O", 0, "C → O"),
]
TURNED_ESTER = ("NCC(=O)OCF", "NCOC(=O)CF", {0: 0, 1: 1, 5: 5, 6: 6}, None)
THREE_WAYS = ("NCc1cc(CO)c(CF)cc1", "NCc1cc(CO)c(CF)cn1", None, None)


@pytest.mark.parametrize(("query", "hit", "partners", "change"), SWAPS)
def test_molecules_swap_fragments(query, hit, partners, change):
    assert describe(aligned(molecule(query), molecule(hit), partners), OPTIONS) == change


@pytest.mark.parametrize(("query", "hit", "partners", "_"), [*SWAPS, TURNED_ESTER, THREE_WAYS])
def test_a_rule_ignores_atom_order_and_turns_round_with_its_pair(query, hit, partners, _):
    alignment = aligned(molecule(query), molecule(hit), partners)
    before, after = rule(alignment, OPTIONS)
    assert before != after
    rng = random.Random(0)
    for _ in range(8):
        (ours, moved), (theirs, also_moved) = respelt(query, rng), respelt(hit, rng)
        pairs = {moved[a]: also_moved[b] for a, b in alignment.partners.items()}
        assert rule(Alignment(ours, theirs, pairs), OPTIONS) == (before, after)
        assert rule(reversed_pair(Alignment(ours, theirs, pairs)), OPTIONS) == (after, before)


def test_any_pairing_gives_fragments_that_account_for_every_atom():
    rng = random.Random(1)
    pool = [molecule(smiles) for case in SWAPS for smiles in case[:2] if "2H" not in smiles]
    for _ in range(300):
        query, hit = rng.sample(pool, 2)
        sizes = query.structure.node_count, hit.structure.node_count
        count = rng.randint(0, min(sizes))
        pairs = dict(zip(*(rng.sample(range(size), count) for size in sizes), strict=True))
        sides = rule(Alignment(query, hit, pairs), OPTIONS)
        assert rule(reversed_pair(Alignment(query, hit, pairs)), OPTIONS) == sides[::-1]
        if sides[0].count("*") or "nothing" not in sides[0] + sides[1]:
            lost, gained = (Chem.MolFromSmiles(side).GetNumHeavyAtoms() for side in sides)
            assert lost - gained == sizes[0] - sizes[1]
            assert sides[0].count("*") == sides[1].count("*")


@pytest.mark.parametrize(
    ("query", "hit", "remark"),
    [
        ("CCO", "CC[OH:3]", "identical"),
        ("C[C@H](N)O", "C[C@@H](N)O", "only stereochemistry differs"),
        ("F/C=C/F", "F/C=C\\F", "only stereochemistry differs"),
        ("CCO", "[13CH3]CO", "only isotopes differ"),
        ("C[C@H](N)O", "[13CH3]C(N)O", "only stereochemistry and isotopes differ"),
        ("Cc1cc[nH]n1", "Cc1ccn[nH]1", "only the tautomer differs"),
        ("CC[CH2]", "CCC", "only the number of hydrogens differs"),
    ],
)
def test_equal_graphs_say_what_else_differs(query, hit, remark):
    alignment = aligned(molecule(query), molecule(hit))
    assert describe(alignment, OPTIONS) == remark
    assert rule(alignment, OPTIONS) == ("nothing", "nothing")


def test_stripped_salts_are_no_change():
    options = MoleculeOptions(strip_salts=True)
    alignment = aligned(molecule("Cl.CCN", options), molecule("CCO", options))
    assert describe(alignment, options) == "[*]N → [*]O"


def test_nodes_that_do_not_follow_the_smiles_make_a_general_graph():
    bonds = [(2, 1, "single"), (1, 0, "single")]
    hit = molecule("CCN")
    faithful, renumbered = (network(labels, bonds, smiles="CCO") for labels in ("CCO", "OCC"))
    assert describe(aligned(faithful, hit), OPTIONS) == "[*]O → [*]N"
    assert describe(aligned(renumbered, hit, {0: 2, 1: 1, 2: 0}), OPTIONS) == (
        "relabel 1 node (O → N)"
    )


@pytest.mark.parametrize(
    ("query", "hit", "sentence", "sides"),
    [
        (network("AB", [(0, 1)]), network("AB", [(1, 0)]), "identical", ("nothing", "nothing")),
        (network([1]), network(["1"]), 'relabel 1 node (1 → "1")', ("node 1", 'node "1"')),
        (
            network("AB", [(0, 1)]),
            network("ABCC", [(0, 1), (2, 1), (1, 3)]),
            "add 2 nodes (C) and 2 edges (B–C)",
            ("nothing", "2 × node C, 2 × edge B–C"),
        ),
        (
            network("AB", [(0, 1, "pays")], directed=True),
            network("AB", [(1, 1)], directed=True),
            "delete 1 edge (pays from A to B); add 1 edge (looping on B)",
            ("edge pays from A to B", "edge looping on B"),
        ),
        (
            network([None] * 2, [(0, 1)]),
            network([None] * 2, [(0, 1, None, 2.5)]),
            "raise the weight of 1 edge",
            ("lighter edge", "heavier edge"),
        ),
    ],
)
def test_other_graphs_get_a_sentence(query, hit, sentence, sides):
    alignment = aligned(query, hit)
    assert describe(alignment, OPTIONS) == sentence
    assert rule(alignment, OPTIONS) == sides
    assert rule(reversed_pair(alignment), OPTIONS) == sides[::-1]


def test_a_sentence_stays_short():
    path = [(node, node + 1) for node in range(999)]
    query = network([f"{'long' * 50}{node}" for node in range(1000)], path)
    sentence = describe(aligned(query, network(range(500))), OPTIONS)
    assert len(sentence) <= MAX_SENTENCE_CHARS
    assert sentence == "relabel 500 nodes; delete 500 nodes and 999 edges"
