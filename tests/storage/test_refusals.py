"""Stores that are not opened: damaged, foreign, newer, or held by another process."""

import os
import subprocess
import sys
from random import Random
from struct import pack

import lmdb
import pytest

import cfgdb
from cfgdb.engine.database import Database
from cfgdb.settings import Settings
from cfgdb.storage.store import FORMAT, Store
from tests.graphs import create, random_graphs
from tests.storage.stores import write_raw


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


@pytest.fixture
def stored(tmp_path):
    """A data file with branches, and with a value of many pages at its very end."""
    with cfgdb.connect(tmp_path) as db:
        create(db, random_graphs(1, 200))
    write_raw(tmp_path, b"models", b"large", bytes(100_000))
    return (tmp_path / "data.mdb").read_bytes()


def test_a_truncated_store_is_refused(tmp_path, stored):
    for size in [0, 100, *range(4096, len(stored) - 4096, 4096)]:
        (tmp_path / "data.mdb").write_bytes(stored[:size])
        with pytest.raises(cfgdb.Error, match=f"cut short at {size:,} bytes"):
            Store(tmp_path)
        assert (tmp_path / "data.mdb").stat().st_size == size


def test_a_file_that_ends_before_its_free_pages_do_is_healthy(tmp_path):
    Store(tmp_path).close()
    for number in range(4):
        with lmdb.open(str(tmp_path), max_dbs=32, map_size=2**30) as environment:
            models = environment.open_db(b"models")
            with environment.begin(models, write=True) as raw:
                raw.put(b"shrinks", bytes(50_000))
                raw.put(b"shrinks", bytes(20_000))
                raw.put(b"brief", bytes(10**6 * number))
                raw.delete(b"brief")
            needed = environment.info()["last_pgno"] * environment.stat()["psize"]
    assert (tmp_path / "data.mdb").stat().st_size < needed
    with cfgdb.connect(tmp_path) as db:
        create(db, random_graphs(2, 5))
        assert len(db.query("SELECT id FROM c")) == 5


@pytest.mark.parametrize("spared", [0, 16, 512], ids="first {} bytes spared".format)
def test_a_garbled_page_is_refused_or_harmless(tmp_path, stored, spared):
    random, refused = Random(spared), 0
    for start in range(0, len(stored), 4096):
        garbled = bytearray(stored)
        garbled[start + spared : start + 4096] = random.randbytes(4096 - spared)
        (tmp_path / "data.mdb").write_bytes(garbled)
        try:
            with cfgdb.connect(tmp_path) as db:
                assert len(db.query("SELECT id FROM c")) == 200
        except cfgdb.Error as error:
            refused += "Restore it from a backup" in error.message
    assert refused > 10


@pytest.mark.parametrize(
    ("table", "value"), [(b"heads", b"\xc1"), (b"entries", b"?"), (b"index_rows", b"\x7f" * 4)]
)
def test_damaged_records_are_refused(tmp_path, table, value):
    with cfgdb.connect(tmp_path) as db:
        create(db, random_graphs(3, 5), concepts=2)
    write_raw(tmp_path, table, pack(">IQ", 1, 0), value)
    with pytest.raises(cfgdb.Error, match="has damaged records"):
        cfgdb.connect(tmp_path)
