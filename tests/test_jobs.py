"""Progress, cancelling, deadlines and limits, alike for a folder and a URL."""

import asyncio
import inspect
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from numba import njit

import cfgdb
from cfgdb.clients.interrupts import interruptibly
from cfgdb.control import Control
from cfgdb.engine.jobs import Jobs
from cfgdb.formats import molecules
from cfgdb.settings import Settings
from tests.waiting import ENDLESS, ending, eventually, failure, running, searching, stock

SEARCH = "SIMILAR TO GRAPH '1' IN c RETURN id"


def test_a_first_search_tells_of_its_index_and_is_listed(db):
    heard = []
    stock(db).query(SEARCH, progress=lambda *report: heard.append(report))
    assert ("Indexing", 8, 8) in heard
    job = db.query("SHOW JOBS")[0]
    assert (job["statement"], job["state"], job["done"], job["error"]) == (SEARCH, "done", 8, None)
    assert db.query("CANCEL JOB $id", {"id": job["id"]})[0]["cancelled"] is False
    assert failure(db.query, "CANCEL JOB 'other'").code == "not_found"


def test_cancel_job_stops_a_statement(db):
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(failure, stock(db).query, *ENDLESS)
        job = searching(db)
        assert job["total"] == 5000
        assert db.query(f"CANCEL JOB '{job['id']}'").rows == [{"id": job["id"], "cancelled": True}]
        assert outcome.result().code == "cancelled"
    assert ending(db, job["id"])["state"] == "cancelled"


def test_ctrl_c_cancels_a_statement(db):
    def press():
        job = searching(db)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return job

    with ThreadPoolExecutor() as pool:
        pressed = pool.submit(press)
        with pytest.raises(KeyboardInterrupt):
            stock(db).query(*ENDLESS)
    assert ending(db, pressed.result()["id"])["state"] == "cancelled"


def test_ctrl_c_reaches_the_flag_while_python_cannot_handle_it():
    @njit(nogil=True)
    def kernel(flag, clock):
        # Writing to `clock`, which might alias the flag, makes the compiler read the flag anew.
        while not flag[0] and clock[0] < 2 * 10**10:
            clock[0] += 1
        return np.zeros(1), np.zeros(1)  # numba runs Python code to hand new arrays over.

    def press():
        eventually(lambda: clock[0])
        os.kill(os.getpid(), signal.SIGINT)

    control, clock = Control(), np.zeros(1, np.int64)
    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        interruptibly(lambda: kernel(control.flag, clock), control)
    assert clock[0] < 2 * 10**10
    assert signal.set_wakeup_fd(-1) == -1


def test_a_timeout_stops_any_statement_and_undoes_a_write(db):
    error = failure(stock(db).query, *ENDLESS, timeout=0.2)
    assert (error.code, "0.2 s" in error.message) == ("deadline_exceeded", True)
    graphs = [{"smiles": "C" * 40}] * 20_000
    error = failure(db.query, "INSERT INTO c $graphs", {"graphs": graphs}, timeout=0.05)
    assert error.code == "deadline_exceeded"
    assert db.query("SELECT count(*) AS n FROM c").rows == [{"n": 8}]
    for timeout in (0, -1, "1", True, float("nan"), float("inf")):
        assert failure(db.query, SEARCH, timeout=timeout).code == "invalid_request"


@pytest.mark.parametrize("statement", ["DELETE FROM c WHERE true", "CREATE INDEX ON c", SEARCH])
def test_a_timeout_ends_the_wait_for_the_write_lock(tmp_path, statement):
    with cfgdb.connect(tmp_path) as db, ThreadPoolExecutor() as pool:
        with stock(db)._backend._database._catalog.write():
            outcome = pool.submit(failure, db.query, statement, timeout=0.3)
            assert outcome.result(120).code == "deadline_exceeded"
        assert db.query("DELETE FROM c WHERE true").rows == [{"deleted": 8}]


@pytest.mark.parametrize("statement", ["CREATE INDEX ON c", SEARCH])
def test_a_timeout_ends_the_wait_for_another_fit(tmp_path, statement):
    with cfgdb.connect(tmp_path) as db, ThreadPoolExecutor() as pool:
        indexer = stock(db)._backend._database._models.indexer
        with indexer._fitting["c"]:
            outcome = pool.submit(failure, db.query, statement, timeout=0.3)
            assert outcome.result(120).code == "deadline_exceeded"


def test_a_timeout_stops_the_computing_of_fields(db):
    pictures = ", ".join(f"picture AS p{n}" for n in range(1000))
    error = failure(stock(db).query, f"SELECT {pictures} FROM c", timeout=0.5)
    assert error.code == "deadline_exceeded"


@pytest.mark.parametrize(
    ("statement", "step"),
    [
        ("SELECT id FROM c WHERE CONTAINS SMARTS 'O'", "parse_smiles"),
        ("SIMILAR TO $graphs", "to_structure"),
        ("INSERT INTO c $graphs", "to_structure"),
    ],
)
def test_a_timeout_is_heard_between_molecules(tmp_path, monkeypatch, statement, step):
    graphs, calls = [{"smiles": "C" * length} for length in range(1, 101)], []
    original = getattr(molecules, step)

    def slowly(*given):
        calls.append(time.sleep(0.1))
        return original(*given)

    with cfgdb.connect(tmp_path) as db:
        db.query("CREATE COLLECTION c")
        db.query("INSERT INTO c $graphs", {"graphs": graphs})
        monkeypatch.setattr(molecules, step, slowly)
        error = failure(db.query, statement, {"graphs": graphs}, timeout=0.5)
    assert error.code == "deadline_exceeded"
    assert 0 < len(calls) < len(graphs)


def test_the_default_deadline_is_for_each_query_and_spares_long_work(tmp_path, monkeypatch):
    def dawdle(*_):
        time.sleep(0.05)

    monkeypatch.setenv("CFGDB_TIMEOUT_SECONDS", "1e-9")
    with cfgdb.connect(tmp_path) as db:
        stock(db).query("CREATE INDEX ON c", progress=dawdle)
        assert db.query("COUNTERFACTUAL PAIRS LIMIT 1 RETURN id", progress=dawdle).rows
        error = failure(db.query, *ENDLESS)
        assert error.code == "deadline_exceeded"
        assert "5e-06 s (CFGDB_TIMEOUT_SECONDS)" in error.message
        assert db.query("SIMILAR TO $g", {"g": ["1", "2"]}, progress=dawdle, timeout=600).rows


def test_batches_and_answers_have_limits(tmp_path, monkeypatch):
    for name, value in {"BATCH": "8", "RESULT_ROWS": "7", "RESULT_CELLS": "14"}.items():
        monkeypatch.setenv(f"CFGDB_MAX_{name}", value)
    with cfgdb.connect(tmp_path) as db:
        assert len(stock(db).query("SELECT id, label FROM c LIMIT 7")) == 7
        for statement, ids, limit in [
            ("SIMILAR TO $ids", ["1"] * 9, "CFGDB_MAX_BATCH"),
            ("INSERT INTO c $ids", [{}] * 9, "CFGDB_MAX_BATCH"),
            ("SELECT id FROM c", [], "CFGDB_MAX_RESULT_ROWS"),
            ("SIMILAR TO $ids", ["1", "2"], "CFGDB_MAX_RESULT_ROWS"),
            ("SELECT id, label, smiles FROM c LIMIT 5", [], "CFGDB_MAX_RESULT_CELLS"),
        ]:
            error = failure(db.query, statement, {"ids": ids})
            assert (error.code, limit in error.message) == ("limit_exceeded", True)


def test_finished_jobs_are_kept_within_bounds():
    jobs = Jobs(Settings(kept_jobs=3, kept_answer_bytes=10))

    def run(name, size=0, background=True):
        with jobs.start(name, Control(), background=background) as job:
            job.answer = bytes(size)
            job.control.report("Working", 1, 1)
        return "".join(job.statement for job in jobs.listed())

    assert [run(name, 1) for name in "abcd"] == ["a", "ba", "cba", "dcb"]
    assert [run("e", 9), run("f", 11)] == ["ed", "f"]
    assert [run(name, background=False) for name in "wxyz"][-1] == "zyxf"


@pytest.mark.parametrize(("patience", "state"), [(600, "done"), (0, "cancelled")])
def test_closing_lets_a_job_finish_or_else_cancels_it(patience, state):
    jobs = Jobs(Settings())
    with ThreadPoolExecutor() as pool, suppress(cfgdb.Error), jobs.start("a", Control()) as job:
        pool.submit(jobs.close, patience)
        eventually(lambda: job.control.flag[0] if state == "cancelled" else jobs._closed)
        assert failure(jobs.start, "b", Control()).code == "closed"
        job.control.check()
    assert job.state == state


def test_a_backup_restores_and_checks(db, tmp_path):
    from cfgdb.clients.cli import main

    hits = stock(db).query(SEARCH).rows
    checked = db.check()
    assert (checked.rows, checked.stats["graphs"]) == ([], 8)
    backup, restored = tmp_path / "c.backup", str(tmp_path / "restored")
    assert db.backup(backup) == db.backup(backup)
    assert main(["restore", str(backup), "--data", restored]) == 0
    assert main(["check", "--db", restored]) == 0
    assert main(["backup", str(tmp_path / "again"), "--db", restored]) == 0
    with cfgdb.connect(restored) as copy:
        assert copy.query(SEARCH).rows == hits
    assert failure(db.backup, tmp_path / "restored" / "data.mdb").code == "already_exists"
    assert failure(db.backup, tmp_path / "no" / "folder").code == "invalid_file"
    assert {path.name for path in tmp_path.iterdir()} == {"c.backup", "restored", "again"}


def test_the_async_client_has_the_same_methods():
    def signatures(client):
        methods = inspect.getmembers(client, inspect.isfunction)
        return {name: inspect.signature(method) for name, method in methods if name[0] != "_"}

    assert signatures(cfgdb.AsyncClient) == signatures(cfgdb.Client)


def test_the_async_client_answers_fails_and_cancels(db, tmp_path):
    async def use():
        async with cfgdb.connect_async(db._target) as client:
            threads = set()
            report = await client.load(
                [{"smiles": "O"}], "d", progress=lambda *_: threads.add(threading.current_thread())
            )
            assert (report.loaded, threads) == (1, {threading.current_thread()})
            results = await asyncio.gather(*(client.query(SEARCH) for _ in range(5)))
            assert [result.rows for result in results] == [db.query(SEARCH).rows] * 5
            assert (await client.export(tmp_path / "c.jsonl", "c")).exported == 8

            task = asyncio.create_task(client.query(*ENDLESS))
            job = await asyncio.to_thread(searching, db)
            task.cancel()
            assert (await asyncio.to_thread(ending, db, job["id"]))["state"] == "cancelled"
        await client.query(SEARCH)

    stock(db)
    assert failure(asyncio.run, use()).code == "closed"
    assert running(db) == []
