"""Exports read back, and say what they could not hold."""

import csv
import json
from zipfile import ZipFile

import networkx as nx
import pytest
from rdkit import Chem

from cfgdb.clients import export
from tests.test_client import failure

MOLECULES = [
    {"id": "007", "smiles": "C[C@H](N)C(=O)O", "label": 1, "properties": {"pIC50": -6.25}},
    {"id": "b", "smiles": "CC(=O)[O-].[Na+]", "label": 0, "properties": {"assay": 'é, "A"'}},
    {"id": "a", "smiles": "Oc1ccccc1", "properties": {"kept": False}},
]
NETWORKS = [
    {
        "id": "n1",
        "label": "yes",
        "properties": {"size": 2.5, "note": "x"},
        "nodes": [
            {"id": "p", "label": "hub", "features": [0.1, -2.0], "properties": {"seen": True}},
            {"id": "q", "label": "leaf", "features": [1e-9, 3.0]},
            {"id": "lone", "label": "leaf", "features": [0.0, 0.0]},
        ],
        "edges": [
            {"source": "p", "target": "q", "label": 4, "weight": 0.5},
            {"source": "q", "target": "q", "label": 7, "weight": 2.0},
        ],
    },
    {"id": "n2", "label": "no", "nodes": [{"id": "r", "label": "hub", "features": [1.0, 2.0]}]},
]
DIRECTED = {
    "id": "d",
    "directed": True,
    "nodes": [{"id": 4}, {"id": 2}],
    "edges": [{"source": 2, "target": 4}],
}


def store(db, graphs, options=""):
    db.query(f"CREATE COLLECTION c {options}")
    db.query("INSERT INTO c $graphs", {"graphs": graphs})


def graphs_in(db, collection):
    return [row["graph"] for row in db.query(f"SELECT graph FROM {collection}")]


def reloaded(db, path):
    assert db.load(path, "copy").rejected == []
    return graphs_in(db, "copy")


def with_text(properties, graph_id="g"):
    return {"id": graph_id, "smiles": "CCO", "properties": properties}


def test_json_lines_gives_equal_graphs_and_equal_answers(db, tmp_path, monkeypatch):
    odd = with_text({"id": 1.0, "big": 2**63 - 1, "text": "1", "odd": "\u2028\0\n😀", "none": ""})
    store(db, [*MOLECULES, *NETWORKS, DIRECTED, odd])
    db.query("UPSERT INTO c $g", {"g": MOLECULES[:1]})  # Stored order is then not the first one.
    monkeypatch.setattr(export, "PAGE_SIZE", 10)
    heard = []
    report = db.export(tmp_path / "c.jsonl", "c", progress=lambda *told: heard.append(told))
    assert (report.exported, report.notes) == (7, [])
    assert [done for _, done, _ in heard] == [0, 2, 6, 7]
    assert json.dumps(reloaded(db, tmp_path / "c.jsonl")) == json.dumps(graphs_in(db, "c"))
    search = "SIMILAR TO GRAPH 'a' RETURN id, distance, edits, embeddings"
    answer = db.query(search, collection="c").rows
    assert len(answer) == 6
    assert db.query(search, collection="copy").rows == answer


@pytest.mark.parametrize("name", ["c.csv", "c.sdf"])
def test_molecules_read_back(db, tmp_path, name):
    store(db, MOLECULES)
    assert db.export(tmp_path / name, "c").notes == []
    for copy, given in zip(reloaded(db, tmp_path / name), MOLECULES, strict=True):
        assert Chem.CanonSmiles(copy["smiles"]) == Chem.CanonSmiles(given["smiles"])
        assert copy["properties"].pop("title", copy["id"]) == copy["id"]
        for key in "id", "label", "properties":
            assert copy.get(key) == given.get(key)


def test_where_selects_and_its_errors_point_into_it(db, tmp_path):
    store(db, MOLECULES)
    path = tmp_path / "some"
    assert db.export(path, "c", "label = 0 -- inactive", "JSONL").exported == 1
    assert json.loads(path.read_text())["id"] == "b"
    error = failure(db.export, path, "c", "label = 0 AND asay = 'A'", "jsonl")
    assert (error.code, error.line, error.column) == ("unknown_field", 1, 15)
    report = db.export(path, "c", "label = 9", "jsonl")
    assert (report.exported, report.notes) == (0, ["No graph passes WHERE, of 3 tried."])


def test_a_deletion_during_an_export_shifts_nothing(db, tmp_path, monkeypatch):
    def delete(stage, done, total):
        if done == 1:
            db.query("DELETE FROM c WHERE id IN ('007', 'b')")

    store(db, MOLECULES)
    monkeypatch.setattr(export, "PAGE_SIZE", 1)
    report = db.export(tmp_path / "c.jsonl", "c", progress=delete)
    assert [graph["id"] for graph in reloaded(db, tmp_path / "c.jsonl")] == ["007", "a"]
    assert report.notes == ["1 graph deleted during the export could not be written."]


def test_a_note_carries_the_collections_options_over(db, tmp_path):
    store(db, MOLECULES, "WITH (strip_salts = true)")
    before = graphs_in(db, "c")
    [note] = db.export(tmp_path / "c.jsonl", "c").notes
    db.query("DROP COLLECTION c")
    db.query(note.partition("run: ")[2])
    db.load(tmp_path / "c.jsonl")
    assert graphs_in(db, "c") == before
    assert db.query("SHOW COLLECTIONS")[0]["options"]["strip_salts"] is True


def test_a_failure_leaves_the_good_file(db, tmp_path):
    store(db, MOLECULES + NETWORKS)
    path = tmp_path / "c.sdf"
    path.write_text("good")
    assert "graph 'n1' has no SMILES" in failure(db.export, path, "c").message
    assert failure(db.export, path, "missing").code == "not_found"
    assert failure(db.export, tmp_path / "c.xyz", "c").code == "invalid_option"
    assert failure(db.export, tmp_path / "c.csv.gz", "c", format="csv").code == "invalid_option"
    assert failure(db.export, tmp_path / "no" / "c.csv", "c").code == "invalid_file"
    assert failure(db.export, tmp_path, "c", format="tu").code == "invalid_file"
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "good")


def test_formulas_stay_text_and_negative_numbers_stay_numbers(db, tmp_path):
    values = {"=h": "=1+1", "a": " +x", "b": "-y", "c": "@z", "d": -3, "e": -1e-7, "f": "a=b"}
    store(db, [with_text(values, "-id")])
    notes = db.export(tmp_path / "c.csv", "c").notes
    assert list(csv.reader((tmp_path / "c.csv").read_text().splitlines())) == [
        ["id", "smiles", "label", "'=h", "a", "b", "c", "d", "e", "f"],
        ["'-id", "CCO", "", "'=1+1", "' +x", "'-y", "'@z", "-3", "-1e-07", "a=b"],
    ]
    assert "like a formula has an apostrophe put before it (graph '-id')." in notes[-1]


def test_a_table_owns_up_to_its_losses(db, tmp_path):
    own_nodes = with_text({"code": 5}, "own") | {"nodes": [{"id": 0}]}
    store(db, [with_text({"Label": "x", "code": "12"}), own_nodes, *NETWORKS])
    assert db.export(tmp_path / "c.csv", "c").notes == [
        "The property 'Label' is named properties.Label (graph 'g').",
        "'code' holds text that may read back as a number or a boolean (graph 'g').",
        "'code' holds values of several types, which will read back as one (graph 'own').",
        "Nodes and edges that say more than the SMILES are left out (graph 'own').",
        "Without a SMILES, a row holds no nodes or edges to load back (graph 'n1' and 1 more).",
    ]


def test_text_cannot_break_an_sdf_record(db, tmp_path):
    texts = {"lines": "a\nb", "gap": "a\n\n> <x>\nb", "end": "a\n$$$$\nb", "<n>": "v", "_Name": "w"}
    store(db, [with_text(texts, "$$$$\n"), with_text({}, "next")])
    notes = db.export(tmp_path / "c.sdf", "c").notes
    first, second = Chem.SDMolSupplier(str(tmp_path / "c.sdf"))
    read = {name: first.GetProp(name) for name in first.GetPropNames()}
    assert read["lines"] == "a\nb"
    unescaped = json.loads(json.dumps(read).replace("\\\\u", "\\u"))
    assert unescaped == {"id": "$$$$\n", **texts}
    assert second.GetProp("_Name") == "next"
    assert "written as \\uXXXX" in notes[0]


def test_sdf_notes_stereochemistry_that_its_drawing_loses(db, tmp_path):
    cage = "[C@]235[C@@]67[C@H](N(CC1CC1)CC2)CC4=C3C(=C(C=C4)O)O[C@H]5"
    cage += "[C@](OC)([C@H](C6)C(C)(C)O)CC7"
    store(db, [{"id": "cage", "smiles": cage}])
    notes = db.export(tmp_path / "c.sdf", "c").notes
    [copy] = reloaded(db, tmp_path / "c.sdf")
    changed = Chem.CanonSmiles(copy["smiles"]) != Chem.CanonSmiles(cage)  # By RDKit's version.
    assert ["stereochemistry" in note for note in notes] == [True] * changed


def test_text_cannot_break_graphml(db, tmp_path):
    store(db, [with_text({"note": "<a>&\r\n\x07", "flag": False})])
    notes = db.export(tmp_path / "c.graphml", "c").notes
    network = nx.read_graphml(tmp_path / "c.graphml")
    assert (network.graph["note"], network.graph["flag"]) == ("<a>&\r\n\\u0007", False)
    assert [label for _, label in network.nodes(data="label")] == ["C", "C", "O"]
    assert any("written as \\uXXXX" in note for note in notes)


def test_graphml_reads_back(db, tmp_path):
    names = {"label": "mine", "node_default": 1, "size": "1", "blank": ""}
    store(db, [*NETWORKS, {"id": "G", "nodes": [{"id": "v"}], "properties": names}])
    db.export(tmp_path / "c.graphml", "c")
    assert reloaded(db, tmp_path / "c.graphml") == graphs_in(db, "c")


def test_graphml_keeps_direction_and_says_that_node_ids_become_text(db, tmp_path):
    store(db, [DIRECTED])
    notes = db.export(tmp_path / "c.graphml", "c").notes
    assert notes == ["Node ids that are integers become text (graph 'd')."]
    [copy] = reloaded(db, tmp_path / "c.graphml")
    assert (copy["directed"], copy["edges"]) == (True, [{"source": "2", "target": "4"}])


def test_graphml_refuses_node_ids_that_are_one_as_text(db, tmp_path):
    store(db, [{"id": "g", "nodes": [{"id": 1}, {"id": "1"}]}])
    assert "graph 'g' has two" in failure(db.export, tmp_path / "c.graphml", "c").message


@pytest.mark.parametrize("name", ["T.zip", "T"])
def test_tu_reads_back_with_numbers_for_text(db, tmp_path, name):
    store(db, NETWORKS)
    notes = db.export(tmp_path / name, "c", format="tu").notes
    first, second = reloaded(db, tmp_path / name)
    assert (first["label"], second["label"], first["properties"]) == (0, 1, {"attribute": 2.5})
    assert first["nodes"] == [
        {"id": 0, "label": 0, "features": [0.1, -2.0]},
        {"id": 1, "label": 1, "features": [1e-9, 3.0]},
        {"id": 2, "label": 1, "features": [0.0, 0.0]},
    ]
    assert first["edges"] == [
        {"source": 0, "target": 1, "label": 4, "weight": 0.5},
        {"source": 1, "target": 1, "label": 7, "weight": 2.0},
    ]
    assert notes[1:] == [
        "Properties that are not numbers are left out (graph 'n1').",
        "Properties of nodes and edges are left out (graph 'n1').",
        "Node ids are replaced by positions (graph 'n1' and 1 more).",
    ]


def test_tu_has_a_legend_and_one_direction(db, tmp_path):
    store(db, [*NETWORKS, DIRECTED])
    notes = db.export(tmp_path / "T.zip", "c").notes
    with ZipFile(tmp_path / "T.zip") as archive:
        assert json.loads(archive.read("T/T_legend.json")) == {
            "graph_ids": ["n1", "n2", "d"],
            "graph_attributes": ["size"],
            "graph_labels": ["yes", "no"],
            "node_labels": ["hub", "leaf"],
        }
    assert [graph["directed"] for graph in reloaded(db, tmp_path / "T.zip")] == [True] * 3
    assert notes[-3:] == [
        "Every graph will read back as directed, though not all are (graph 'n1' and 1 more).",
        "Absent features are written as 0 (graph 'd').",
        "Absent weights are written as 1 (graph 'd').",
    ]
