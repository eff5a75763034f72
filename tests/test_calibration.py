"""Fitted penalties: the regression, and the index option that uses it."""

import numpy as np
import pytest

import cfgdb
from cfgdb.index.calibration import FLOOR, Nodes, regress, shift
from cfgdb.index.options import PENALTY_NAMES
from tests.graphs import KINDS, create, random_graphs
from tests.oracle import Oracle

PAPER = np.array([1, 0.5, 0.5, 2, 0.5, 0.5])
SEARCH = "SIMILAR TO GRAPH 'g0' IN c LIMIT 5 RETURN id, distance"


def penalties_of(db, name="c"):
    (row,) = db.query(f"SHOW INDEX ON {name}")
    return {penalty: row[penalty] for penalty in PENALTY_NAMES}


def test_a_shift_is_what_each_penalty_multiplies():
    before = Nodes(np.array([[0.0, 0], [2, 0], [0, 5]]), np.array([0, 0, 1]))
    after = Nodes(np.array([[0.0, 0], [4, 0], [0, 6], [9, 9]]), np.array([0, 0, 2, 3]))
    assert shift(before, after) == [4 + 1, 0, 1, 1, 1, 2]
    assert shift(after, before) == [4 + 1, 1, 0, 1, 2, 1]


def test_the_regression_recovers_penalties_that_price_every_edit_at_one():
    wanted = np.array([0.3, 0.2, 0.4, 0.5, 0.1, 0.25])
    shifts = np.random.default_rng(0).random((50, 6))
    shifts /= (shifts @ wanted)[:, None]
    assert regress(shifts) == pytest.approx(wanted)
    assert regress(np.vstack([shifts, np.zeros((20, 6))])) == pytest.approx(wanted)


def test_no_penalty_is_fitted_to_zero():
    # The first column alone prices both edits at 1, so plain NNLS would zero the second.
    shifts = np.array([[1.0, 0, 0, 0, 0, 0], [1, 2, 0, 0, 0, 0]])
    scaled = PAPER / 1.5
    fitted = regress(shifts)
    assert fitted[:2] == pytest.approx([1 - FLOOR * scaled[1], FLOOR * scaled[1]])
    assert fitted[2:] == pytest.approx(scaled[2:])


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_edit_costs_about_one(tmp_path, kind):
    graphs = random_graphs(1, 30, **KINDS[kind])
    with cfgdb.connect(tmp_path) as db:
        create(db, graphs, penalties="fitted")
        assert min(penalties_of(db).values()) > 0
        costs = [
            db.query(
                "SIMILAR TO $g WHERE id = $id RETURN distance",
                {"g": graph | {"id": "cut", "edges": graph["edges"][1:]}, "id": graph["id"]},
            ).rows[0]["distance"]
            for graph in graphs
            if graph["edges"]
        ]
    assert 0.5 < np.mean(costs) < 1.3


def test_one_lone_node_is_enough_to_fit(tmp_path):
    with cfgdb.connect(tmp_path) as db:
        create(db, [{"nodes": [{"id": 0}]}], penalties="fitted")
        assert all(0.01 < penalty < 2 for penalty in penalties_of(db).values())


def test_searches_use_the_penalties_shown_and_both_survive_reopening(tmp_path):
    graphs = random_graphs(2, 30)
    with cfgdb.connect(tmp_path) as db:
        create(db, graphs, penalties="fitted")
        fitted, hits = penalties_of(db), db.query(SEARCH).rows
        assert set(fitted.values()).isdisjoint(PAPER)
        wanted = Oracle(db, "c").nearest("g0", [graph["id"] for graph in graphs[1:]], 5)
        assert [hit["distance"] for hit in hits] == pytest.approx([d for d, _ in wanted], abs=1e-3)
    with cfgdb.connect(tmp_path) as db:
        assert penalties_of(db) == fitted
        assert db.query(SEARCH).rows == hits
        db.query("CREATE INDEX ON c WITH (penalties = 'fitted')")
        assert penalties_of(db) == fitted
        db.query("CREATE INDEX ON c")
        assert list(penalties_of(db).values()) == PAPER.tolist()


def test_a_given_penalty_wins_in_automatic_refits_and_after_reopening(tmp_path):
    graphs, seen = random_graphs(3, 40), []
    with cfgdb.connect(tmp_path) as db:
        create(db, [], penalties="fitted", node_delete=0.5, factor_insert=0)
    for version, batch in enumerate([graphs[:10], graphs[10:]], 1):
        with cfgdb.connect(tmp_path) as db:
            db.query("INSERT INTO c $graphs", {"graphs": batch})
            assert db.query(SEARCH).stats["index_version"] == version
            seen.append(penalties_of(db))
    assert [(shown["node_delete"], shown["factor_insert"]) for shown in seen] == [(0.5, 0)] * 2
    assert len({1.0, *(shown["node_substitute"] for shown in seen)}) == 3


def test_other_values_are_refused(db):
    create(db, [])
    with pytest.raises(cfgdb.Error, match="'paper' or 'fitted'") as refusal:
        db.query("CREATE INDEX ON c WITH (penalties = 'learnt')")
    assert refusal.value.code == "invalid_option"
