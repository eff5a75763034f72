"""Looking into a store, from the outside and underneath."""

import lmdb

from cfgdb.storage.transaction import TABLES
from tests.graphs import anonymous

EVERYTHING = "SELECT graph, embeddings, concepts FROM c"
SEARCH = "SIMILAR TO GRAPH 'g1' IN c LIMIT 1000 RETURN id, label, distance"


def state(db):
    statements = ("SHOW INDEX ON c", "SHOW COLLECTIONS", EVERYTHING, SEARCH)
    return [db.query(statement).rows for statement in statements]


def index_of(db, *fields):
    (row,) = db.query("SHOW INDEX ON c").rows
    return tuple(row[field] for field in fields)


def insert(db, graphs, verb="INSERT"):
    db.query(f"{verb} INTO c $graphs", {"graphs": graphs})


def assert_indexed(db, graphs):
    """Each graph, encoded afresh, is at no distance from the one stored under its id."""
    hits = db.query("SIMILAR TO $batch IN c WITHIN 0", {"batch": list(map(anonymous, graphs))})
    expected = {(position, graph["id"]) for position, graph in enumerate(graphs)}
    assert expected <= {(hit["query"], hit["id"]) for hit in hits}


def tables(folder):
    """Every record of a closed store."""
    with lmdb.open(str(folder), max_dbs=32, readonly=True) as environment:
        opened = {name: environment.open_db(name.encode(), create=False) for name in TABLES}
        with environment.begin() as raw:
            return {name: dict(raw.cursor(table)) for name, table in opened.items()}


def write_raw(folder, table, key, value):
    """Change one record of a closed store. None deletes it."""
    with lmdb.open(str(folder), max_dbs=32) as environment:
        opened = environment.open_db(table)
        with environment.begin(opened, write=True) as raw:
            assert raw.delete(key) if value is None else raw.put(key, value)
