"""TRAIN EXPLAINER and EXPLAIN, on molecules whose cause is known: a nitro group."""

from itertools import product
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest

import cfgdb
from cfgdb.errors import Error

CORES = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCOC1", "c1ccsc1", "CCCC", "CC(C)C", "C1CC1"]
TAILS = ["", "C", "CC", "OC", "Cl", "FC", "CCO", "BrCC"]
GROUPS = {"[N+](=O)[O-]": "toxic", "N": "safe", "C(=O)O": "safe"}
MOLECULES = [
    {
        "id": tail + core + group,
        "smiles": tail + core + group,
        "label": label,
        "properties": {"prediction": {"N": 0, "C(=O)O": 1}.get(group, 2)},
    }
    for tail, core, (group, label) in product(TAILS, CORES, GROUPS.items())
]
NITRO = "CCc1ccccc1[N+](=O)[O-]"
NITRO_ATOMS = {8, 9, 10}
FIELDS = "prediction, probability, subgraph, evidence, fidelity, node_scores, edge_scores"


def train(db, options="epochs = 25, size = 3"):
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $graphs", {"graphs": MOLECULES})
    return db.query(f"TRAIN EXPLAINER ON c WITH ({options})")[0]


def explain(db, graph):
    return db.query(f"EXPLAIN $g RETURN {FIELDS}", {"g": graph})[0]


def cited(row):
    return [each["id"] for each in row["evidence"]]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """For the tests that change nothing."""
    with cfgdb.connect(tmp_path_factory.mktemp("trained")) as db:
        train(db)
        yield db


def test_the_cause_is_found_and_supported(db):
    assert train(db)["accuracy"] == 1
    row = explain(db, NITRO)
    assert row["prediction"] == "toxic"
    assert {node["id"] for node in row["subgraph"]["nodes"]} <= NITRO_ATOMS | {7}
    assert row["node_scores"][0]["id"] in NITRO_ATOMS
    assert row["fidelity"]["alone"] > row["fidelity"]["without"]
    assert {each["outcome"] for each in row["evidence"]} == {"toxic"}
    assert NITRO not in cited(row)
    scores = [edge["score"] for edge in row["edge_scores"]]
    assert len(scores) == 11
    assert scores == sorted(scores, reverse=True)


def test_the_querys_label_and_stored_copy_have_no_way_in(trained):
    expected = explain(trained, NITRO)
    for given in ({}, {"label": "toxic"}, {"label": "safe"}, {"label": "safe", "id": NITRO}):
        assert explain(trained, {"smiles": NITRO, **given}) == expected


def test_renumbering_changes_nothing(trained):
    graph = trained.query("SELECT graph FROM c WHERE id = $id", {"id": NITRO})[0]["graph"]
    random = Random(0)
    shuffled = {part: random.sample(graph[part], len(graph[part])) for part in ("nodes", "edges")}
    rows = explain(trained, NITRO), explain(trained, shuffled)
    for row in rows:
        row["node_scores"] = {each["id"]: each["score"] for each in row["node_scores"]}
        row["edge_scores"] = {(e["source"], e["target"]): e["score"] for e in row["edge_scores"]}
        row["subgraph"] = {node["id"] for node in row["subgraph"]["nodes"]}
    assert rows[0] == rows[1]


def test_a_batch_gives_each_graph_its_own_answer(trained):
    batch = [NITRO, {"smiles": "C"}, {"smiles": "[Se]", "properties": {"note": "unseen"}}]
    rows = trained.query(f"EXPLAIN $g RETURN query, note, {FIELDS}", {"g": batch}).rows
    assert [(row.pop("query"), row.pop("note")) for row in rows] == [
        (NITRO, None),
        (1, None),
        (2, "unseen"),
    ]
    assert rows == [explain(trained, graph) for graph in batch]
    assert trained.query("EXPLAIN $g", {"g": []}).stats["notes"] == ["The batch holds no queries."]


def test_a_counterfactual_is_explained_on_both_sides(trained):
    result = trained.query(
        "EXPLAIN COUNTERFACTUAL OF $g WHERE id IN $hits "
        "RETURN id, query.prediction, prediction, properties.prediction, overlap, picture",
        {"g": NITRO, "hits": ["CCc1ccccc1N", "Clc1ccncc1N"]},
    )
    clean, muddled = result.rows
    assert list(clean.values())[:4] == ["CCc1ccccc1N", "toxic", "safe", 0]
    assert clean["overlap"] >= 0.6
    assert muddled["overlap"] < clean["overlap"]
    assert "causal edit" in "".join(ElementTree.fromstring(clean["picture"]).itertext())
    assert result.stats["pictures"] == ["picture"]


def test_an_explainer_is_shown_once_it_is_trained(trained, tmp_path):
    shown = {"collection": "c", "target": "label", "explainer_version": 1}
    assert trained.query("SHOW EXPLAINER ON c").rows == [shown]
    with cfgdb.connect(tmp_path) as db:
        db.query("CREATE COLLECTION c")
        result = db.query("SHOW EXPLAINER ON c")
    assert (result.rows, result.stats["notes"]) == ([], ["'c' has no explainer yet."])


def test_an_explanation_outlives_restarts_and_failed_trainings(tmp_path):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with cfgdb.connect(tmp_path) as db:
        train(db, "epochs = 5")
        expected = explain(db, NITRO)
        assert explain(db, NITRO) == expected
        with pytest.raises(KeyboardInterrupt):
            db.query("TRAIN EXPLAINER ON c WITH (seed = 1)", progress=interrupt)
        with pytest.raises(Error):
            db.query("TRAIN EXPLAINER ON c WHERE label = 'safe'")
    with cfgdb.connect(tmp_path) as db:
        assert explain(db, NITRO) == expected
        assert (
            db.query("TRAIN EXPLAINER ON c WITH (seed = 1, epochs = 1)")[0]["explainer_version"]
            == 2
        )
        assert explain(db, NITRO) != expected


def test_deleted_and_relabelled_graphs_are_never_cited(db):
    train(db, "epochs = 10")
    deleted, relabelled, *_ = cited(explain(db, NITRO))
    db.query("DELETE FROM c WHERE id = $id", {"id": deleted})
    db.query("UPDATE c SET label = 'safe' WHERE id = $id", {"id": relabelled})
    assert not {deleted, relabelled} & set(cited(explain(db, NITRO)))
    db.query("DELETE FROM c WHERE true")
    result = db.query("EXPLAIN SMILES 'CCN' RETURN evidence, probability")
    assert result[0]["evidence"] == []
    assert np.isfinite(result[0]["probability"])
    assert "TRAIN EXPLAINER" in result.stats["notes"][0]


def test_a_graph_with_features_leaves_the_explainer_in_place(db):
    train(db, "epochs = 1")
    expected = explain(db, NITRO)
    db.query("CREATE INDEX ON c")
    db.query("INSERT INTO c $g", {"g": {"id": "odd", "nodes": [{"id": 0, "features": [1]}]}})
    assert explain(db, NITRO) == expected
    with pytest.raises(Error, match="TRAIN EXPLAINER again"):
        explain(db, "odd")
    assert db.query("SHOW INDEX ON c")[0]["automatic"]


def test_a_results_field_never_stands_for_a_property_in_an_expression(trained):
    with pytest.raises(Error, match=r"properties\.prediction"):
        trained.query("EXPLAIN $g RETURN prediction + 1", {"g": NITRO})


def test_another_field_with_three_classes_can_be_the_target(db):
    assert (
        train(db, "target = 'prediction', encoder = 'gcn', epochs = 25")["target"] == "prediction"
    )
    batch = [{"smiles": f"CCCCCC{group}"} for group in GROUPS]
    assert [row["prediction"] for row in db.query("EXPLAIN $g", {"g": batch})] == [2, 0, 1]


@pytest.mark.parametrize(
    ("statement", "code", "advice"),
    [
        ("EXPLAIN SMILES 'C'", "not_found", "TRAIN EXPLAINER ON c"),
        ("EXPLAIN COUNTERFACTUAL OF GRAPH 'a'", "not_found", "TRAIN EXPLAINER ON c"),
        ("EXPLAIN SELECT id FROM c", "syntax_error", "use PLAN"),
        ("TRAIN EXPLAINER ON c WITH (target = 'lable')", "unknown_field", "'label'"),
        ("TRAIN EXPLAINER ON c WITH (epoch = 3)", "invalid_option", "'epochs'"),
        ("SIMILAR TO GRAPH 'a' RETURN subgraph", "unknown_field", "EXPLAIN"),
    ],
)
def test_errors_say_what_to_run(db, statement, code, advice):
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $g", {"g": {"id": "a", "smiles": "C", "label": 1}})
    with pytest.raises(Error, match=advice) as raised:
        db.query(statement)
    assert raised.value.code == code


def test_the_names_reserved_for_results_are_the_fields_that_they_have():
    from cfgdb.cfql.defaults import COMPUTED, EXPLAINED
    from cfgdb.engine.explanation_fields import EXPLAINED_HIT_DETAILS

    fields = {name for name in EXPLAINED_HIT_DETAILS if "." not in name}
    assert fields | {"distance"} == COMPUTED | EXPLAINED
