"""When the index is fitted, and what happens to writes meanwhile."""

import pytest

import cfgdb
from tests.graphs import create, random_graphs
from tests.storage.stores import SEARCH, assert_indexed, index_of, insert, state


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
