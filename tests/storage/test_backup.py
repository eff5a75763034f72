"""Backups: what they hold, and what restoring refuses."""

import gzip
import hashlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

import cfgdb
from cfgdb.control import Control
from cfgdb.engine.backup import restore_backup, verify_backup
from cfgdb.engine.check import check_folder
from cfgdb.storage.backup_file import Record, encode
from cfgdb.storage.folder import SIDE_FILES, UNFINISHED
from cfgdb.storage.store import FORMAT
from tests.graphs import mixed_graphs
from tests.storage.stores import tables

FIXTURE = Path(__file__).parent.parent / "fixtures" / "format-1" / "data.mdb.gz"
FORMAT_RECORD = Record("meta", b"format", b"%d" % FORMAT)


@pytest.fixture
def original(tmp_path):
    folder = tmp_path / "original"
    folder.mkdir()
    (folder / "data.mdb").write_bytes(gzip.decompress(FIXTURE.read_bytes()))
    return folder


@pytest.fixture
def backup(original, tmp_path):
    path = tmp_path / "backup"
    with cfgdb.connect(original) as db:
        report = db.backup(path)
    assert report == (path.stat().st_size, hashlib.sha256(path.read_bytes()).hexdigest())
    assert report == verify_backup(path)
    return path


def data_in(folder):
    return {child.name for child in folder.glob("*")} - (SIDE_FILES - {UNFINISHED})


def test_restoring_gives_every_record_back(original, backup, tmp_path):
    restored = tmp_path / "new" / "folder"
    restore_backup(backup, restored, Control())
    assert tables(restored) == tables(original)
    assert data_in(restored) == {"data.mdb"}


def test_the_file_is_laid_out_as_documented():
    body = b"cfgdb backup\n\0\1" + b"\4\0\6\0\0\0\1metaformat1" + b"end of backup\n"
    written = b"".join(encode([Record("meta", b"format", b"1")]))
    assert written == body + hashlib.sha256(body).digest()


def test_a_backup_under_load_is_one_commit_and_searches_like_a_scan(tmp_path, monkeypatch):
    """Every write replaces all the graphs, and labels them with its round."""
    monkeypatch.setattr("cfgdb.engine.backup._RECORDS_PER_REPORT", 100)
    rounds = [
        [graph | {"label": number} for graph in mixed_graphs(number, 60)] for number in range(3)
    ]
    committed, done = threading.Semaphore(0), threading.Event()

    def write():
        for number in count():
            db.query("UPSERT INTO c $g", {"g": rounds[number % 3]})
            db.query(f"CREATE INDEX ON c WITH (seed = {number}, penalties = 'paper')")
            committed.release()
            if done.is_set():
                return

    def await_commit(*_):
        assert committed.acquire(timeout=300)

    with cfgdb.connect(tmp_path / "live") as db, ThreadPoolExecutor() as pool:
        db.query("CREATE COLLECTION c")
        writer = pool.submit(write)
        try:
            await_commit()
            db.backup(tmp_path / "backup", progress=await_commit)
        finally:
            done.set()
        writer.result()

    restore_backup(tmp_path / "backup", tmp_path / "restored", Control())
    assert check_folder(tmp_path / "restored", Control()) == (1, 60, [])
    with cfgdb.connect(tmp_path / "restored") as db:
        graphs = [row["graph"] for row in db.query("SELECT graph FROM c")]
        assert graphs == rounds[graphs[0]["label"]]
        search = "SIMILAR TO $ids USING {} LIMIT 5 RETURN query, id, distance"
        ids = {"ids": [graph["id"] for graph in graphs]}
        exact, scan = (db.query(search.format(mode), ids).rows for mode in ("exact", "scan"))
        assert len(exact) == 300
        assert exact == scan


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position:][1:]


def sealed(body):
    return body + hashlib.sha256(body).digest()


def holding(*records):
    return lambda _: b"".join(encode(records))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a cfgdb backup"),
        (gzip.compress, "not a cfgdb backup"),
        (lambda data: data[:14], "incomplete"),
        (lambda data: data[: len(data) // 2], "incomplete"),
        (lambda data: data[:-1], "incomplete"),
        (lambda data: flipped(data, len(data) // 2), "do not match its checksum"),
        (lambda data: flipped(data, -1), "do not match its checksum"),
        (lambda data: data[:13] + b"\0\2" + data[15:], "version 2.*Upgrade cfgdb"),
        (lambda data: sealed(data[:18] + b"\xff" + data[19:-32]), "runs past its end"),
        (holding(), "another program's"),
        (holding(Record("meta", b"format", b"99")), "format 99.*Upgrade"),
        (holding(Record("meta", b"format", b"99"), Record("new", b"k", b"")), "format 99"),
        (holding(FORMAT_RECORD, Record("../outside", b"k", b"")), "out of place"),
        (holding(FORMAT_RECORD, FORMAT_RECORD), "out of place"),
        (holding(FORMAT_RECORD, Record("ids", b"k" * 600, b"")), "out of place"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_restored(backup, tmp_path, spoil, message):
    backup.write_bytes(spoil(backup.read_bytes()))
    with pytest.raises(cfgdb.Error, match=message):
        restore_backup(backup, tmp_path / "restored", Control())
    assert not data_in(tmp_path / "restored")
    assert data_in(tmp_path) <= {"original", "backup", "restored"}


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(cfgdb.Error, match=r"Cannot read .*absent: No such file"):
        verify_backup(tmp_path / "absent")


def test_restoring_overwrites_nothing(original, backup, tmp_path):
    before = (original / "data.mdb").read_bytes()
    for folder in (original, tmp_path):
        with pytest.raises(cfgdb.Error, match="is not empty") as refusal:
            restore_backup(backup, folder, Control())
        assert refusal.value.code == "already_exists"
    assert (original / "data.mdb").read_bytes() == before
    assert sorted(tmp_path.iterdir()) == [backup, original]


def test_an_interrupted_restore_can_be_repeated(original, backup, tmp_path):
    restored = tmp_path / "restored"
    control = Control(lambda *_: control.cancel())
    with pytest.raises(cfgdb.Error, match="cancelled"):
        restore_backup(backup, restored, control)
    assert not data_in(restored)
    (restored / UNFINISHED).write_bytes(b"what a killed restore leaves")
    restore_backup(backup, restored, Control())
    assert tables(restored) == tables(original)


def test_verifying_and_restoring_import_nothing_heavy():
    script = "import sys, cfgdb.engine.backup; print({'numba', 'torch', 'faiss'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
