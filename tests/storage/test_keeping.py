"""What the store keeps."""

import subprocess
import sys

import numpy as np
import pytest

import cfgdb
from cfgdb.growing import Growing
from cfgdb.index.codebook import Codebook
from tests.graphs import create, mixed_graphs, random_graphs
from tests.storage.stores import SEARCH, assert_indexed, index_of, insert, state, tables


@pytest.fixture
def encoded(monkeypatch):
    """The structures that have been encoded for an index or a query."""
    seen, encode = [], Codebook.encode

    def recording(codebook, structures):
        seen.extend(structures)
        return encode(codebook, structures)

    monkeypatch.setattr(Codebook, "encode", recording)
    return seen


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
