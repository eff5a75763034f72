"""Backups, and the way from one node to shards, to another number of them, and back."""

import subprocess
import sys

import pytest

import cfgdb
from cfgdb.control import Control
from cfgdb.engine.backup import restore_backup
from cfgdb.engine.check import check_folder
from tests.graphs import create, mixed_graphs
from tests.shards import local
from tests.test_explain import MOLECULES, NITRO

STATEMENTS = [
    "SHOW COLLECTIONS",
    "SELECT *, graph, embeddings, concepts FROM c",
    "COUNTERFACTUAL OF GRAPH 'g3' IN c",
    "SELECT * FROM plain",
    f"EXPLAIN GRAPH '{NITRO}' IN m",
]


def answers(db):
    assert db.check().rows == []
    return [db.query(statement).rows for statement in STATEMENTS]


@pytest.fixture
def backup(tmp_path):
    with cfgdb.connect(tmp_path / "single") as db:
        create(db, mixed_graphs(1, 30), concepts=4)
        db.backup(tmp_path / "backup")
    return tmp_path / "backup"


def test_one_node_to_two_shards_to_five_and_back(tmp_path, monkeypatch):
    monkeypatch.setattr("cfgdb.storage.snapshot._PAGE_BYTES", 3000)
    monkeypatch.setattr("cfgdb.server.shards.transfer._ROUND_BYTES", 50_000)
    graphs, backup = mixed_graphs(1, 80), tmp_path / "backup"
    with cfgdb.connect(tmp_path / "single") as db:
        db.query("CREATE COLLECTION gone")
        create(db, graphs, concepts=8)
        create(db, graphs[:2], "plain")
        create(db, MOLECULES, "m", concepts=4)
        db.query("DROP COLLECTION gone")
        db.query("DELETE FROM c WHERE score > 80 AND id != 'g3'")
        db.query("TRAIN EXPLAINER ON m WITH (epochs = 1, size = 3)")
        expected = answers(db)
        db.backup(backup)
    for count in (2, 5):
        local.restore(backup, tmp_path / str(count), count)
        with local.connect(tmp_path / str(count), count) as db:
            assert answers(db) == expected
            db.query("UPSERT INTO c $graphs", {"graphs": mixed_graphs(count, 20)})
            create(db, graphs[:5], f"added{count}")
            expected = answers(db)
            db.backup(backup)
    restore_backup(backup, tmp_path / "again", Control())
    with cfgdb.connect(tmp_path / "again") as db:
        assert answers(db) == expected


def test_a_backup_is_of_one_commit(db, tmp_path):
    create(db, mixed_graphs(1, 30), concepts=4)
    before, pending = db.query(STATEMENTS[1]).rows, ["DELETE FROM c WHERE score > 50"]
    db.links[1].before = lambda task: task == "page" and pending and db.query(pending.pop())
    db.backup(tmp_path / "backup")
    restore_backup(tmp_path / "backup", tmp_path / "copy", Control())
    with cfgdb.connect(tmp_path / "copy") as copy:
        assert copy.query(STATEMENTS[1]).rows == before != db.query(STATEMENTS[1]).rows


def test_an_interrupted_restore_can_be_run_again(backup, tmp_path):
    class Breaking(local.Transport):
        def link(self, *arguments):
            link = super().link(*arguments)
            link.after = local.failing("fill")
            return link

    with pytest.raises(cfgdb.Error, match="unreachable"):
        local.restore(backup, tmp_path / "new", 3, Breaking())
    local.restore(backup, tmp_path / "new", 3)
    with local.connect(tmp_path / "new") as db:
        assert len(db.query("SELECT id FROM c")) == 30


def test_a_folder_opens_only_as_what_it_is(backup, tmp_path):
    sharded = tmp_path / "sharded"
    local.restore(backup, sharded, 3)
    for attempt, complaint in (
        (lambda: local.connect(sharded, 2), "has 3 shards, not 2. Back it up"),
        (lambda: local.connect(sharded, 0), "from 1 to"),
        (lambda: local.connect(tmp_path / "single"), "single node's database. Back it up"),
        (lambda: cfgdb.connect(sharded), "--shards 3"),
        (lambda: cfgdb.connect(sharded / "shards" / "0"), "--shards 3"),
        (lambda: check_folder(sharded, Control()), "--shards 3"),
        (lambda: local.restore(backup, sharded, 3), "only into a new folder"),
        (lambda: local.restore(backup, tmp_path / "single", 3), "only into a new folder"),
    ):
        with pytest.raises(cfgdb.Error, match=complaint):
            attempt()

    (sharded / "data.mdb").rename(tmp_path / "aside")
    with pytest.raises(cfgdb.Error, match="another database's graphs"):
        local.connect(sharded)
    (tmp_path / "aside").replace(sharded / "data.mdb")
    with local.connect(sharded) as db:
        assert len(db.query("SELECT id FROM c")) == 30


def test_a_single_node_never_imports_ray(tmp_path):
    program = """
import sys, cfgdb, cfgdb.clients.cli, cfgdb.server.app, cfgdb.server.serve
with cfgdb.connect(sys.argv[1]) as db:
    db.query("CREATE COLLECTION c")
    db.query("SELECT count(*) FROM c")
print([name for name in sys.modules if name == "ray" or ".shards" in name])
"""
    command = [sys.executable, "-c", program, tmp_path]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"
