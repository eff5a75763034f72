"""Writes that fail, for want of room or by a kill, leave nothing behind."""

import resource
import subprocess
import sys
from contextlib import contextmanager
from itertools import count

import lmdb
import pytest

import cfgdb
from benchmarks import crashes
from cfgdb.control import Control
from cfgdb.engine.check import check_folder
from cfgdb.index.codebook import Codebook
from cfgdb.storage.transaction import Transaction
from tests.graphs import create, mixed_graphs, random_graphs
from tests.storage.stores import SEARCH, assert_indexed, insert, state, tables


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


@contextmanager
def files_limited_to(size):
    """Python ignores SIGXFSZ, so a write past the limit fails as it would on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("room", [0, 5000], ids=["none fits", "part fits"])
def test_reads_go_on_without_room_and_writes_resume_with_it(local, tmp_path, room):
    create(local, random_graphs(1, 20), concepts=4)
    before, more = state(local), random_graphs(2, 400, prefix="more")
    assert_indexed(local, random_graphs(1, 20))
    with files_limited_to((tmp_path / "data.mdb").stat().st_size + room):
        with pytest.raises(cfgdb.Error, match=r"Nothing was written: the disk .* is full") as error:
            insert(local, more)
        assert error.value.code == "storage_error"
        assert state(local) == before
    insert(local, more)
    assert_indexed(local, more[:20])
    local.close()
    assert check_folder(tmp_path, Control()) == (1, 420, [])


def test_a_search_keeps_its_old_index_while_a_new_one_would_not_fit(local, monkeypatch):
    graphs = random_graphs(5, 30)
    create(local, graphs[:10])
    local.query(SEARCH)
    insert(local, graphs[10:])
    create(local, graphs, "twin", seed=0)  # Kernels are compiled while their cache has room.
    with files_limited_to(0):
        assert local.query(SEARCH).stats["index_version"] == 1
        with monkeypatch.context() as patch:
            patch.delattr(Codebook, "fit")  # Nor does every search try again.
            assert len(local.query(SEARCH)) == 29
    local.query("UPDATE c SET label = 1")
    assert local.query(SEARCH).stats["index_version"] == 2


def test_a_store_opens_without_room(tmp_path):
    with cfgdb.connect(tmp_path) as db:
        create(db, random_graphs(3, 20), concepts=4)
        before = state(db)
    with files_limited_to(0), cfgdb.connect(tmp_path) as db:
        assert state(db) == before


@pytest.mark.parametrize("room", [0, 70_000])
def test_a_store_that_did_not_fit_is_created_later(tmp_path, room):
    (tmp_path / "lock.mdb").write_bytes(bytes(room))
    with files_limited_to(room // 10), pytest.raises(cfgdb.Error, match="is full"):
        cfgdb.connect(tmp_path)
    with cfgdb.connect(tmp_path) as db:
        assert db.query("SHOW COLLECTIONS").rows == []


def test_a_full_map_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("cfgdb.storage.environment._MAP_BYTES", 2**17)
    with cfgdb.connect(tmp_path) as db:
        with pytest.raises(cfgdb.Error, match="filled its address space"):
            create(db, random_graphs(4, 1000))
        insert(db, random_graphs(4, 1))


def test_a_store_opens_under_a_cap_on_address_space(tmp_path):
    script = (
        "import pathlib, resource, sys; from cfgdb.storage.store import Store;"
        "resource.setrlimit(resource.RLIMIT_AS, (2**35, 2**35)); Store(pathlib.Path(sys.argv[1]))"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert tables(tmp_path)["meta"] == {b"format": b"1"}


def test_killing_a_busy_server_loses_nothing(tmp_path):
    tally, faults = crashes.run(tmp_path, rounds=3, seed=0, train_every=3)
    assert faults == []
    assert all(tally[kind, "acknowledged"] for kind in ("INSERT", "CREATE", "TRAIN"))
