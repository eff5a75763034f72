"""PAIRS against brute force, and RULES, SHOW CONCEPTS and concept_edits on worked examples."""

from itertools import combinations
from random import Random

import pytest

import cfgdb
from tests.graphs import random_graph
from tests.oracle import Oracle, term


def fill(db, graphs):
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $graphs", {"graphs": graphs})


def random_graphs(count):
    random = Random(3)
    return [random_graph(random, f"g{number:02}", most_nodes=7) for number in range(count)]


def score(graph):
    return graph["properties"]["score"]


CLAUSES = {
    "": lambda a, b: a["label"] != b["label"],
    "ON score BY 40": lambda a, b: abs(score(a) - score(b)) >= 40,
    "WHERE score > 30": lambda a, b: a["label"] != b["label"] and min(score(a), score(b)) > 30,
    "ON score WHERE label = query.label": lambda a, b: (
        a["label"] == b["label"] and score(a) != score(b)
    ),
}


@pytest.mark.parametrize("options", ["seed = 0", "node_delete = 0.1, factor_insert = 1.5"])
def test_pairs_equal_brute_force(db, options):
    graphs = random_graphs(60)
    fill(db, graphs)
    db.query(f"CREATE INDEX ON c WITH (concepts = 8, {options})")
    db.query("DELETE FROM c WHERE id = 'g00'")
    oracle = Oracle(db, "c")
    for clause, allowed in CLAUSES.items():
        ids = ((a["id"], b["id"]) for a, b in combinations(graphs[1:], 2) if allowed(a, b))
        wanted = sorted(
            min((round(oracle.distance(a, b), 4), a, b), (round(oracle.distance(b, a), 4), b, a))
            for a, b in ids
        )
        for reach, expected in {
            "LIMIT 25": wanted[:25],
            "WITHIN 0": [pair for pair in wanted if pair[0] == 0],
            "WITHIN 2.71": [pair for pair in wanted if pair[0] <= 2.71],
        }.items():
            found = db.query(f"COUNTERFACTUAL PAIRS {clause} {reach} RETURN distance, query, id")
            assert [tuple(row.values()) for row in found] == expected


def test_within_zero_finds_conflicting_duplicates(db):
    spellings = {"a": ("CCO", 0), "b": ("OCC", 1), "c": ("C(O)C", 0), "d": ("CCN", 1)}
    fill(db, [{"id": k, "smiles": s, "label": label} for k, (s, label) in spellings.items()])
    result = db.query("COUNTERFACTUAL PAIRS WITHIN 0")
    assert result.columns == ["query", "query.label", "id", "label", "distance", "change"]
    assert [list(row.values())[:5] for row in result] == [["a", 0, "b", 1, 0], ["b", 1, "c", 0, 0]]
    assert [row["edits"] for row in db.query("COUNTERFACTUAL PAIRS LIMIT 2 RETURN edits")] == [
        [],
        [],
    ]


@pytest.mark.parametrize("statement", ["COUNTERFACTUAL PAIRS", "COUNTERFACTUAL RULES"])
def test_an_empty_answer_says_why(db, statement):
    fill(db, [])
    assert db.query(statement).stats["notes"] == ["The collection 'c' holds no graphs."]
    db.query("INSERT INTO c $g", {"g": [{"smiles": "C", "label": 1}, {"smiles": "N", "label": 1}]})
    assert db.query(statement).stats["notes"] == ["No two graphs that pass WHERE differ in label."]


def test_too_many_pairs_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CFGDB_MAX_PAIRS", "50")
    with cfgdb.connect(tmp_path) as db:
        fill(db, random_graphs(30))
        with pytest.raises(cfgdb.Error, match="CFGDB_MAX_PAIRS"):
            db.query("COUNTERFACTUAL PAIRS WITHIN 1000")


def test_rules_count_a_change_and_give_its_direction(db):
    cores = {"c1ccccc1": 2, "c1ccncc1": 2.5, "C1CCCCC1": 3, "c1ccsc1": -0.5}
    fill(
        db,
        [
            {
                "id": core + group,
                "smiles": core + group,
                "label": int(gain * nitro > 0 or (gain < 0 and not nitro)),
                "properties": {"potency": 5 + gain * nitro, "core": core},
            }
            for core, gain in cores.items()
            for nitro, group in enumerate(["N", "[N+](=O)[O-]"])
        ],
    )
    (by_label,) = db.query("COUNTERFACTUAL RULES WHERE core = query.core").rows
    examples = by_label.pop("examples")
    assert by_label == {
        "change": "[*]N → [*][N+](=O)[O-]",
        "count": 4,
        "effect": "label 0 → 1",
        "against": 1,
    }
    assert sorted(examples) == sorted([f"{c}N", f"{c}[N+](=O)[O-]"] for c in list(cores)[:3])
    (by_potency,) = db.query("COUNTERFACTUAL RULES ON potency WHERE core = query.core").rows
    assert by_potency["effect"] == "potency +1.75 on average"


def test_copies_of_one_pair_make_no_rule(db):
    fill(db, [{"smiles": "CCO", "label": 0}, {"smiles": "CCN", "label": 1}] * 2)
    result = db.query("COUNTERFACTUAL RULES")
    assert (result.rows, result.stats["notes"]) == ([], ["No change recurs among the 4 pairs."])


def test_a_clause_of_searches_is_refused_by_name(db):
    with pytest.raises(cfgdb.Error, match="PAIRS has no USING clause"):
        db.query("COUNTERFACTUAL PAIRS USING scan")


def test_concept_edits_add_up_to_the_factor_term(db):
    fill(db, random_graphs(30))
    db.query("CREATE INDEX ON c WITH (concepts = 6, factor_delete = 0.2)")
    oracle = Oracle(db, "c")
    own = db.query("SELECT concepts FROM c WHERE id = 'g03'")[0]["concepts"]
    for row in db.query("SIMILAR TO GRAPH 'g03' LIMIT 29 RETURN id, concepts, concept_edits"):
        wanted = term(oracle.graphs["g03"][1], oracle.graphs[row["id"]][1], *oracle.penalties[1])
        assert sum(edit["cost"] for edit in row["concept_edits"]) == pytest.approx(wanted, abs=1e-3)
        for edit in row["concept_edits"]:
            for side, concepts in (("query", own), ("hit", row["concepts"])):
                members = [n for n, k in enumerate(concepts) if k == edit.get(f"{side}_concept")]
                assert edit.get(f"{side}_nodes", []) == members


def test_show_concepts_gives_sizes_shares_and_examples(db):
    star = {
        "nodes": [{"id": name, "label": name[:4]} for name in ("post", "user1", "user2")],
        "edges": [{"source": name, "target": "post"} for name in ("user1", "user2")],
    }
    fill(db, [{"id": "m", "smiles": "CO.[Na+]", "label": "a"}, star | {"id": "s", "label": "b"}])
    rows = {row.pop("example"): row for row in db.query("SHOW CONCEPTS ON c")}
    assert sorted(row.pop("concept") for row in rows.values()) == [0, 1, 2, 3, 4]
    assert set(rows) == {
        "O[CH3:1]",
        "C[OH:1]",
        "[Na+:1]",
        "'post' of degree 2: 2 × edge to 'user' of degree 1",
        "'user' of degree 1: 1 × edge to 'post' of degree 2",
    }
    assert rows["'user' of degree 1: 1 × edge to 'post' of degree 2"] == {
        "nodes": 2,
        "graphs": 1,
        "shares": {"a": 0.0, "b": 1.0},
        "example_graph": "s",
        "example_node": "user1",
    }
