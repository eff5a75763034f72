"""What the store keeps, refuses and survives, and when the index is fitted."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import lmdb
import numpy as np
import pytest

import cfgdb
from cfgdb.engine.database import Database
from cfgdb.growing import Growing
from cfgdb.index.codebook import Codebook
from cfgdb.settings import Settings
from cfgdb.storage.store import FORMAT
from cfgdb.storage.transaction import TABLES, Transaction
from tests.graphs import anonymous, create, mixed_graphs, random_graphs

EVERYTHING = "SELECT graph, embeddings, concepts FROM c"
SEARCH = "SIMILAR TO GRAPH 'g1' IN c LIMIT 1000 RETURN id, label, distance"


@pytest.fixture
def local(tmp_path):
    with cfgdb.connect(tmp_path) as client:
        yield client


@pytest.fixture
def encoded(monkeypatch):
    """The structures that have been encoded for an index or a query."""
    seen, encode = [], Codebook.encode

    def recording(codebook, structures):
        seen.extend(structures)
        return encode(codebook, structures)

    monkeypatch.setattr(Codebook, "encode", recording)
    return seen


def state(db):
    statements = ("SHOW INDEX ON c", "SHOW COLLECTIONS", EVERYTHING, SEARCH)
    return [db.query(statement).rows for statement in statements]


def index_of(db, *fields):
    (row,) = db.query("SHOW INDEX ON c").rows
    return tuple(row[field] for field in fields)


def insert(db, graphs, verb="INSERT"):
    db.query(f"{verb} INTO c $graphs", {"graphs": graphs})


def assert_indexed(db, graphs):
    """Each graph, encoded afresh, is at no distance from the one stored under its id."""
    hits = db.query("SIMILAR TO $batch IN c WITHIN 0", {"batch": list(map(anonymous, graphs))})
    expected = {(position, graph["id"]) for position, graph in enumerate(graphs)}
    assert expected <= {(hit["query"], hit["id"]) for hit in hits}


def tables(folder):
    """Every record of a closed store."""
    with lmdb.open(str(folder), max_dbs=32, readonly=True) as environment:
        opened = {name: environment.open_db(name.encode(), create=False) for name in TABLES}
        with environment.begin() as raw:
            return {name: dict(raw.cursor(table)) for name, table in opened.items()}


def write_raw(folder, table, key, value):
    with lmdb.open(str(folder), max_dbs=32) as environment:
        opened = environment.open_db(table)
        with environment.begin(opened, write=True) as raw:
            raw.put(key, value)


# Keeping


@pytest.mark.parametrize("encoder", ["structural", "gcn"])
def test_reopening_gives_the_same_answers_and_encodes_nothing(tmp_path, encoded, encoder):
    graphs = mixed_graphs(1, 30)
    with cfgdb.connect(tmp_path) as db:
        create(db, graphs[:20], encoder=encoder, epochs=1)
        insert(db, graphs[20:])
        db.query("DELETE FROM c WHERE id = 'g0'")
        before = state(db)
    assert len(encoded) == 30
    with cfgdb.connect(tmp_path) as db:
        assert state(db) == before
        assert len(encoded) == 30
        assert_indexed(db, graphs[1:])


def test_updates_encode_nothing(local, encoded):
    create(local, mixed_graphs(2, 20))
    before = local.query(SEARCH).rows
    encoded.clear()
    local.query("UPDATE c SET label = 7, score = NULL, tag = 'new'")
    assert local.query(SEARCH).rows == [hit | {"label": 7} for hit in before]
    assert local.query("SELECT score, tag FROM c").rows == [{"score": None, "tag": "new"}] * 20
    assert encoded == []


def test_dropping_a_collection_removes_its_records_and_no_others(tmp_path):
    with cfgdb.connect(tmp_path) as db:
        create(db, mixed_graphs(3, 10), "a", concepts=4)
        create(db, mixed_graphs(4, 10), "c", concepts=4)
    before = tables(tmp_path)
    with cfgdb.connect(tmp_path) as db:
        for name in ("d", "e"):
            create(db, mixed_graphs(5, 200), name, concepts=4)
        for name in ("d", "e"):
            db.query(f"DROP COLLECTION {name}")
    assert tables(tmp_path) | {"meta": None} == before | {"meta": None}


def test_many_deletions_shrink_the_dictionary_and_change_no_answer(tmp_path):
    graphs = random_graphs(6, 300, most_nodes=4, features=2)
    kept = graphs[1::30]
    ids = [graph["id"] for graph in kept]
    with cfgdb.connect(tmp_path) as db:
        create(db, graphs)
        expected = [hit for hit in db.query(SEARCH) if hit["id"] in ids]
        db.query("DELETE FROM c WHERE id NOT IN $ids", {"ids": ids})
        nodes = sum(len(graph["nodes"]) for graph in kept)
        assert index_of(db, "index_version", "distinct_embeddings") == (1, nodes)
        assert db.query(SEARCH).rows == expected
        insert(db, graphs[2:6])
        assert_indexed(db, kept + graphs[2:6])
        before = state(db)
    with cfgdb.connect(tmp_path) as db:
        assert state(db) == before


def test_a_commit_survives_its_process_dying(tmp_path):
    script = (
        "import cfgdb, os, sys; db = cfgdb.connect(sys.argv[1]); db.query('CREATE COLLECTION c');"
        "db.query('INSERT INTO c $g', {'g': [{'id': 'a', 'nodes': [{'id': 0}]}]}); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    with cfgdb.connect(tmp_path) as db:
        assert db.query("SELECT id FROM c").rows == [{"id": "a"}]


def test_extending_an_array_leaves_earlier_versions_as_they_were():
    versions = [Growing.of(np.arange(0))]
    for number in range(20):
        versions[-1].extended(np.array([-1]))  # A write that fails.
        versions.append(versions[-1].extended(np.array([number])))
    assert [version.array.tolist() for version in versions] == [list(range(n)) for n in range(21)]


# Failing


def fail_on_call(patch, method, number):
    original, calls = getattr(Transaction, method), count(1)

    def failing(*arguments):
        original(*arguments)
        if next(calls) == number:
            raise lmdb.DiskError("No space left on device")

    patch.setattr(Transaction, method, failing)


@pytest.mark.parametrize(
    ("statement", "method", "call"),
    [
        ("UPSERT INTO c $graphs", "delete_graph", 2),
        ("UPSERT INTO c $graphs", "put_graph", 3),
        ("UPSERT INTO c $graphs", "put_entries", 1),
        ("UPSERT INTO c $graphs", "put_index_row", 3),
        ("UPSERT INTO c $graphs", "put_descriptor", 1),
        ("UPDATE c SET label = 9, tag = 'new'", "put_head", 5),
        ("DELETE FROM c WHERE id != 'g1'", "put_index_row", 1),
        ("CREATE INDEX ON c WITH (seed = 1)", "put_index_row", 5),
        ("DROP COLLECTION c", "drop", 1),
    ],
)
def test_a_failed_write_changes_nothing(tmp_path, monkeypatch, statement, method, call):
    graphs, later = mixed_graphs(7, 270, most_nodes=3), mixed_graphs(8, 7, prefix="later")
    doomed = [graph | {"properties": {"tag": 1}} for graph in mixed_graphs(9, 7)]
    troubled, control = tmp_path / "troubled", tmp_path / "control"
    with cfgdb.connect(troubled) as db, cfgdb.connect(control) as twin:
        for each in (db, twin):
            create(each, graphs[:-1], concepts=8)
            insert(each, graphs[-1:])  # The arrays now have spare room, which the failure uses.
        with monkeypatch.context() as patch:
            fail_on_call(patch, method, call)
            with pytest.raises(cfgdb.Error, match="No space left") as failure:
                db.query(statement, {"graphs": doomed} if "$" in statement else None)
        assert failure.value.code == "storage_error"
        assert state(db) == state(twin)

        for each in (db, twin):
            insert(each, later)
            insert(each, doomed[::-1], "UPSERT")
        assert state(db) == state(twin)
        assert_indexed(db, later + doomed)
    assert tables(troubled) == tables(control)


def test_a_refused_upsert_keeps_the_graph_that_it_would_replace(db):
    create(db, random_graphs(10, 5, features=2))
    before = state(db)
    with pytest.raises(cfgdb.Error, match="has 3 features a node, but those in 'c' have 2"):
        insert(db, random_graphs(11, 2, features=3), "UPSERT")
    assert state(db) == before


# Refusing


def assert_refused_unchanged(folder, message):
    before = (folder / "data.mdb").read_bytes()
    for _ in range(2):  # The first attempt must not leave the folder locked.
        with pytest.raises(cfgdb.Error, match=message) as refusal:
            cfgdb.connect(folder)
        assert refusal.value.code == "incompatible_store"
    assert (folder / "data.mdb").read_bytes() == before


def test_a_newer_format_is_refused(tmp_path):
    write_raw(tmp_path, b"meta", b"format", b"%d" % (FORMAT + 1))
    write_raw(tmp_path, None, b"heads", b"no longer a table")
    assert_refused_unchanged(tmp_path, f"has format {FORMAT + 1}.*Upgrade cfgdb")


@pytest.mark.parametrize(
    ("table", "key"), [(None, b"theirs"), (None, b"meta"), (b"meta", b"x"), (b"meta", b"format")]
)
def test_another_programs_lmdb_is_refused(tmp_path, table, key):
    write_raw(tmp_path, table, key, b"their value")
    assert_refused_unchanged(tmp_path, "another program's database")


def test_a_file_that_is_not_lmdb_is_left_alone(tmp_path):
    (tmp_path / "data.mdb").write_bytes(b"not a database" * 1000)
    with pytest.raises(cfgdb.Error, match="cannot be used") as refusal:
        cfgdb.connect(tmp_path)
    assert refusal.value.code == "storage_error"
    assert (tmp_path / "data.mdb").read_bytes() == b"not a database" * 1000


def test_a_second_process_is_told_who_holds_the_folder(local, tmp_path):
    command = [sys.executable, "-m", "cfgdb", "query", "SHOW COLLECTIONS", "--db", tmp_path]
    second = subprocess.run(command, capture_output=True, text=True)
    assert second.returncode != 0
    assert f"Process {os.getpid()} holds it." in " ".join(second.stderr.split())


def test_a_served_folder_names_its_address(tmp_path):
    served = Database(tmp_path, Settings(), "http://127.0.0.1:8470")
    with pytest.raises(cfgdb.Error, match=r"Connect to it at http://127\.0\.0\.1:8470") as refusal:
        cfgdb.connect(tmp_path)
    assert refusal.value.code == "locked"
    served.close()
    cfgdb.connect(tmp_path).close()


# Fitting


def test_the_automatic_index_is_refitted_when_the_collection_doubles(db):
    graphs = random_graphs(12, 40)
    create(db, graphs[:10])
    assert db.query("SHOW COLLECTIONS")[0]["index_version"] is None
    assert db.query(SEARCH).stats["index_version"] == 1
    for start, stop, version, fitted_on in [(10, 19, 1, 10), (19, 20, 2, 20), (20, 40, 3, 40)]:
        insert(db, graphs[start:stop])
        hits = db.query(SEARCH)
        assert (len(hits), hits.stats["index_version"]) == (stop - 1, version)
        assert index_of(db, "fitted_on", "automatic") == (fitted_on, True)


def test_an_index_fitted_on_plenty_is_not_refitted(local, monkeypatch):
    monkeypatch.setattr("cfgdb.engine.indexer.PLENTY", 10)
    graphs = random_graphs(13, 40)
    create(local, graphs[:10])
    local.query(SEARCH)
    insert(local, graphs[10:])
    assert local.query(SEARCH).stats["index_version"] == 1


def test_a_created_index_stays_until_the_next(db):
    graphs = random_graphs(14, 40)
    create(db, graphs[:5], concepts=3)
    insert(db, graphs[5:])
    assert db.query(SEARCH).stats["index_version"] == 1
    assert index_of(db, "fitted_on", "automatic", "concepts") == (5, False, 3)
    db.query("CREATE INDEX ON c")
    assert index_of(db, "index_version", "fitted_on", "concepts") == (2, 40, 64)


def test_an_empty_collection_keeps_index_options_for_its_first_fit(db):
    create(db, [], concepts=3, node_delete=0.25)
    assert index_of(db, "index_version", "graphs", "node_delete") == (None, 0, 0.25)
    insert(db, random_graphs(15, 10))
    assert len(db.query(SEARCH)) == 9
    assert index_of(db, "index_version", "concepts", "node_delete") == (1, 3, 0.25)


@pytest.mark.parametrize("options", [{}, {"node_delete": 0.25}])
def test_features_that_first_arrive_after_the_fit_count(db, options):
    graphs = random_graphs(16, 10)
    create(db, graphs, **options)
    db.query(SEARCH)
    late = [{"id": f"f{x}", "nodes": [{"id": 0, "features": [x]}]} for x in (0, 1, 9)]
    insert(db, late)
    near, far = db.query("SIMILAR TO GRAPH 'f0' WHERE id LIKE 'f%'")
    assert (near["id"], far["id"]) == ("f1", "f9")
    assert 0 < near["distance"] < far["distance"]
    assert index_of(db, "index_version", "node_delete") == (2, options.get("node_delete", 0.5))
    assert_indexed(db, graphs + late)


def test_an_emptied_collection_takes_another_number_of_features(db):
    create(db, random_graphs(17, 5, features=2), concepts=4)
    db.query("DELETE FROM c WHERE node_count > 0")
    graphs = random_graphs(18, 5, features=3)
    insert(db, graphs)
    assert_indexed(db, graphs)


def refit_around(db, interruption):
    """Run CREATE INDEX, and `interruption` once the fit has taken its snapshot."""
    pending = [interruption]
    db.query("CREATE INDEX ON c WITH (seed = 1)", progress=lambda *_: pending and pending.pop()())
    assert not pending


@pytest.mark.parametrize("features", [0, 2])
def test_writes_during_a_refit_are_in_the_new_index(tmp_path, features):
    graphs = random_graphs(19, 20)
    written = random_graphs(20, 3) + random_graphs(21, 3, prefix="new", features=features)
    with cfgdb.connect(tmp_path) as db:
        create(db, graphs, seed=0)

        def write():
            assert db.query(SEARCH).stats["index_version"] == 1
            insert(db, written, "UPSERT")
            db.query("DELETE FROM c WHERE id = 'g19'")
            db.query("UPDATE c SET label = 7")

        refit_around(db, write)
        assert index_of(db, "index_version", "graphs", "seed") == (2, 22, 1)
        assert {hit["label"] for hit in db.query(SEARCH)} == {7}
        assert_indexed(db, graphs[3:19] + written)
        before = state(db)
    with cfgdb.connect(tmp_path) as db:
        assert state(db) == before


def test_a_collection_replaced_during_a_refit_gets_its_own_index(local):
    create(local, random_graphs(22, 10))
    graphs = random_graphs(23, 6)
    refit_around(local, lambda: (local.query("DROP COLLECTION c"), create(local, graphs)))
    assert index_of(local, "index_version", "fitted_on") == (1, 6)
    assert_indexed(local, graphs)


# Sharing


def test_readers_see_whole_commits_while_others_write(local):
    """Every write replaces all 40 graphs with those of one round, and labels them with it."""
    rounds = [
        [graph | {"label": number} for graph in random_graphs(number, 40, most_nodes=4)]
        for number in range(3)
    ]
    search = "SIMILAR TO GRAPH 'g1' LIMIT 99 RETURN id, distance, graph, embeddings"
    create(local, rounds[0], concepts=6)
    commits = []
    for graphs in rounds:
        insert(local, graphs, "UPSERT")
        commits.append(local.query(search).rows)
    done, reading = threading.Event(), threading.Barrier(4, timeout=60)

    def write():
        reading.wait()
        for graphs in rounds * 5:
            insert(local, graphs, "UPSERT")

    def read():
        reading.wait()
        while True:
            hits = local.query(search).rows
            assert hits == commits[hits[0]["graph"]["label"]]
            if done.is_set():
                return

    with ThreadPoolExecutor(4) as pool:
        readers, writers = ([pool.submit(task) for _ in range(2)] for task in (read, write))
        try:
            for writer in writers:
                writer.result()
        finally:
            done.set()
        for reader in readers:
            reader.result()


def test_concurrent_first_searches_share_one_fit(local):
    create(local, random_graphs(24, 30))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(local.query, [SEARCH] * 4))
    assert [answer.stats["index_version"] for answer in answers] == [1] * 4
