"""A statement that outlasts any test, and ways to wait for what happens to it."""

import time

import pytest

import cfgdb

_TEDIOUS = " AND ".join(f"node_count + {n} > 0" for n in range(400))
ENDLESS = f"SIMILAR TO $ids IN c WHERE {_TEDIOUS} RETURN id", {"ids": ["1"] * 5000}


def stock(db):
    db.query("CREATE COLLECTION c")
    graphs = [{"id": n, "smiles": "C" * n, "label": n % 2} for n in range(1, 9)]
    db.query("INSERT INTO c $graphs", {"graphs": graphs})
    return db


def failure(call, *arguments, **options):
    with pytest.raises(cfgdb.Error) as caught:
        call(*arguments, **options)
    return caught.value


def eventually(look):
    for _ in range(12_000):
        if found := look():
            return found
        time.sleep(0.01)
    pytest.fail("It never happened.")


def running(db):
    return [job for job in db.query("SHOW JOBS") if job["state"] == "running"]


def searching(db):
    """The job of an endless statement, once it is under way."""
    return eventually(lambda: [job for job in running(db) if job["stage"] == "Searching"])[0]


def ending(db, job_id):
    """The job, once it has ended."""
    eventually(lambda: job_id not in [job["id"] for job in running(db)])
    return next(job for job in db.query("SHOW JOBS") if job["id"] == job_id)
