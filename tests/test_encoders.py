"""What the embeddings see, and what they do not."""

from copy import deepcopy
from random import Random
from statistics import median

import pytest

import cfgdb
from tests.graphs import random_graph

BASE = {
    "directed": True,
    "nodes": [{"id": n, "label": "ab"[n % 2], "features": [n / 2, 1.0]} for n in range(5)],
    "edges": [{"source": n, "target": n + 1, "label": "x", "weight": 1.0 + n} for n in range(4)],
}


def changed(part, position, **fields):
    graph = deepcopy(BASE)
    graph[part][position].update(fields)
    return graph


CHANGES = {
    "node label": changed("nodes", 2, label="never seen"),
    "feature": changed("nodes", 2, features=[-3.0, 1.0]),
    "edge label": changed("edges", 1, label="y"),
    "weight": changed("edges", 1, weight=9.0),
    "direction": changed("edges", 1, source=2, target=1),
    "self-loop": changed("edges", 3, target=3),
    "undirected": BASE | {"directed": False},
}


@pytest.fixture(scope="module", params=["structural", "gcn"])
def distance(request, tmp_path_factory):
    with cfgdb.connect(tmp_path_factory.mktemp("encoders")) as db:
        db.query("CREATE COLLECTION c")
        graphs = [BASE | {"id": "base", "label": 0}, CHANGES["feature"] | {"label": 1}]
        db.query("INSERT INTO c $graphs", {"graphs": graphs})
        db.query(f"CREATE INDEX ON c WITH (encoder = '{request.param}')")
        statement = "SIMILAR TO $g WHERE id = 'base' RETURN distance"
        yield lambda graph: db.query(statement, {"g": graph}).rows[0]["distance"]


@pytest.mark.parametrize("change", CHANGES)
def test_each_part_of_a_graph_counts(distance, change):
    assert distance(CHANGES[change]) > 0.005


def test_the_order_of_nodes_and_edges_does_not(distance):
    assert distance(BASE | {"nodes": BASE["nodes"][::-1], "edges": BASE["edges"][::-1]}) == 0


def test_features_count_smoothly(distance):
    near, far = (distance(changed("nodes", 2, features=[1 + by, 1.0])) for by in (0.01, 1))
    assert near < 0.01 < far


def test_two_spellings_of_a_molecule_get_the_same_bits(db):
    spellings = ["CC(=O)Oc1ccccc1C(=O)O", "OC(=O)c1ccccc1OC(C)=O"]
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $g", {"g": [{"smiles": smiles} for smiles in spellings]})
    first, second = (sorted(row["embeddings"]) for row in db.query("SELECT embeddings FROM c"))
    assert first == second


def test_hits_are_of_the_querys_size_where_no_neighbourhood_recurs(db):
    random = Random(0)
    graphs = [random_graph(random, f"g{n}", most_nodes=40, features=12) for n in range(80)]
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $graphs", {"graphs": graphs})
    large = [graph["id"] for graph in graphs if len(graph["nodes"]) > 25]
    hits = db.query("SIMILAR TO $g LIMIT 1 RETURN node_count", {"g": large})
    assert median(hit["node_count"] for hit in hits) > 20
