"""`check` passes sound stores, and names each kind of damage."""

import gzip
import re
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from struct import pack

import pytest

import cfgdb
from cfgdb.control import Control
from cfgdb.engine.catalog import Catalog
from cfgdb.engine.check import check, check_folder
from cfgdb.engine.table import StoredField
from cfgdb.storage import records
from cfgdb.storage.store import Store
from tests.graphs import create, random_graphs
from tests.storage.stores import insert, tables, write_raw

FIXTURE = Path(__file__).parent.parent / "fixtures" / "format-1" / "data.mdb.gz"
PREFIX = pack(">I", 1)


def row(key):
    return PREFIX + pack(">Q", key)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    graphs = random_graphs(1, 12)
    with cfgdb.connect(folder) as db:
        create(db, graphs[:8], concepts=4)
        insert(db, graphs[8:])
        db.query("DELETE FROM c WHERE id = 'g0'")
    return folder


@pytest.fixture
def folder(sound, tmp_path):
    shutil.copy(sound / "data.mdb", tmp_path)
    return tmp_path


def test_a_store_of_format_1_is_sound(tmp_path):
    (tmp_path / "data.mdb").write_bytes(gzip.decompress(FIXTURE.read_bytes()))
    assert check_folder(tmp_path, Control()) == (4, 24, [])
    with closing(Store(tmp_path)) as store:
        assert check(Catalog(store), Control()) == (4, 24, [])


def test_checking_creates_no_database(tmp_path):
    with pytest.raises(cfgdb.Error, match="no database in"):
        check_folder(tmp_path, Control())
    assert not list(tmp_path.iterdir())


def described(**changes):
    return lambda old: records.pack_descriptor(replace(records.unpack_descriptor(old), **changes))


def headed(**changes):
    return lambda old: records.pack(records.unpack_head(old)._replace(**changes))


def restructured(change):
    return lambda old: records.pack_structure(change(records.unpack_structure(old)))


def relabelled(structure):
    return replace(structure, node_labels=("S", *structure.node_labels[1:]))


def loose_ended(structure):
    return replace(structure, ends=structure.ends + structure.node_count)


@pytest.mark.parametrize(
    ("table", "key", "value", "graph", "description"),
    [
        ("collections", b"c", b"\xc1", None, "list of collections is unreadable"),
        ("collections", b"c", described(next_key=11), "g11", "could be given its row key"),
        ("collections", b"c", described(fitted_on=0), None, "but no index"),
        ("collections", b"c", described(explainer_target=("label", False)), None, "explainer is"),
        ("meta", b"collections", b"0", None, "could be given its number"),
        ("heads", row(1), None, None, "'g1' leads to no graph"),
        ("heads", row(1), b"\xc1", None, "head of row 1 is unreadable"),
        ("heads", row(1), headed(label="text"), "g1", "does not list"),
        ("heads", row(1), headed(node_count=99), "g1", "does not match its head"),
        ("heads", pack(">IQ", 7, 0), b"", None, "belong to no collection"),
        ("ids", PREFIX + b"g1", None, "g1", "id does not lead to it"),
        ("ids", PREFIX + b"g1", b"2", "g1", "id does not lead to it"),
        ("structures", row(1), None, "g1", "structure is missing"),
        ("structures", row(1), lambda old: old[:-3], "g1", "structure is unreadable"),
        ("structures", row(1), restructured(loose_ended), "g1", "structure is unreadable"),
        ("structures", row(1), restructured(relabelled), "g1", "not those of its nodes"),
        ("structures", row(0), b"", None, "structure of row 0 belongs to no graph"),
        ("index_rows", row(1), None, "g1", "index row is missing"),
        ("index_rows", row(1), lambda old: old[:-1], "g1", "each node an entry"),
        ("index_rows", row(1), lambda old: old[:-1] + b"\x7f", "g1", "each node an entry"),
        ("index_rows", row(1), lambda old: bytes(len(old)), "g1", "not those of its nodes"),
        ("index_rows", row(0), b"", None, "index row of row 0 belongs to no graph"),
        ("entries", row(3), None, None, "missing from the index's dictionary"),
        ("entries", row(3), lambda old: b"\x09" + old[1:], None, "Entry 3 .* nearest concept"),
        ("models", PREFIX + b"codebook", None, None, "codebook"),
        ("models", PREFIX + b"codebook", lambda old: old[:-9], None, "codebook"),
        ("models", PREFIX + b"explainer", b"x", None, "but no explainer"),
    ],
)
def test_damage_is_named(folder, table, key, value, graph, description):
    value = value(tables(folder)[table][key]) if callable(value) else value
    write_raw(folder, table.encode(), key, value)
    problems = check_folder(folder, Control()).problems
    assert [p for p in problems if p.graph == graph and re.search(description, p.description)]


def test_creating_the_index_again_mends_it(folder):
    write_raw(folder, b"index_rows", row(1), bytes(len(tables(folder)["index_rows"][row(1)])))
    with cfgdb.connect(folder) as db:
        assert [problem["graph"] for problem in db.check()] == ["g1"]
        db.query("CREATE INDEX ON c")
        assert not db.check().rows


def without_a_graph(collection):
    return replace(collection, table=collection.table.without([0]))


def with_another_label(collection):
    heads = {0: collection.table.head(0)._replace(label=9)}
    return replace(collection, table=collection.table.updated(heads, [StoredField("label")]))


def with_another_node(collection):
    collection.index.bags.counts[0] += 1
    return collection


@pytest.mark.parametrize(
    ("spoil", "description"),
    [
        (without_a_graph, "The graphs in memory"),
        (with_another_label, "Its head in memory"),
        (with_another_node, "Its index row in memory"),
        (lambda collection: replace(collection, index=None), "dictionary in memory"),
    ],
)
def test_memory_that_differs_from_disk_is_named(folder, spoil, description):
    with closing(Store(folder)) as store:
        catalog = Catalog(store)
        with catalog.write() as writer:
            writer.delete("c", [5])
        assert check(catalog, Control()) == (1, 10, [])
        with catalog.write() as writer:
            writer.collections["c"] = spoil(writer.collections["c"])
        (problem,) = check(catalog, Control()).problems
    assert description in problem.description
