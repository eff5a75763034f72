"""`exact` beside a SciPy scan of the same candidates: do they agree, and how much faster is it?"""

from statistics import median
from typing import Any

import cfgdb
from benchmarks.harness import DATA_SETS, arguments, loaded, print_row, sample, timed
from tests.oracle import Oracle

SEARCH = "COUNTERFACTUAL OF $g LIMIT 10 RETURN id, distance"


def compare(db: cfgdb.Client, count: int, seed: int, where: str) -> list[str]:
    labels = {row["id"]: row["label"] for row in db.query("SELECT id, label FROM graphs")}
    ids = sample([row["id"] for row in db.query(f"SELECT id FROM graphs {where}")], count, seed)
    stored = db.query("SELECT graph FROM graphs WHERE id IN $ids", {"ids": ids})
    # Queries arrive as a user's would, so that parsing and encoding them is part of the time.
    queries = [_as_written(row["graph"]) for row in stored]
    oracle = Oracle(db, "graphs")
    others = {own: [hit for hit in labels if labels[hit] != own] for own in set(labels.values())}

    db.query(SEARCH, {"g": queries[0]})
    found, ours = timed(lambda query: db.query(SEARCH, {"g": query}), queries)
    wanted, theirs = timed(lambda q: oracle.nearest(q["id"], others[q["label"]], 10), queries)
    error = max(
        max(
            abs(row["distance"] - distance), abs(distance - oracle.distance(query["id"], row["id"]))
        )
        for query, result, nearest in zip(queries, found, wanted, strict=True)
        for row, (distance, _) in zip(result, nearest, strict=True)
    )
    return [
        f"{len(queries)}",
        f"{error:.0e}",
        f"{median(result.stats['solved'] for result in found):.0f}",
        f"{median(ours):.1f}",
        f"{median(theirs):,.0f}",
        f"{median(theirs) / median(ours):,.0f}×",
    ]


def _as_written(graph: dict[str, Any]) -> dict[str, Any]:
    return {key: graph[key] for key in ("id", "label", "smiles")} if "smiles" in graph else graph


def main() -> None:
    parser = arguments(__doc__)
    sets = ["HIV", "NCI1", "ENZYMES", "IMDB-BINARY"]
    parser.add_argument("--sets", nargs="+", default=sets, choices=DATA_SETS)
    parser.add_argument("--encoders", nargs="+", default=["structural", "gcn"])
    parser.add_argument("--queries", type=int, default=50)
    given = parser.parse_args()
    columns = "queries", "largest error", "solved", "`exact` ms", "SciPy ms", "ratio"
    print_row("set", "encoder", *columns, header=True)
    for name in given.sets:
        with loaded(given.data, name) as db:
            for encoder in given.encoders:
                db.query("CREATE INDEX ON graphs WITH (encoder = $e)", {"e": encoder})
                actives = "WHERE label = 1" if name == "HIV" else ""
                print_row(name, encoder, *compare(db, given.queries, given.seed, actives))


if __name__ == "__main__":
    main()
