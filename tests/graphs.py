"""Seeded random graphs, as the objects that INSERT takes."""

from random import Random

KINDS = {
    "labelled": {},
    "unlabelled": {"labelled": False},
    "features": {"features": 2},
    "weights": {"weights": True},
    "directed": {"directed": True},
    "self_loops": {"self_loops": True},
    "disconnected": {"connected": False},
}
"""Keywords of `random_graph`, by the kind of graph that they make."""


def random_graph(
    random,
    graph_id=None,
    *,
    most_nodes=10,
    labelled=True,
    features=0,
    weights=False,
    directed=False,
    self_loops=False,
    connected=True,
):
    """A tree with a few more edges, a label of 0, 1 or 2, and a property `score` from 0 to 99."""
    size = random.randint(1, most_nodes)
    nodes = [{"id": node} for node in range(size)]
    for node in nodes:
        if labelled:
            node["label"] = random.choice("CCCNO")
        if features:
            node["features"] = [round(random.gauss(0, 1), 3) for _ in range(features)]

    pairs = {(random.randrange(node), node) for node in range(1, size)}
    pairs |= {tuple(sorted(random.sample(range(size), 2))) for _ in range(size // 4)}
    if not connected:
        pairs = {(low, high) for low, high in pairs if (low < size // 2) == (high < size // 2)}
    if self_loops:
        pairs |= {(node, node) for node in range(size) if random.random() < 0.3}

    edges = []
    for ends in sorted(pairs):
        source, target = random.sample(ends, 2) if directed else ends
        edges.append({"source": source, "target": target})
        if labelled:
            edges[-1]["label"] = random.choice(["single", "single", "double"])
        if weights:
            edges[-1]["weight"] = round(random.uniform(0.1, 3), 2)

    graph = {
        "label": random.randrange(3),
        "properties": {"score": random.randrange(100)},
        "directed": directed,
        "nodes": nodes,
        "edges": edges,
    }
    return graph if graph_id is None else {"id": graph_id, **graph}


def random_graphs(seed, count, prefix="g", **kind):
    """Named g0, g1, …, whose order as text is not the order in which they are stored."""
    random = Random(seed)
    return [random_graph(random, f"{prefix}{number}", **kind) for number in range(count)]


def mixed_graphs(seed, count, prefix="g", **shared):
    """Graphs of every kind, in turn."""
    random, kinds = Random(seed), list(KINDS.values())
    return [
        random_graph(random, f"{prefix}{number}", **kinds[number % len(kinds)], **shared)
        for number in range(count)
    ]


def create(db, graphs, name="c", **index_options):
    """Make a collection of the graphs, and an index if any of its options are given."""
    db.query(f"CREATE COLLECTION {name}")
    db.query(f"INSERT INTO {name} $graphs", {"graphs": graphs})
    if index_options:
        options = ", ".join(f"{option} = {value!r}" for option, value in index_options.items())
        db.query(f"CREATE INDEX ON {name} WITH ({options})")


def anonymous(graph):
    """The graph without its id, so that as a query it must be encoded."""
    return {key: value for key, value in graph.items() if key != "id"}
