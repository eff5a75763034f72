"""On odd collections, `exact` gives the answer of `scan`, and that is the oracle's."""

from itertools import count

import pytest

import cfgdb
from cfgdb.index.options import PENALTY_NAMES
from tests.fuzz.conftest import SCALE
from tests.graphs import KINDS, anonymous, random_graph
from tests.oracle import Oracle

SIZES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 700]
"""On either side of the widths of vectors and tiles."""

PENALTIES = [0, 0, 1e-9, 1e-3, 0.5, 3, 1e3, 1e6]
LIMITS = ["", "LIMIT 0", "LIMIT 1", "LIMIT 2", "LIMIT 17", "LIMIT 1e18"]


class Shape:
    """A kind of collection, and a source of its graphs."""

    def __init__(self, random):
        self._random, self._names = random, count()
        self.size = random.choice(SIZES)
        most_nodes = random.choice([size for size in SIZES if size * self.size <= 3000][:-1])
        most_nodes = random.choice([most_nodes, most_nodes, 1, 4])
        self._kind = random.choice(list(KINDS.values())) | {"most_nodes": most_nodes}
        self._templates = [random_graph(random, **self._kind) for _ in range(random.randint(1, 3))]
        self._tied = random.choice([0, 0, 0.5, 1])

    def graph(self):
        random = self._random
        is_tied = random.random() < self._tied
        graph = random.choice(self._templates) if is_tied else random_graph(random, **self._kind)
        return graph | {"id": f"g{next(self._names)}", "label": random.randrange(2)}


def index_options(random):
    options = {"concepts": random.choice([1, 2, 7, 64, 65, 300, 1024]), "epochs": 1}
    options["encoder"] = random.choice(["structural", "structural", "gcn"])
    for name in random.sample(PENALTY_NAMES, random.choice([0, 1, 3, 6])):
        options[name] = random.choice(PENALTIES)
    return ", ".join(f"{name} = {value}" for name, value in options.items())


def compare(db, random, shape, ids, context):
    stored = random.choice(ids)
    given = random.choice([stored, anonymous(shape.graph()), [stored, shape.graph()]])
    verb = random.choice(["SIMILAR TO", "COUNTERFACTUAL OF"])
    start = f"{verb} $g {random.choice(['', '', 'WHERE score < 50', 'WHERE score = 7'])}"

    def hits(clauses):
        return db.query(f"{start} {clauses} RETURN query, id, distance", {"g": given}).rows

    distances = [hit["distance"] for hit in hits("USING scan LIMIT 1e18")]
    for _ in range(3):
        bound = random.choice([None, None, 0, 1e-300, 1e308, random.choice(distances or [1])])
        within, limit = "" if bound is None else f"WITHIN {bound}", random.choice(LIMITS)
        exact, scan = (hits(f"{within} USING {mode} {limit}") for mode in ("exact", "scan"))
        assert exact == scan, f"{start} {within} {limit} {context}"
    assert {hit["distance"] for hit in hits("USING funnel")} <= set(distances), context


def compare_with_oracle(db, random, ids, context):
    oracle, query = Oracle(db, "c"), random.choice(ids)
    found = db.query("SIMILAR TO $g RETURN distance", {"g": query})
    expected = [distance for distance, _ in oracle.nearest(query, ids, 10)]
    assert [hit["distance"] for hit in found] == pytest.approx(expected, abs=1e-3), context
    if len(ids) <= 33:
        labels = {row["id"]: row["label"] for row in db.query("SELECT id, label FROM c")}
        pairs = [(a, b) for a in ids for b in ids if labels[a] < labels[b]]
        expected = sorted(min(oracle.distance(a, b), oracle.distance(b, a)) for a, b in pairs)[:5]
        found = db.query("COUNTERFACTUAL PAIRS LIMIT 5 RETURN distance")
        assert [hit["distance"] for hit in found] == pytest.approx(expected, abs=1e-3), context


@pytest.mark.parametrize("case", range(8 * SCALE))
def test_exact_agrees_with_scan(server_url, random, case):
    shape, options = Shape(random), index_options(random)
    graphs = [shape.graph() for _ in range(shape.size)]
    graphs[0]["label"], graphs[-1]["label"] = 0, 1
    if shape.size == 1:
        options = options.replace("gcn", "structural")  # It needs two labels to learn from.
    ids = [graph["id"] for graph in graphs]
    with cfgdb.connect(server_url) as db:
        db.query("CREATE COLLECTION c")
        db.query("INSERT INTO c $graphs", {"graphs": graphs})
        db.query(f"CREATE INDEX ON c WITH ({options})")
        for step in range(5):
            compare(db, random, shape, ids, f"at step {step}, with {options}")
            gone = random.sample(ids, min(random.choice([0, 1, len(ids) * 2 // 3, 999]), len(ids)))
            db.query("DELETE FROM c WHERE id IN $gone", {"gone": gone})
            ids = [name for name in ids if name not in gone]
            for _ in range(random.choice([1, 1, 9])):
                db.query("INSERT INTO c $g", {"g": (graph := shape.graph())})
                ids.append(graph["id"])
            if step == 0:
                compare_with_oracle(db, random, ids, options)
