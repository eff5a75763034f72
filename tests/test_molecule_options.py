"""A collection's molecule options shape its graphs and its queries alike."""

import pytest

import cfgdb

L_ALANINE, D_ALANINE = "C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"


def nearest(db, options, stored, query):
    db.query(f"CREATE COLLECTION c WITH ({options})")
    db.query("INSERT INTO c $g", {"g": {"smiles": stored}})
    fields = "distance, change, edits, graph, picture"
    return db.query(f"SIMILAR TO SMILES $s RETURN {fields}", {"s": query})[0]


@pytest.mark.parametrize(
    ("stored", "query", "old", "new"),
    [(L_ALANINE, D_ALANINE, "C(R)", "C(S)"), ("C/C=C/C", "C/C=C\\C", "double(Z)", "double(E)")],
)
def test_stereoisomers_differ_when_asked(db, stored, query, old, new):
    row = nearest(db, "stereochemistry = true", stored, query)
    assert row["distance"] > 0
    assert row["change"] == "only stereochemistry differs"
    assert [(edit["old_label"], edit["label"]) for edit in row["edits"]] == [(old, new)]
    edited = cfgdb.apply_edits({"smiles": query}, row["edits"], stereochemistry=True)
    assert (edited["nodes"], edited["edges"]) == (row["graph"]["nodes"], row["graph"]["edges"])


def test_a_stereoisomer_is_itself_however_it_is_spelt(db):
    row = nearest(db, "stereochemistry = true", L_ALANINE, "N[C@@H](C)C(=O)O")
    assert (row["distance"], row["edits"]) == (0, [])


@pytest.mark.parametrize(
    ("options", "stored", "query", "change"),
    [
        (
            "strip_salts = true",
            "CC(=O)[O-].[K+]",
            "CC(=O)[O-].[Na+]",
            "only the stripped salts differ",
        ),
        ("strip_salts = true", "CC(=O)[O-].[K+]", "[K+].CC(=O)[O-]", "identical"),
        ("strip_salts = false", "CC(C)=O", "CC(O)=C", "only the tautomer differs"),
        ("strip_salts = false", "O=c1cccc[nH]1", "Oc1ccccn1", "only the tautomer differs"),
        ("strip_salts = false", "CC=CC", "C=CCC", "→"),
        ("strip_salts = false", "CC[CH2]", "C[CH]C", "only the radicals differ"),
        (
            "stereochemistry = true",
            "C[C@@H](N)CCCCBr",
            "C[C@H](N)CCCCCl",
            "and the stereochemistry",
        ),
    ],
)
def test_the_change_names_what_a_swap_would_hide(db, options, stored, query, change):
    assert change in nearest(db, options, stored, query)["change"]


def test_hydrogens_become_nodes_of_the_fragment_that_is_kept(db):
    row = nearest(db, "explicit_hydrogens = true, strip_salts = true", "Cl.CO", "CCl")
    nodes = [(node["id"], node["label"]) for node in row["graph"]["nodes"]]
    assert nodes == [(1, "C"), (2, "O"), (4, "H"), (5, "H"), (6, "H"), (7, "H")]
    assert sorted(edit["op"] for edit in row["edits"]) == ["add_edge", "add_node", "relabel_node"]
    assert row["change"] == "[*]Cl → [*]O[H]"
