"""No statement, however odd, is an internal error."""

from contextlib import suppress
from random import Random
from typing import get_args

import cfgdb
from cfgdb.cfql import parse, syntax
from cfgdb.settings import Settings
from tests.fuzz.conftest import SCALE
from tests.fuzz.grammar import statement
from tests.fuzz.values import KEYS, NUMBERS, ODD, SMILES, STORABLE, TEXTS, mutated, spliced
from tests.graphs import mixed_graphs, random_graph

CASES_PER_STOCK = 300


def stock(ask, random):
    """Writes wear a collection down, so it is made anew now and then."""
    graphs = mixed_graphs(random.random(), 7, most_nodes=6)
    graphs = [graph for graph in graphs if "features" not in graph["nodes"][0]]
    graphs += [{"id": f"m{n}", "smiles": text} for n, text in enumerate(SMILES[:6])]
    for n, graph in enumerate(graphs):
        values = {"score": n, "mixed": random.choice(STORABLE), "name": random.choice(TEXTS)}
        graph |= {"label": n % 2, "properties": values | {"id": n}}
    ask("DROP COLLECTION IF EXISTS c")
    assert ask("CREATE COLLECTION c")
    assert ask("INSERT INTO c $graphs", {"graphs": graphs})
    assert ask("TRAIN EXPLAINER ON c WITH (epochs = 1, size = 2)")


def parameters(random, text):
    graphs = [random_graph(random, most_nodes=5), {"smiles": random.choice(SMILES), "label": 1}]
    params = {
        "graph": random.choice(graphs),
        "batch": graphs[: random.randrange(3)],
        "ids": ["g1", "m1"],
        "smiles": random.choice(SMILES),
        "rows": [{"id": "g1", random.choice([*KEYS, "score"]): random.choice(STORABLE)}],
        "number": random.choice(NUMBERS),
        "text": random.choice(TEXTS),
        "values": random.sample(random.choice([NUMBERS, TEXTS, STORABLE]), random.randrange(4)),
        "odd": random.choice(ODD),
    }
    params = {name: value for name, value in params.items() if f"${name}" in text}
    return mutated(random, params) if random.random() < 0.1 else params


def garbled(random, text):
    other = statement(random)
    if random.random() < 0.7:
        return " ".join(spliced(random, text.split(), other.split()))
    return spliced(random, text, random.choice([other, *TEXTS, "\ud800", "--", ";", "(("]))


def test_statements(ask, random):
    answered = 0
    for _ in range(2 * SCALE):
        stock(ask, random)
        for _ in range(CASES_PER_STOCK):
            text = statement(random)
            text = garbled(random, text) if random.random() < 0.2 else text
            answered += bool(ask(text, parameters(random, text)))
    assert answered > 2 * SCALE * CASES_PER_STOCK / 4


def test_every_kind_of_statement_is_tried():
    random, kinds = Random(0), set()
    for _ in range(1000):
        with suppress(cfgdb.Error):
            kinds.add(type(parse(statement(random), Settings())))
    assert kinds == set(get_args(syntax.Statement))
