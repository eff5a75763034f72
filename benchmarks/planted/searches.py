"""cfgdb's searches, over a pool stored in a scratch database. A graph's id is its row."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import cfgdb
from benchmarks.planted.planting import Pool
from benchmarks.planted.scoring import DEPTH, Ranking, Search
from cfgdb.engine.catalog import Catalog
from cfgdb.index.arrays import Positions, Probe
from cfgdb.index.snapshot import Index
from cfgdb.storage.store import Store

_SEARCH = "COUNTERFACTUAL OF $g WHERE planted IN (0, $edits)"


def store(pool: Pool, folder: Path) -> Index:
    """Write the pool, and return its default index: no statement scans by CDI or CSI alone."""
    graphs = [
        _as_object(pool, row) | {"id": row, "properties": {"planted": edits}}
        for row, edits in enumerate(pool.edits.tolist())
    ]
    with cfgdb.connect(folder) as db:
        db.query("CREATE COLLECTION graphs")
        db.query("INSERT INTO graphs $graphs", {"graphs": graphs})
        db.query("CREATE INDEX ON graphs")
    with closing(Store(folder)) as opened, Catalog(opened).read() as view:
        return view.collection("graphs").fitted_index


def exact(db: cfgdb.Client, pool: Pool) -> Search:
    def search(query: int, edits: int) -> Ranking:
        given = {"g": _as_object(pool, query), "edits": edits}
        ranking = _ranking(db, f"{_SEARCH} LIMIT {DEPTH + 1}", given)
        *_, last, beyond = ranking.values()
        if last < beyond:
            return ranking
        return _ranking(db, f"{_SEARCH} WITHIN $d", given | {"d": last})  # LIMIT cut a tie by id.

    return search


def funnel(db: cfgdb.Client, pool: Pool) -> Search:
    statement = f"{_SEARCH} USING funnel LIMIT {DEPTH}"
    return lambda query, edits: _ranking(
        db, statement, {"g": _as_object(pool, query), "edits": edits}
    )


def one_index(
    db: cfgdb.Client,
    pool: Pool,
    index: Index,
    scan: Callable[[Index, Probe, Positions, int], Positions],
) -> Search:
    """The paper's ablation: one index chooses the funnel's M candidates, and Δ orders them."""

    def search(query: int, edits: int) -> Ranking:
        rows = scan(index, index.stored_probe(query), pool.candidates(query, edits), DEPTH)
        given = {"g": _as_object(pool, query), "ids": [str(row) for row in rows]}
        return _ranking(db, f"SIMILAR TO $g WHERE id IN $ids USING scan LIMIT {DEPTH}", given)

    return search


def edit_count(db: cfgdb.Client, query: int, hit: int) -> int:
    """The length of cfgdb's script between two rows, which bounds their edit distance above."""
    statement = "SIMILAR TO $g WHERE id = $hit RETURN edits"
    return len(db.query(statement, {"g": str(query), "hit": str(hit)}).rows[0]["edits"])


def _as_object(pool: Pool, row: int) -> dict[str, Any]:
    return pool.graphs[row].to_object() | {"label": int(pool.predictions[row])}


def _ranking(db: cfgdb.Client, statement: str, given: dict[str, Any]) -> Ranking:
    hits = db.query(f"{statement} RETURN id, distance", given)
    return {int(hit["id"]): hit["distance"] for hit in hits}
