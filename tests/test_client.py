"""The Python client answers and fails alike for a folder and for a URL."""

import gc
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pytest

import cfgdb
from tests.waiting import failure

ALCOHOLS = "name,smiles,active\nethanol,CCO,1\nbroken,C(,0\npropanol,CCCO,0\nphenol,c1ccccc1O,0\n"


@pytest.fixture
def alcohols(tmp_path):
    path = tmp_path / "alcohols.csv"
    path.write_text(ALCOHOLS)
    return path


@pytest.fixture
def both(tmp_path, server_url):
    with cfgdb.connect(tmp_path / "db") as embedded, cfgdb.connect(server_url) as remote:
        yield embedded, remote


def test_load_then_search(db, alcohols):
    report = db.load(alcohols, label="active", id="name")
    assert (report.collection, report.loaded) == ("alcohols", 3)
    assert [record.position for record in report.rejected] == [2]

    result = db.query("COUNTERFACTUAL OF $g RETURN id, label", {"g": "ethanol"})
    assert result.columns == ["id", "label"]
    assert result.rows == [{"id": "propanol", "label": 0}, {"id": "phenol", "label": 0}]
    assert (len(result), list(result), result[0]) == (2, result.rows, result.rows[0])
    assert result.stats["exact"] is True
    assert result.to_pandas()["id"].tolist() == ["propanol", "phenol"]
    assert repr(result).splitlines()[:2] == ["Result of 2 rows", "  id='propanol', label=0"]


def test_an_empty_result_keeps_its_columns(db):
    db.query("CREATE COLLECTION c")
    assert list(db.query("SELECT id, label FROM c").to_pandas().columns) == ["id", "label"]


def test_params_may_hold_numpy_values_tuples_sets_and_generators(db):
    graph = {
        "id": np.str_("g"),
        "label": np.int64(1),
        "properties": {"score": np.float32(0.5), "kept": np.True_},
        "nodes": ({"id": node, "features": np.full(2, node / 2)} for node in np.arange(2)),
        "edges": ({"source": 0, "target": 1},),
    }
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $graphs", {"graphs": (graph,)})
    [row] = db.query("SELECT graph FROM c WHERE id IN $ids", {"ids": {"g", "h"}})
    assert json.dumps(row["graph"]["properties"], sort_keys=True) == '{"kept": true, "score": 0.5}'
    assert row["graph"]["label"] == 1
    assert row["graph"]["nodes"][1] == {"id": 1, "features": [0.5, 0.5]}


def circular():
    loop = []
    loop.append(loop)
    return loop


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (float("nan"), "$x is nan"),
        ({"nodes": [{"features": np.array([1, np.inf])}]}, "$x.nodes[0].features[1] is inf"),
        (["\ud800"], r"$x[0] holds '\ud800'"),
        ({"\udc80": 1}, r"$x holds '\udc80'"),
        ({1: 2}, "$x has a key of type int"),
        (date(2020, 1, 1), "$x is of type date"),
        (b"CCO", "$x is of type bytes"),
        (np.array([1j]), "$x[0] is of type complex"),
        pytest.param(10**5000, "$x is too large", id="huge"),
        (circular(), "is nested more than"),
    ],
)
def test_params_that_json_cannot_hold_are_refused(db, value, message):
    error = failure(db.query, "SHOW COLLECTIONS", {"x": value})
    assert error.code == "invalid_parameter"
    assert message in error.message


def test_errors_are_the_same_both_ways(both, alcohols, tmp_path):
    (tmp_path / "bad.zip").write_text("not a zip")
    (tmp_path / "notes.xyz").write_text("?")
    cases = [
        ("syntax_error", lambda db: db.query("SELECT id\nFROM")),
        ("not_found", lambda db: db.query("SELECT id FROM missing")),
        ("invalid_request", lambda db: db.query(None)),
        ("invalid_request", lambda db: db.query("SELECT '\ud800'")),
        ("invalid_request", lambda db: db.query("SHOW COLLECTIONS", collection=7)),
        ("invalid_parameter", lambda db: db.query("SHOW COLLECTIONS", [1])),
        ("invalid_file", lambda db: db.load(tmp_path / "missing.csv")),
        ("invalid_request", lambda db: db.load([{"smiles": "C"}])),
        ("invalid_option", lambda db: db.load(alcohols, lable="active")),
        ("invalid_option", lambda db: db.load(alcohols, label=3)),
        ("invalid_file", lambda db: db.load(tmp_path / "bad.zip")),
        ("invalid_file", lambda db: db.load(tmp_path / "notes.xyz")),
        (None, lambda db: db.load(alcohols, label="potency")),
        (None, lambda db: db.load(alcohols, collection="")),
    ]
    for code, call in cases:
        embedded, remote = (failure(call, db) for db in both)
        assert vars(embedded) == vars(remote)
        assert code in (None, embedded.code)


def test_an_error_has_a_position(db):
    error = failure(db.query, "SELECT id\nFROM c WHERE = 1")
    assert (error.code, error.line, error.column) == ("syntax_error", 2, 14)


@pytest.mark.parametrize("collection", ["a/b", "..", "50% ?#&é"])
def test_odd_names_survive_a_load(db, tmp_path, collection):
    path = tmp_path / 'my "é" set.csv'
    path.write_text("smiles\nCCO\n")
    assert db.load(path, collection).collection == collection
    result = db.query("SIMILAR TO SMILES 'CCO' RETURN id", collection=collection)
    assert result.rows == [{"id": 'my "é" set:1'}]


def test_a_folder_loads_the_same_both_ways(both, tmp_path):
    folder = tmp_path / "TOY"
    folder.mkdir()
    (folder / "TOY_A.txt").write_text("1, 2\n2, 1\n")
    (folder / "TOY_graph_indicator.txt").write_text("1\n1\n2\n")
    (folder / "TOY_graph_labels.txt").write_text("0\n1\n")
    for db in both:
        report = db.load(folder)
        assert (report.collection, report.loaded, report.rejected) == ("TOY", 2, [])
        assert db.query("SELECT id, label, node_count FROM TOY ORDER BY id").rows == [
            {"id": "TOY:1", "label": 0, "node_count": 2},
            {"id": "TOY:2", "label": 1, "node_count": 1},
        ]


def test_a_folder_sends_what_the_readers_use(db, tmp_path):
    for name, smiles in {"a.csv": "C", "x/b.csv": "CC", ".hidden/c.csv": "CCC"}.items():
        (path := tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"id,smiles\n{path.stem},{smiles}\n")
    db.load(tmp_path / "set")
    assert [row["smiles"] for row in db.query("SELECT smiles FROM `set`")] == ["C", "CC"]


def test_a_dry_run_stores_nothing(db, alcohols):
    report = db.load(alcohols, label="active", id="name", dry_run=True)
    assert (report.loaded, [record.position for record in report.rejected]) == (3, [2])
    assert report.preview[0] == {
        "id": "ethanol",
        "label": 1,
        "smiles": "CCO",
        "node_count": 3,
        "edge_count": 2,
        "properties": {},
    }
    assert db.query("SHOW COLLECTIONS").rows == []
    assert db.load(alcohols, dry_run=False).preview == []


def test_a_side_table_is_read_here_whatever_its_size(db, alcohols, tmp_path):
    outcomes = tmp_path / "outcomes.csv"
    others = "".join(f"{number}{'x' * 400},0\n" for number in range(3000))  # Over a megabyte.
    outcomes.write_text(f"id,toxic\nphenol,1\nethanol,0\n{others}")
    db.load(alcohols, "c", id="name", labels=outcomes)
    assert [row["label"] for row in db.query("SELECT label FROM c")] == [0, None, 1]
    assert failure(db.load, alcohols, labels=tmp_path / "missing.csv").code == "invalid_file"


def test_properties_are_set_from_dicts_or_a_file(db, alcohols, tmp_path):
    db.load(alcohols, "my set", id="name")
    rows = [{"name": "phenol", "p": 0.9, "label": 1}, {"name": "water", "p": 0.1}]
    assert db.set_properties(rows, "my set", id="name").rows == [{"updated": 1, "missing": 1}]
    (tmp_path / "p.csv").write_text("ID;p\nethanol;0,25\nphenol;\n")
    assert db.set_properties(tmp_path / "p.csv", "my set").rows == [{"updated": 2, "missing": 0}]
    stored = db.query("SELECT p, label FROM `my set`")
    assert [(row["p"], row["label"]) for row in stored] == [(0.25, None), (None, None), (None, 1)]
    assert "has no key 'key'" in failure(db.set_properties, rows, "my set", "key").message
    assert failure(db.set_properties, rows[0], "my set").code == "invalid_request"


def test_an_upload_reports_its_progress(server_url, alcohols):
    heard = []
    with cfgdb.connect(server_url) as db:
        db.load(alcohols, progress=lambda *report: heard.append(report))
    size = alcohols.stat().st_size
    assert heard == [
        ("uploading", size, size),
        ("loading on the server", 0, None),
        ("Loading", 4, 4),
    ]


def test_threads_share_a_client(db):
    def insert(number):
        db.query("INSERT INTO c $g", {"g": [{"id": number, "smiles": "C" * number}]})

    db.query("CREATE COLLECTION c")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(insert, range(1, 13)))
    assert {row["id"] for row in db.query("SELECT id FROM c")} == set(map(str, range(1, 13)))


def test_a_closed_client_refuses_work(db, alcohols):
    db.close()
    assert failure(db.query, "SHOW COLLECTIONS").code == "closed"
    assert failure(db.load, alcohols).code == "closed"


def test_clients_of_one_folder_share_it_until_the_last_leaves(tmp_path):
    from cfgdb.engine.database import Database
    from cfgdb.settings import Settings

    first = cfgdb.connect(tmp_path / "db")
    (tmp_path / "link").symlink_to(tmp_path / "db")
    second = cfgdb.connect(str(tmp_path / "link"))
    first.query("CREATE COLLECTION c")
    first.close()
    first.close()
    assert [row["name"] for row in second.query("SHOW COLLECTIONS")] == ["c"]
    assert failure(Database, tmp_path / "db", Settings()).code == "locked"

    del second
    gc.collect()
    Database(tmp_path / "db", Settings()).close()


def test_a_server_that_is_not_there_is_unreachable(alcohols):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with cfgdb.connect(f"http://127.0.0.1:{unused.getsockname()[1]}") as db:
            assert failure(db.query, "SHOW COLLECTIONS").code == "unreachable"
            assert failure(db.load, alcohols).code == "unreachable"


@pytest.mark.parametrize("target", ["", None, "ftp://localhost", "http://", "localhost:8470"])
def test_a_target_must_be_a_folder_or_a_url(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert failure(cfgdb.connect, target).code == "invalid_request"
    assert list(tmp_path.iterdir()) == []


def test_remote_use_and_help_import_nothing_heavy(server_url, alcohols):
    program = f"""
import sys, cfgdb
from cfgdb.clients.cli import main
cfgdb.connect({server_url!r}).load({str(alcohols)!r})
assert main(["query", "SHOW COLLECTIONS", "--db", {server_url!r}]) == 0
try:
    main(["--help"])
finally:
    print(sys.modules.keys() & {{"torch", "faiss", "numba", "rdkit", "pandas", "fastapi"}})
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "set()")
