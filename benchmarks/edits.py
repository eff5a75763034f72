"""Are edit scripts valid, short and cheap? On real hits, on planted edits and on large graphs."""

from collections.abc import Sequence
from itertools import count
from random import Random
from statistics import mean, median
from typing import Any

import cfgdb
from benchmarks.harness import arguments, loaded, print_row, sample, timed

Object = dict[str, Any]

_ELEMENTS = ("C", "N", "O", "S", "F", "Cl")
_BONDS = ("single", "double", "triple", "aromatic")
_OPS = ("relabel_node", "add_node", "delete_node", "relabel_edge", "add_edge", "delete_edge")


def random_edit(molecule: Object, random: Random) -> list[Object]:
    """One change. Adding or deleting an atom takes an entry for each of its bonds too."""
    nodes, edges = molecule["nodes"], molecule["edges"]
    while True:
        op, node, other = random.choice(_OPS), random.choice(nodes), random.choice(nodes)
        bonds = [edge for edge in edges if node["id"] in (edge["source"], edge["target"])]
        element, order = random.choice(_ELEMENTS), random.choice(_BONDS)
        link = {"op": "add_edge", "source": node["id"], "target": other["id"], "label": "single"}
        if op == "relabel_node" and element != node["label"]:
            return [{"op": op, "id": node["id"], "label": element}]
        if op == "add_node":
            new = max(node["id"] for node in nodes) + 1
            return [{"op": op, "id": new, "label": element}, {**link, "target": new}]
        if op == "delete_node" and len(nodes) > 1:
            return [*({"op": "delete_edge", **bond} for bond in bonds), {"op": op, **node}]
        if op == "add_edge" and all(other["id"] not in _ends(bond) for bond in bonds) and bonds:
            return [link]
        if op == "delete_edge" and bonds:
            return [{"op": op, **random.choice(bonds)}]
        if op == "relabel_edge" and bonds and (bond := random.choice(bonds))["label"] != order:
            return [{"op": op, **bond, "label": order}]


def plant(molecule: Object, changes: int, random: Random) -> tuple[Object, int]:
    """The molecule after some changes, with its atoms shuffled, and the length of their script."""
    length = 0
    for _ in range(changes):
        edits = random_edit(molecule, random)
        molecule, length = cfgdb.apply_edits(molecule, edits), length + len(edits)
    return shuffled(molecule, random), length


def shuffled(graph: Object, random: Random) -> Object:
    nodes, edges = (random.sample(graph[key], len(graph[key])) for key in ("nodes", "edges"))
    ids = dict(zip((node["id"] for node in nodes), count()))
    return {
        "directed": graph.get("directed", False),
        "nodes": [{**node, "id": ids[node["id"]]} for node in nodes],
        "edges": [{**e, "source": ids[e["source"]], "target": ids[e["target"]]} for e in edges],
    }


def gives_hit(query: Object, row: Object) -> bool:
    """Whether the edits make the hit. `mapping` and the order of additions say who is who."""
    names = dict(map(tuple, row["mapping"]))
    paired = set(names.values())
    added = (edit["id"] for edit in row["edits"] if edit["op"] == "add_node")
    unpaired = (node["id"] for node in row["graph"]["nodes"] if node["id"] not in paired)
    names.update(zip(added, unpaired, strict=True))
    edited = cfgdb.apply_edits(query, row["edits"])
    return _content(edited, names) == _content(
        row["graph"], {name: name for name in names.values()}
    )


def _content(graph: Object, names: dict[Any, Any]) -> tuple[Object, dict[Any, Any]]:
    return (
        {names[node["id"]]: node.get("label") for node in graph["nodes"]},
        {frozenset(map(names.get, _ends(edge))): edge.get("label") for edge in graph["edges"]},
    )


def _ends(edge: Object) -> tuple[Any, Any]:
    return edge["source"], edge["target"]


def real_hits(db: cfgdb.Client, queries: Sequence[Object]) -> None:
    statement = "COUNTERFACTUAL OF $g IN graphs RETURN graph, mapping, edits, edits_minimal"
    hits = [(query, row) for query in queries for row in db.query(statement, {"g": query["id"]})]
    lengths = [len(row["edits"]) for _, row in hits]
    print_row("HIV hits", "given back", "median edits", "mean edits", "proven", header=True)
    given_back = sum(gives_hit(*hit) for hit in hits)
    proven = mean(row["edits_minimal"] for _, row in hits)
    print_row(len(hits), given_back, median(lengths), f"{mean(lengths):.2f}", f"{proven:.1%}")


def cost(db: cfgdb.Client, queries: Sequence[Object]) -> None:
    fields = ("id, distance", "id, distance, edits", "id, distance, change")
    times: dict[str, list[float]] = {returned: [] for returned in fields}
    for query in queries:  # In turn, so that a busy moment slows all three alike.
        statements = (f"COUNTERFACTUAL OF $g IN graphs RETURN {returned}" for returned in fields)
        _, spent = timed(lambda text, g=query["id"]: db.query(text, {"g": g}), statements)
        for returned, milliseconds in zip(fields, spent, strict=True):
            times[returned].append(milliseconds)
    print_row("ten hits with", "median ms", "mean ms", "ratio of medians", header=True)
    for returned, spent in times.items():
        ratio = median(spent) / median(times[fields[0]])
        print_row(returned, f"{median(spent):.1f}", f"{mean(spent):.1f}", f"{ratio:.2f}")


def planted(db: cfgdb.Client, molecules: Sequence[Object], random: Random) -> None:
    print_row("planted changes", "pairs", "no longer than planted", "proven", header=True)
    for changes in range(4):
        no_longer, proven = [], []
        for molecule in molecules:
            query, length = plant(molecule, changes, random)
            row = _compare(db, query, molecule["id"])
            no_longer.append(len(row["edits"]) <= length)
            proven.append(row["edits_minimal"])
        print_row(changes, len(molecules), f"{mean(no_longer):.1%}", f"{mean(proven):.1%}")


def large_pairs(db: cfgdb.Client, random: Random) -> None:
    """The largest threads against the next largest, then against themselves with three changes."""
    largest = db.query("SELECT graph FROM graphs ORDER BY node_count DESC LIMIT 6")
    threads = [row["graph"] for row in largest]
    pairs = [(*pair, "another thread") for pair in zip(threads[::2], threads[1::2], strict=True)]
    for thread in threads[:3]:
        cuts = [{"op": "delete_edge", **edge} for edge in random.sample(thread["edges"], 3)]
        pairs.append((shuffled(thread, random), thread, "itself, shuffled"))
        pairs.append((shuffled(cfgdb.apply_edits(thread, cuts), random), thread, "3 edges cut"))
    print_row("Reddit pair", "nodes", "edits", "given back", "ms without", "ms with", header=True)
    for query, hit, name in pairs:
        graph = {key: query[key] for key in ("nodes", "edges")}
        (_, _, row), (_, without, with_edits) = timed(
            lambda fields, g=graph, h=hit["id"]: _compare(db, g, h, fields),
            ("id", "graph", "graph, mapping, edits"),
        )
        sizes = f"{len(query['nodes'])}, {len(hit['nodes'])}"
        times = f"{without:.0f}", f"{with_edits:.0f}"
        print_row(name, sizes, len(row["edits"]), gives_hit(graph, row), *times)


def _compare(
    db: cfgdb.Client, query: Object, hit_id: str, fields: str = "edits, edits_minimal"
) -> Object:
    statement = f"SIMILAR TO $g IN graphs WHERE id = $hit RETURN {fields}"
    return db.query(statement, {"g": query, "hit": hit_id}).rows[0]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--queries", type=int, default=100, help="each gives ten hits")
    parser.add_argument("--planted", type=int, default=500, help="pairs per number of changes")
    given = parser.parse_args()
    with loaded(given.data, "HIV") as db:

        def graphs(condition: str, how_many: int) -> list[Object]:
            ids = sample(db.query(f"SELECT id FROM graphs {condition}").rows, how_many, given.seed)
            fetch = "SELECT graph FROM graphs WHERE id = $id"
            return [db.query(fetch, row).rows[0]["graph"] for row in ids]

        actives = graphs("WHERE label = 1", given.queries)
        real_hits(db, actives)
        print()
        cost(db, actives)
        print()
        planted(db, graphs("", given.planted), Random(given.seed))
    print()
    with loaded(given.data, "REDDIT-BINARY") as db:
        large_pairs(db, Random(given.seed))


if __name__ == "__main__":
    main()
