"""What a load does to a collection. The readers themselves are tested in formats/."""

import json

import pytest

import cfgdb
from tests.graphs import anonymous, random_graphs

MOLECULES = "smiles,active,assay\nCCO,1,A\nnonsense,0,A\nCCN,0,B\n"


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def jsonl(path, graphs):
    return written(path, "".join(json.dumps(graph) + "\n" for graph in graphs))


def ids(db, name="c"):
    return [row["id"] for row in db.query(f"SELECT id FROM {name}")]


def point(graph_id, *features):
    return {"id": graph_id, "nodes": [{"id": 0, "features": features}]}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("cfgdb.engine.loading._BATCH_SIZE", 50)


def test_every_record_is_loaded_or_rejected(db, tmp_path):
    report = db.load(written(tmp_path / "assay.csv", MOLECULES), label="active")
    assert (report.collection, report.loaded) == ("assay", 2)
    assert [position for position, _ in report.rejected] == [2]
    assert db.query("SELECT id, label, smiles, assay FROM assay").rows == [
        {"id": "assay:1", "label": 1, "smiles": "CCO", "assay": "A"},
        {"id": "assay:3", "label": 0, "smiles": "CCN", "assay": "B"},
    ]


def test_loading_a_file_again_replaces_its_graphs(db, tmp_path):
    path = written(tmp_path / "m.csv", MOLECULES)
    db.load(path, "c")
    report = db.load(path, "c", label="active")
    assert "2 stored graphs had the same ids, and were replaced." in report.notes
    assert [row["label"] for row in db.query("SELECT label FROM c")] == [1, 0]


def test_another_file_of_the_same_name_gets_its_own_prefix(db, tmp_path):
    first = written(tmp_path / "a" / "m.csv", "smiles\nC\n")
    second = written(tmp_path / "b" / "m.csv", "smiles\nN\n")
    for path in (first, second, first):
        db.load(path, "c")
    report = db.load(second, "c")
    assert any("'m~2:1'" in note for note in report.notes)
    assert db.query("SELECT id, smiles FROM c").rows == [
        {"id": "m:1", "smiles": "C"},
        {"id": "m~2:1", "smiles": "N"},
    ]


def test_an_emptied_collection_forgets_its_prefixes(db, tmp_path):
    db.load(written(tmp_path / "m.csv", "smiles\nC\n"), "c")
    db.query("DELETE FROM c WHERE node_count > 0")
    db.load(written(tmp_path / "m.csv", "smiles\nN\n"), "c")
    assert ids(db) == ["m:1"]


def test_a_tu_folder_that_holds_the_database_is_still_the_same_folder(tmp_path):
    folder = tmp_path / "T"
    written(folder / "T_A.txt", "1, 2\n2, 1\n")
    written(folder / "T_graph_indicator.txt", "1\n1\n2\n")
    with cfgdb.connect(folder / "data") as db:
        for _ in range(2):
            db.load(folder, "c")
        assert ids(db) == ["T:1", "T:2"]


@pytest.mark.usefixtures("small_batches")
def test_a_repeated_id_is_rejected_even_in_a_later_batch(db, tmp_path):
    graphs = random_graphs(1, 30)
    report = db.load(jsonl(tmp_path / "g.jsonl", [*graphs, point("g1"), point("g29")]), "c")
    assert report.loaded == 30
    assert report.rejected == [
        (31, "The id 'g1' is also that of record 2."),
        (32, "The id 'g29' is also that of record 30."),
    ]
    assert ids(db) == [graph["id"] for graph in graphs]


def test_the_first_features_set_their_number(db, tmp_path):
    graphs = [point("none"), point("two", 1, 2), point("one", 1), point("also", 3, 4)]
    report = db.load(jsonl(tmp_path / "g.jsonl", graphs), "c")
    assert report.rejected == [(3, "Graph 'one' has 1 features a node, but those in 'c' have 2.")]
    assert ids(db) == ["none", "two", "also"]


def test_a_rejected_record_does_not_set_the_number_of_features(db, tmp_path):
    graphs = [point("a"), point("a", 1, 2, 3), point("b", 1, 2)]
    report = db.load(jsonl(tmp_path / "g.jsonl", graphs), "c")
    assert [position for position, _ in report.rejected] == [2]
    assert ids(db) == ["a", "b"]


def test_a_file_without_graphs_still_creates_its_collection(db, tmp_path):
    report = db.load(written(tmp_path / "m.csv", "smiles\nnonsense\n"), "c")
    assert (report.loaded, len(report.rejected), ids(db)) == (0, 1, [])


@pytest.mark.usefixtures("small_batches")
def test_a_problem_with_the_whole_file_loads_nothing(db, tmp_path):
    path = tmp_path / "m.csv"
    path.write_bytes(b"smiles,name\n" + b"CCO,ethanol\n" * 2000 + b"CC,caf\xe9\n")
    with pytest.raises(cfgdb.Error, match="UTF-8") as refusal:
        db.load(path, "c")
    assert refusal.value.code == "invalid_file"
    assert db.query("SHOW COLLECTIONS").rows == []


def test_a_load_follows_the_collections_options_and_joins_its_index(db, tmp_path):
    db.query("CREATE COLLECTION c WITH (strip_salts = true)")
    db.load(written(tmp_path / "first.csv", MOLECULES), "c")
    db.query("CREATE INDEX ON c")
    db.load(written(tmp_path / "salts.csv", "smiles\nCl.CCCN\n"), "c")
    hits = db.query("SIMILAR TO SMILES 'NCCC' LIMIT 1 RETURN smiles, node_count, distance")
    assert hits.rows == [{"smiles": "Cl.CCCN", "node_count": 4, "distance": 0}]
    assert hits.stats["index_version"] == 1


@pytest.mark.usefixtures("small_batches")
def test_an_interrupted_load_can_be_run_again(tmp_path):
    path = jsonl(tmp_path / "g.jsonl", map(anonymous, random_graphs(2, 300, most_nodes=3)))

    def interrupt(stage, done, total):
        raise KeyboardInterrupt

    with cfgdb.connect(tmp_path / "data") as db:
        with pytest.raises(KeyboardInterrupt):
            db.load(path, "c", progress=interrupt)
        assert 0 < len(ids(db)) < 300
    with cfgdb.connect(tmp_path / "data") as db:
        reports = []
        assert db.load(path, "c", progress=lambda *report: reports.append(report)).loaded == 300
        assert reports[-1] == ("Loading", 300, 300)
        assert ids(db) == [f"g:{position}" for position in range(1, 301)]


def test_a_dry_run_reports_what_a_load_does_and_stores_nothing(db, tmp_path):
    path = tmp_path / "few.csv"
    path.write_text("smiles,label\nCCO,1\nC1CC,0\nCCN,0\n")
    rehearsed = db.load(path, "c", dry_run=True)
    assert db.query("SHOW COLLECTIONS").rows == []
    assert [(row["id"], row["label"]) for row in rehearsed.preview] == [("few:1", 1), ("few:3", 0)]
    done = db.load(path, "c")
    assert (done.loaded, done.rejected) == (rehearsed.loaded, rehearsed.rejected)
    assert "would be replaced" in db.load(path, "c", dry_run=True).notes[-1]


def test_another_column_or_sheet_of_one_file_adds_its_own_graphs(db, tmp_path):
    path = tmp_path / "both.csv"
    path.write_text("reactant,product\nCCO,CC=O\n")
    for column in ("reactant", "product", "reactant"):
        db.load(path, "c", smiles=column)
    stored = {row["id"]: row["smiles"] for row in db.query("SELECT id, smiles FROM c")}
    assert stored == {"both:1": "CCO", "both~2:1": "CC=O"}


def test_generated_ids_avoid_those_that_came_another_way(db, tmp_path):
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $g", {"g": {"id": "x:1", "smiles": "C"}})
    (tmp_path / "x.csv").write_text("smiles\nN\n")
    db.load(tmp_path / "x.csv", "c")
    stored = {row["id"]: row["smiles"] for row in db.query("SELECT id, smiles FROM c")}
    assert stored == {"x:1": "C", "x~2:1": "N"}
