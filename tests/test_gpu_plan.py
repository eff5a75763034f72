"""The GPU's plan returns what `scan` does. Without a card it runs on CPU tensors."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import cfgdb
from cfgdb.index import device
from cfgdb.index.gpu import memory
from tests.graphs import anonymous, create, mixed_graphs, random_graphs
from tests.test_search_oracle import PENALTIES, PENALTY_NAMES

GRAPHS = mixed_graphs(1, 150)
QUERIES = [*(graph["id"] for graph in GRAPHS[:6]), *map(anonymous, mixed_graphs(2, 3)), GRAPHS[9]]


@pytest.fixture
def db(tmp_path, monkeypatch):
    card = device.choose_device("auto")
    monkeypatch.setenv("CFGDB_DEVICE", "cuda")
    monkeypatch.setattr(device, "choose_device", lambda setting: card)
    with cfgdb.connect(tmp_path) as client:
        yield client


def assert_as_scan(db, search="COUNTERFACTUAL OF $g", limit="LIMIT 5", queries=QUERIES):
    exact, scan = (
        db.query(f"{search} USING {mode} {limit} RETURN query, id, distance", {"g": queries})
        for mode in ("exact", "scan")
    )
    assert exact.rows == scan.rows
    for stat in ("candidates", "notes"):
        assert exact.stats[stat] == scan.stats[stat]
    return exact


def test_filters_limits_and_within(db):
    create(db, GRAPHS)
    assert assert_as_scan(db).stats["solved"] < 2 * 5 * len(QUERIES)
    for search, limit in [
        ("SIMILAR TO $g", "LIMIT 1"),
        ("SIMILAR TO $g WHERE score < 30", "LIMIT 1000"),
        ("SIMILAR TO $g WHERE score > query.score AND NOT HAS CONCEPT 2", ""),
        ("SIMILAR TO $g WHERE id = 'g3'", ""),
        ("SIMILAR TO $g WHERE score < 0", ""),
        ("SIMILAR TO $g WITHIN 3", ""),
        ("SIMILAR TO $g WITHIN 0", ""),
        ("COUNTERFACTUAL OF $g WITHIN 4", "LIMIT 3"),
        ("COUNTERFACTUAL OF $g ON score BY 60", ""),
    ]:
        assert_as_scan(db, search, limit)
    assert len(assert_as_scan(db, queries="g4")) == 5


@pytest.mark.parametrize("penalties", ["unequal", "free_deletion", "all_free", "dear_edits"])
def test_any_penalties(db, penalties):
    create(db, GRAPHS, concepts=12, **dict(zip(PENALTY_NAMES, PENALTIES[penalties], strict=True)))
    assert_as_scan(db)


def test_ties_are_ordered_by_id(db):
    shapes = random_graphs(5, 3)
    create(db, [shapes[number % 3] | {"id": f"g{number}"} for number in range(240)])
    assert {hit["distance"] for hit in assert_as_scan(db, "SIMILAR TO $g", queries=["g0"])} == {0}


def test_writes_are_seen_while_others_search(db):
    create(db, GRAPHS, concepts=12)

    def write():
        for round_ in range(3):
            db.query("INSERT INTO c $g", {"g": mixed_graphs(round_ + 2, 20, f"new{round_}-")})
            db.query("DELETE FROM c WHERE score % 3 = $r AND id LIKE 'g__'", {"r": round_})
            assert_as_scan(db)

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            assert len(db.query("SIMILAR TO $g RETURN id", {"g": QUERIES})) == 10 * len(QUERIES)
        writing.result()
    db.query("CREATE INDEX ON c WITH (concepts = 5)")
    assert_as_scan(db)


@pytest.mark.parametrize("budget", [1, 2**18])
def test_little_memory_and_large_graphs(db, monkeypatch, budget):
    monkeypatch.setattr(memory, "batch_bytes", lambda device: budget)
    monkeypatch.setattr("cfgdb.engine.operators.gpu._MOST_MASK_BYTES", 40)
    create(db, mixed_graphs(4, 20, most_nodes=80))
    assert_as_scan(db, queries=["g0", "g1", "g2", "g3"])


def test_plan_and_profile_show_the_device(db):
    create(db, GRAPHS)
    rows = db.query(
        "PROFILE COUNTERFACTUAL OF $g LIMIT 5 RETURN id", {"g": ["g0", "g1", "g5"]}
    ).rows
    steps = {row["operator"].split()[-1]: row for row in rows}
    assert list(steps)[1:5] == ["GpuBatch", "Rerank", "GpuBound", "SharedFilters"]
    assert steps["GpuBound"]["detail"].endswith(f"device {device.choose_device('auto')}")
    assert steps["SharedFilters"]["rows"] > steps["GpuBound"]["rows"] >= steps["Rerank"]["rows"]
    assert steps["Scan"]["rows"] == 2 * len(GRAPHS), "Not once for each label."


@pytest.mark.parametrize("mode", ["exact", "funnel"])
def test_cuda_without_a_gpu_is_an_error(tmp_path, monkeypatch, mode):
    monkeypatch.setenv("CFGDB_DEVICE", "cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with cfgdb.connect(tmp_path) as db:
        create(db, GRAPHS[:20])
        with pytest.raises(cfgdb.Error, match="torch finds no GPU"):
            db.query(f"SIMILAR TO GRAPH 'g0' USING {mode}")


@pytest.mark.parametrize(
    ("setting", "queries", "graphs", "free", "on_gpu"),
    [
        ("auto", 1000, 41_000, 2**36, True),
        ("auto", 1000, 41_000, 2**29, False),
        ("auto", 1, 20_000_000, 2**36, False),
        ("auto", 100_000, 500, 2**36, False),
        ("auto", 50, 41_000, 2**36, False),
        ("cpu", 1000, 41_000, 2**36, False),
        ("cuda", 1, 10, 2**29, True),
        ("cuda", 1, 0, 2**36, False),
    ],
)
def test_the_choice_of_device(monkeypatch, setting, queries, graphs, free, on_gpu):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setattr(memory, "free_bytes", lambda device: free)
    assert (device.gpu_for_search(setting, queries, graphs) is not None) == on_gpu


def test_choosing_the_cpu_does_not_import_torch():
    program = """
import sys
from cfgdb.engine.planning.search import gpu_for_search
assert gpu_for_search("auto", 1, 10**6) is gpu_for_search("auto", 10**4, 100) is None
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_benchmark_searches_agree():
    pytest.importorskip("triton")
    from benchmarks.gpu.data import made_up
    from benchmarks.gpu.measurements import Run

    run = Run(made_up(60, seed=0), 3, device.choose_device("auto"), seed=0)
    run.check_cost_table()
    run.compare_searches()
    assert run.failed == []
