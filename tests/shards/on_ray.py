"""A real server on three shards, over a head and two worker nodes. test_ray.py runs this."""

import os
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count
from threading import Event

import pytest

import cfgdb
from benchmarks.shards import cluster
from cfgdb.cfql import quote_name
from cfgdb.settings import Settings
from tests.conftest import serving
from tests.graphs import create, random_graphs
from tests.shards.test_plans import test_golden_script
from tests.test_pairs import test_pairs_equal_brute_force
from tests.test_search_oracle import (
    Model,
    run_model,
    test_a_batch_of_given_and_stored_queries,
    test_any_penalties,
    test_bounds_prune_a_large_collection_and_lose_nothing,
    test_each_kind_of_graph,
    test_filters_apply_before_the_limit,
    test_large_graphs,
    test_the_funnel_returns_exact_distances,
    test_the_gcn_encoder,
    test_ties_are_ordered_by_id,
    test_within_includes_its_radius_and_lifts_the_default_limit,
)

__all__ = [
    "test_a_batch_of_given_and_stored_queries",
    "test_any_penalties",
    "test_bounds_prune_a_large_collection_and_lose_nothing",
    "test_each_kind_of_graph",
    "test_filters_apply_before_the_limit",
    "test_golden_script",
    "test_large_graphs",
    "test_pairs_equal_brute_force",
    "test_the_funnel_returns_exact_distances",
    "test_the_gcn_encoder",
    "test_ties_are_ordered_by_id",
    "test_within_includes_its_radius_and_lifts_the_default_limit",
]


@pytest.fixture(scope="module")
def nodes():
    with cluster.running() as running:
        yield running


@pytest.fixture(scope="module")
def server(nodes, tmp_path_factory):
    """Its shards come from a single node's backup, by the documented command."""
    folder, flags = tmp_path_factory.mktemp("served"), ["--ray", nodes.address, "--shards", "3"]
    with cfgdb.connect(folder / "single") as single:
        create(single, [{"id": "moved", "smiles": "C"}])
        single.backup(folder / "backup")
    restore = ["cfgdb", "restore", folder / "backup", "--data", folder / "data", *flags]
    subprocess.run([sys.executable, "-m", *restore], check=True)
    with serving(folder / "data", flags=flags) as (_, url), cfgdb.connect(url) as client:
        assert client.query("SELECT id FROM c").rows == [{"id": "moved"}]
        yield client, folder / "data"


@pytest.fixture
def db(server):
    client, _ = server
    for row in client.query("SHOW COLLECTIONS"):
        client.query(f"DROP COLLECTION {quote_name(row['name'])}")
    return client


def test_random_writes(db):
    run_model(Model(db, 3), reopen=lambda: None)


class Load:
    """Clients that go on whatever happens. Each answer must be right, or else name a shard."""

    SEARCH = "COUNTERFACTUAL OF GRAPH 'g1' IN c"

    def __init__(self, db):
        self.db, self.stop, self.done = db, Event(), Counter()
        self.graphs, self.ids = random_graphs(1, 90), []
        create(db, self.graphs)
        create(db, self.graphs, "counted")
        create(db, self.graphs[:1], "grown", concepts=4)
        db.query("UPDATE counted SET score = 0")
        self.hits, self.numbers = db.query(self.SEARCH).rows, count()

    def search(self):
        assert self.db.query(self.SEARCH).rows == self.hits
        (scores,) = self.db.query("SELECT count(*), min(score) = max(score) FROM counted")
        assert list(scores.values()) == [90, True]

    def insert(self):
        graphs = [graph | {"id": f"n{next(self.numbers)}"} for graph in self.graphs[:8]]
        self.db.query("INSERT INTO grown $graphs", {"graphs": graphs})
        self.ids += [graph["id"] for graph in graphs]

    def increment(self):
        self.db.query("UPDATE counted SET score = score + 1")

    def repeat(self, work):
        while not self.stop.is_set():
            try:
                work()
                self.done[work.__name__] += 1
            except cfgdb.Error as error:
                if error.code != "unreachable" or "Shard 1 (on node two)" not in error.message:
                    raise
                self.done["refusal"] += 1
            self.stop.wait(0.02)


def test_killing_an_actor_and_then_a_node_under_load(db, server, nodes):
    load, (_, folder) = Load(db), server
    kinds = [load.search, load.insert, load.increment]
    with ThreadPoolExecutor(len(kinds)) as pool:
        clients = [pool.submit(load.repeat, work) for work in kinds]

        def three_more(*names):
            before = load.done.copy()
            for _ in range(2400):
                if all(load.done[name] >= before[name] + 3 for name in names):
                    return
                for ended in wait(clients, 0.05).done:
                    ended.result()
            pytest.fail(f"{names} made no progress.")

        try:
            three_more("search", "insert", "increment")
            os.kill(cluster.shard_process(folder, 0), signal.SIGKILL)
            three_more("search", "insert", "increment")
            assert not load.done["refusal"]
            nodes.kill("two")
            three_more("refusal")
            nodes.start("two")
            three_more("search", "insert", "increment")
        finally:
            load.stop.set()
    for client in clients:
        client.result()

    # Every acknowledged write is there once, and no other.
    assert [row["id"] for row in db.query("SELECT id FROM grown")] == ["g0", *load.ids]
    assert {row["score"] for row in db.query("SELECT score FROM counted")} == {
        load.done["increment"]
    }
    assert db.check().rows == []


@pytest.mark.parametrize("address", ["local", "auto", "ray://127.0.0.2:1", "127.0.0.2:1"])
def test_only_a_running_cluster_is_joined(nodes, address):
    from cfgdb.server.shards.on_ray import attached

    complaint = "Cannot join" if address[0] == "1" else "HOST:PORT"
    with pytest.raises(cfgdb.Error, match=complaint), attached(address, Settings()):
        pass
