"""A graph object is refused, or else it can be stored, read back, searched for and drawn."""

import pytest

from cfgdb.engine.fields import GRAPH_DETAILS, HIT_DETAILS
from tests.fuzz.conftest import SCALE
from tests.fuzz.values import SMILES, mutated
from tests.graphs import KINDS, random_graph

EVERYTHING = ", ".join(dict.fromkeys([*GRAPH_DETAILS, *HIT_DETAILS]))
OPTIONS = "WITH (strip_salts = true, stereochemistry = true, explicit_hydrogens = true)"


def sound_graph(random, features):
    if not features and random.random() < 0.4:
        return {"smiles": random.choice(SMILES), "label": random.randrange(2)}
    kind = random.choice(list(KINDS.values())) | {"features": features}
    return random_graph(random, most_nodes=4, **kind)


@pytest.mark.parametrize(("options", "features"), [("", 0), (OPTIONS, 0), ("", 2)])
def test_graph_objects(ask, random, options, features):
    stored = 0
    for _ in range(SCALE):
        ask("DROP COLLECTION IF EXISTS c")
        assert ask(f"CREATE COLLECTION c {options}")
        for _ in range(60):
            graph = sound_graph(random, features)
            for _ in range(random.choice([1, 1, 2])):
                graph = mutated(random, graph)
            ask(f"SIMILAR TO $g LIMIT 2 RETURN {EVERYTHING}", {"g": graph})
            stored += bool(ask("UPSERT INTO c $g", {"g": graph}))
        ask(
            f"CREATE INDEX ON c WITH (encoder = {random.choice(['structural', 'gcn'])}, epochs = 1)"
        )
        for text in ("SHOW CONCEPTS ON c", "COUNTERFACTUAL RULES WITHIN 1"):
            ask(text)
        graphs = [row["graph"] for row in ask("SELECT graph FROM c ORDER BY id")["rows"]]
        assert ask("UPSERT INTO c $g", {"g": graphs})
        assert [row["graph"] for row in ask("SELECT graph FROM c ORDER BY id")["rows"]] == graphs
    assert stored > 6 * SCALE
