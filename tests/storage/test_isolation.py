"""Readers see whole commits, and wait for nobody."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from cfgdb.engine.writer import Writer
from tests.graphs import create, random_graphs
from tests.storage.stores import SEARCH, insert, state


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


@pytest.mark.parametrize(
    "statement", ["CREATE INDEX ON c", "TRAIN EXPLAINER ON c WITH (epochs = 1, size = 2)"]
)
def test_reads_and_writes_go_on_during_refits_and_training(local, statement):
    create(local, random_graphs(25, 30), concepts=4)
    found = []

    def write_and_search():
        insert(local, random_graphs(26, 1, prefix="new"))
        return [hit["id"] for hit in local.query(SEARCH)]

    def stand_still(*_):
        if not found:
            found.extend(pool.submit(write_and_search).result(timeout=60))

    with ThreadPoolExecutor(1) as pool:
        local.query(statement, progress=stand_still)
    assert "new0" in found


@contextmanager
def stalled_load(db, tmp_path, monkeypatch):
    """A load that stands still in the middle of its write transaction."""
    file = tmp_path / "more.smi"
    file.write_text("CCO one\nCCN two\n")
    stalled, released, put = threading.Event(), threading.Event(), Writer.put

    def stalling(*arguments):
        replaced = put(*arguments)
        stalled.set()
        released.wait(60)
        return replaced

    monkeypatch.setattr(Writer, "put", stalling)
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(db.load, file, collection="c")
        try:
            assert stalled.wait(60)
            yield
            assert not load.done()
        finally:
            released.set()
    assert load.result().loaded == 2


def test_readers_neither_wait_for_a_load_nor_see_it_early(local, tmp_path, monkeypatch):
    create(local, random_graphs(27, 10), concepts=4)
    before = state(local)
    with stalled_load(local, tmp_path, monkeypatch):
        assert state(local) == before
    assert len(local.query(SEARCH)) == 11


def test_a_search_puts_its_refit_off_rather_than_wait_for_a_load(local, tmp_path, monkeypatch):
    graphs = random_graphs(28, 20)
    create(local, graphs[:10])
    local.query(SEARCH)
    insert(local, graphs[10:])
    with stalled_load(local, tmp_path, monkeypatch):
        assert local.query(SEARCH).stats["index_version"] == 1
    assert local.query(SEARCH).stats["index_version"] == 2
