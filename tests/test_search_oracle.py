"""Searches return what the SciPy oracle does."""

from itertools import count
from random import Random
from unittest.mock import create_autospec

import pytest

import cfgdb
from cfgdb.engine.writer import Writer
from tests.graphs import KINDS, anonymous, create, mixed_graphs, random_graph, random_graphs
from tests.oracle import Oracle

NOISE = 2e-5
"""What float32 may add to a distance before it is rounded."""

PENALTIES = {
    "unequal": (1.7, 0.2, 0.9, 0.6, 1.1, 0.05),
    "free_deletion": (1, 0, 0.7, 2, 0, 0.3),
    "free_insertion": (3, 0.7, 0, 2, 0.3, 0),
    "free_substitution": (0, 0.5, 0.25, 0, 0.5, 1),
    "factors_only": (1, 0, 0, 2, 0.5, 0.5),
    "nodes_only": (1, 0.5, 0.5, 0, 0, 0),
    "all_free": (0, 0, 0, 0, 0, 0),
    "dear_edits": (0.5, 20, 7, 9, 3, 30),
}
PENALTY_NAMES = [
    f"{level}_{edit}" for level in ("node", "factor") for edit in ("substitute", "delete", "insert")
]


def assert_true_distances(hits, oracle, query):
    ranked = [(hit["distance"], hit["id"]) for hit in hits]
    assert ranked == sorted(set(ranked))
    for distance, hit in ranked:
        assert distance == pytest.approx(oracle.distance(query, hit), abs=5e-5 + NOISE)


def assert_nearest(hits, oracle, query, candidates, limit=None, within=None):
    """The hits are the oracle's, but for a distance so near a half step as to round either way."""
    assert_true_distances(hits, oracle, query)
    found = {hit["id"] for hit in hits}
    assert found <= set(candidates)
    assert limit is None or len(hits) <= limit
    assert within is None or all(hit["distance"] <= within for hit in hits)
    for other in set(candidates) - found:
        distance = round(oracle.distance(query, other) + NOISE, 4)
        if len(hits) == limit:
            assert (distance, other) > (hits[-1]["distance"], hits[-1]["id"])
        else:
            assert within is not None, f"{other} is missing."
            assert distance > within


def counterfactuals(graphs, query):
    return [graph["id"] for graph in graphs if graph["label"] not in (query["label"], None)]


def others(graphs, query):
    return [graph["id"] for graph in graphs if graph["id"] != query["id"]]


def assert_counterfactuals_match(db, graphs, queries, limit=7):
    oracle = Oracle(db, "c")
    for query in queries:
        exact, scan = (
            db.query(
                f"COUNTERFACTUAL OF $g IN c USING {mode} LIMIT {limit} RETURN id, distance",
                {"g": query["id"]},
            ).rows
            for mode in ("exact", "scan")
        )
        assert exact == scan
        assert_nearest(exact, oracle, query["id"], counterfactuals(graphs, query), limit)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_graph(db, kind):
    graphs = random_graphs(1, 120, **KINDS[kind])
    create(db, graphs)
    assert_counterfactuals_match(db, graphs, graphs[:5])


@pytest.mark.parametrize("penalties", PENALTIES)
def test_any_penalties(db, penalties):
    graphs = mixed_graphs(2, 120)
    create(db, graphs, concepts=12, **dict(zip(PENALTY_NAMES, PENALTIES[penalties], strict=True)))
    node, factor = Oracle(db, "c").penalties
    assert (*node, *factor) == PENALTIES[penalties]
    assert_counterfactuals_match(db, graphs, graphs[:7])


@pytest.mark.parametrize("options", [{}, {"node_delete": 0.02, "factor_insert": 0, "concepts": 5}])
def test_the_gcn_encoder(db, options):
    graphs = mixed_graphs(3, 120)
    create(db, graphs, encoder="gcn", epochs=1, **options)
    assert_counterfactuals_match(db, graphs, graphs[:7])


def test_large_graphs(db):
    graphs = mixed_graphs(4, 35, most_nodes=120)
    create(db, graphs)
    assert_counterfactuals_match(db, graphs, graphs[:4], limit=3)


def test_ties_are_ordered_by_id(db):
    shapes = random_graphs(5, 4)
    graphs = [shapes[number % 4] | {"id": f"g{number}"} for number in range(200)]
    create(db, graphs)
    twins = sorted(graph["id"] for graph in graphs[4::4])
    for mode in ("exact", "scan"):
        hits = db.query(f"SIMILAR TO GRAPH 'g0' USING {mode} LIMIT 12 RETURN id, distance")
        assert hits.rows == [{"id": twin, "distance": 0} for twin in twins[:12]]


def test_bounds_prune_a_large_collection_and_lose_nothing(db):
    graphs = random_graphs(6, 1200, most_nodes=14)
    create(db, graphs)
    assert_counterfactuals_match(db, graphs, graphs[:6], limit=10)

    exact, scan = (db.query(f"SIMILAR TO GRAPH 'g0' USING {mode}") for mode in ("exact", "scan"))
    assert scan.stats["solved"] == 1199
    assert 10 <= exact.stats["solved"] < 300


@pytest.mark.parametrize("mode", ["exact", "scan"])
def test_filters_apply_before_the_limit(db, mode):
    graphs = mixed_graphs(7, 200)
    create(db, graphs)
    oracle, query = Oracle(db, "c"), graphs[0]
    filters = {
        "score < 30": lambda graph: graph["properties"]["score"] < 30,
        "node_count >= 9 OR label = 2": lambda g: len(g["nodes"]) >= 9 or g["label"] == 2,
        "score > query.score": lambda g: g["properties"]["score"] > query["properties"]["score"],
        "id IN ('g0', 'g7', 'g70', 'g170')": lambda g: g["id"] in ("g0", "g7", "g70", "g170"),
        "score < 0": lambda graph: False,
    }
    for where, passes in filters.items():
        passing = list(filter(passes, graphs))
        for verb, among in (("SIMILAR TO", others), ("COUNTERFACTUAL OF", counterfactuals)):
            hits = db.query(f"{verb} GRAPH 'g0' WHERE {where} USING {mode} LIMIT 5")
            assert_nearest(hits, oracle, "g0", among(passing, query), limit=5)


@pytest.mark.parametrize("mode", ["exact", "scan"])
def test_within_includes_its_radius_and_lifts_the_default_limit(db, mode):
    graphs = mixed_graphs(8, 200)
    create(db, graphs)
    oracle = Oracle(db, "c")
    for query in graphs[:4]:
        radius = db.query("SIMILAR TO $g USING scan LIMIT 25", {"g": query["id"]})[-1]["distance"]
        params, candidates = {"g": query["id"], "d": radius}, others(graphs, query)
        hits = db.query(f"SIMILAR TO $g WITHIN $d USING {mode}", params)
        assert len(hits) >= 25
        assert_nearest(hits, oracle, query["id"], candidates, within=radius)
        for limit in (3, 100):
            limited = db.query(f"SIMILAR TO $g WITHIN $d USING {mode} LIMIT {limit}", params)
            assert limited.rows == hits.rows[:limit]


@pytest.mark.parametrize("encoder", ["structural", "gcn"])
def test_a_batch_of_given_and_stored_queries(db, encoder):
    graphs, given = mixed_graphs(9, 100), mixed_graphs(10, 7, prefix="new")
    create(db, graphs, encoder=encoder, epochs=1)
    batch = {"batch": [*map(anonymous, given), "g3", "g4"]}
    exact, scan = (
        db.query(f"COUNTERFACTUAL OF $batch USING {mode} LIMIT 4 RETURN query, id, distance", batch)
        for mode in ("exact", "scan")
    )
    assert exact.rows == scan.rows

    # The oracle can read the given graphs' embeddings only once they are stored.
    db.query("INSERT INTO c $graphs", {"graphs": given})
    oracle = Oracle(db, "c")
    queries = dict(enumerate(given)) | {"g3": graphs[3], "g4": graphs[4]}
    assert [hit["query"] for hit in exact] == [name for name in queries for _ in range(4)]
    for name, query in queries.items():
        hits = [hit for hit in exact if hit["query"] == name]
        assert_nearest(hits, oracle, query["id"], counterfactuals(graphs, query), limit=4)


@pytest.mark.parametrize("options", [{}, {"node_delete": 0, "factor_insert": 1.5}])
def test_the_funnel_returns_exact_distances(db, options):
    graphs = mixed_graphs(11, 150)
    create(db, graphs, **options)
    oracle = Oracle(db, "c")
    for query in graphs[:4]:
        hits = db.query("COUNTERFACTUAL OF $g USING funnel LIMIT 5", {"g": query["id"]})
        assert (len(hits), hits.stats["exact"]) == (5, False)
        assert {hit["id"] for hit in hits} <= set(counterfactuals(graphs, query))
        assert_true_distances(hits, oracle, query["id"])

    # Ten candidates all reach the last stage, so none can be missed.
    few = [graph["id"] for graph in graphs[1:11]]
    hits = db.query("SIMILAR TO GRAPH 'g0' WHERE id IN $few USING funnel LIMIT 3", {"few": few})
    assert_nearest(hits, oracle, "g0", few, limit=3)


class Model:
    """Makes each random change both to the collection and to a plain dict."""

    def __init__(self, db, seed):
        self.db, self.random, self.graphs = db, Random(seed), {}
        self.names = (f"g{number}" for number in count())
        db.query("CREATE COLLECTION c")

    def insert(self):
        self._put("INSERT", [next(self.names) for _ in range(self.random.randint(1, 150))])

    def upsert(self):
        stored = self.random.sample(list(self.graphs), len(self.graphs) * 3 // 4)
        self._put("UPSERT", [*stored, next(self.names)])

    def update(self):
        below, label = self.random.randrange(100), self.random.choice([0, 1, 2, None])
        statement = "UPDATE c SET label = $label, score = 99 - score WHERE score < $below"
        answer = self.db.query(statement, {"label": label, "below": below})
        matching = self._scoring_below(below)
        assert answer.rows == [{"updated": len(matching)}]
        for graph in matching:
            graph |= {"label": label, "properties": {"score": 99 - graph["properties"]["score"]}}

    def delete(self):
        below = self.random.choice([20, 60, 90, 100])
        answer = self.db.query("DELETE FROM c WHERE score < $below", {"below": below})
        matching = self._scoring_below(below)
        assert answer.rows == [{"deleted": len(matching)}]
        for graph in matching:
            del self.graphs[graph["id"]]

    def refit(self):
        penalty = self.random.random()
        self.db.query(f"CREATE INDEX ON c WITH (concepts = 9, node_insert = {penalty})")

    def check(self):
        rows = self.db.query("SELECT id, label, score, node_count, edge_count FROM c")
        assert [tuple(row.values()) for row in rows] == [
            (g["id"], g["label"], g["properties"]["score"], len(g["nodes"]), len(g["edges"]))
            for g in self.graphs.values()
        ]
        graphs = list(self.graphs.values())
        if labelled := [graph for graph in graphs if graph["label"] is not None]:
            query = self.random.choice(labelled)
            assert_counterfactuals_match(self.db, graphs, [query])
            # The oracle trusts the index's rows, so encode one graph afresh and look for it.
            twins = self.db.query("SIMILAR TO $g WITHIN 0", {"g": anonymous(query)})
            assert query["id"] in [twin["id"] for twin in twins]

    def _put(self, verb, names):
        kinds = list(KINDS.values())
        graphs = [
            random_graph(self.random, name, most_nodes=6, **self.random.choice(kinds))
            for name in names
        ]
        self.db.query(f"{verb} INTO c $graphs", {"graphs": graphs})
        for graph in graphs:
            self.graphs.pop(graph["id"], None)
            self.graphs[graph["id"]] = graph

    def _scoring_below(self, below):
        return [graph for graph in self.graphs.values() if graph["properties"]["score"] < below]


def run_model(model, reopen):
    steps = [model.insert, model.upsert] * 5 + [model.update, model.delete, reopen] * 3
    steps += [model.refit]
    model.random.shuffle(steps)
    for step in [model.insert, *steps]:
        step()
        model.check()


@pytest.mark.parametrize("seed", range(3))
def test_random_writes_and_reopenings(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("cfgdb.engine.writer._FEW_DEAD_ROWS", 20)
    compact = create_autospec(Writer.compact, side_effect=Writer.compact)
    monkeypatch.setattr(Writer, "compact", compact)
    model = Model(cfgdb.connect(tmp_path), seed)

    def reopen():
        model.db.close()
        model.db = cfgdb.connect(tmp_path)

    try:
        run_model(model, reopen)
    finally:
        model.db.close()
    assert compact.called


def test_random_writes_through_a_server(server_url):
    with cfgdb.connect(server_url) as db:
        run_model(Model(db, 3), reopen=lambda: None)
