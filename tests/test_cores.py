"""Batches and PAIRS give on many threads what they give on one."""

import pytest

import cfgdb
from cfgdb.engine import cores
from tests.graphs import create, mixed_graphs


@pytest.mark.parametrize(
    "statement",
    [
        "COUNTERFACTUAL OF $ids WHERE node_count >= query.node_count LIMIT 3 RETURN query, id",
        "SIMILAR TO $ids WITHIN 2 RETURN query, id, distance",
        "COUNTERFACTUAL PAIRS LIMIT 25 RETURN query, id, distance",
        "COUNTERFACTUAL PAIRS WITHIN 2 RETURN query, id, distance",
    ],
)
def test_threads_change_no_answer(tmp_path, monkeypatch, statement):
    with cfgdb.connect(tmp_path) as db:
        graphs = mixed_graphs(0, 120)
        create(db, graphs)
        params = {"ids": [graph["id"] for graph in graphs if graph["label"] is not None]}
        alone = db.query(statement, params)
        monkeypatch.setattr(cores, "_FEW_ITEMS", 0)
        monkeypatch.setattr(cores, "CORES", 4)
        together = db.query(statement, params)
    assert len(alone.rows) >= 25
    assert (together.rows, together.stats["notes"]) == (alone.rows, alone.stats["notes"])
