"""A server among clients: background jobs, overload, draining, keys, origins, metrics and log."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import cfgdb
from cfgdb.errors import Error
from cfgdb.server import schemas
from cfgdb.server.access import Access
from cfgdb.server.protocol import error_body
from cfgdb.server.queries import decode, received
from cfgdb.server.serve import serve
from cfgdb.settings import Settings
from tests.conftest import serving
from tests.test_server import CSV, SHOW, refusal
from tests.waiting import ENDLESS, ending, eventually, failure, searching, stock

FOREVER = dict(zip(("query", "params"), ENDLESS, strict=True))
ADMIN, READER = "admin-s3cret", "reader-s3cret"


def client(url, key=None):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120)


@pytest.fixture
def http(server_url):
    with client(server_url) as http:
        yield http


def finished(http, started):
    assert (started.status_code, started.json()["id"] in started.headers["location"]) == (202, True)

    def poll():
        job = http.get(started.headers["location"]).json()
        schemas.Job.model_validate(job)
        assert list(job) == list(schemas.Job.model_fields)
        return job["state"] != "running" and job

    return eventually(poll)


def test_a_background_job_keeps_its_answer_or_error(http):
    def run(query):
        return finished(http, http.post("/v1/query", json={"query": query, "background": True}))

    load = finished(http, http.post("/v1/files?background=true", files={"file": CSV}))
    assert (load["state"], load["statement"], load["answer"]["loaded"]) == (
        "done",
        "load set.csv",
        2,
    )
    index = run("CREATE INDEX ON `set`")
    assert (index["stage"], index["done"], index["total"]) == ("Indexing", 2, 2)
    assert index["answer"]["rows"][0]["index_version"] == 1
    failed = run("SELECT id FROM missing")
    assert (failed["state"], failed["error"]["code"], failed["answer"]) == (
        "failed",
        "not_found",
        None,
    )
    assert refusal(http.get("/v1/jobs/other")) == (404, "not_found")


def test_a_client_that_leaves_takes_its_statement_with_it(server_url):
    body = json.dumps(FOREVER).encode()
    head = b"POST /v1/query HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with cfgdb.connect(server_url) as db:
        stock(db)
        with socket.create_connection(("127.0.0.1", httpx.URL(server_url).port)) as leaving:
            leaving.sendall(b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body))
            job = searching(db)
        assert "its client left" in ending(db, job["id"])["error"]


def test_a_keyless_server_refuses_other_sites(http):
    foreign = {"origin": "http://localhost:1"}
    assert refusal(http.post("/v1/files", files={"file": CSV}, headers=foreign)) == (
        403,
        "forbidden",
    )
    assert refusal(http.get("/v1/backup", headers={"host": "rebound.example"})) == (
        403,
        "forbidden",
    )
    assert http.post("/v1/query", json=SHOW).json()["rows"] == []


@pytest.mark.parametrize(
    ("host", "origin", "site", "is_allowed"),
    [
        ("localhost:8470", None, None, True),
        ("[::1]:8470", "http://[::1]:8470", None, True),
        ("192.0.2.1:8470", "http://192.0.2.1:8470", None, True),
        ("cfgdb:8470", None, None, True),
        ("127.0.0.1:8470", None, "none", True),
        ("Proxy.example", "https://proxy.example", None, True),
        ("127.0.0.1:8470", "https://proxy.example", None, True),
        ("127.0.0.1:8470", "https://unlisted.example", "same-origin", True),
        ("localhost:8470", "null", None, False),
        ("localhost:8470", "http://other.example", None, False),
        ("localhost:8470", "http://localhost:3000", "same-site", False),
        ("localhost:8470", None, "cross-site", False),
        ("rebound.example:8470", "http://rebound.example:8470", "same-origin", False),
        ("localhost.rebound.example", None, None, False),
        ("rebound.example.", None, None, False),
    ],
)
def test_hosts_and_origins(host, origin, site, is_allowed):
    given = {b"host": host, b"origin": origin, b"sec-fetch-site": site}
    headers = {name: value.encode() for name, value in given.items() if value}
    access = Access(Settings(allowed_hosts="first.example, proxy.example"))
    if is_allowed:
        assert access.role(headers) == "admin"
    else:
        assert failure(access.role, headers).code == "forbidden"


def test_an_open_address_needs_a_key_or_permission(tmp_path, monkeypatch):
    def bind(*_, **__):
        raise OSError(0, "would bind")

    monkeypatch.setattr(socket, "create_server", bind)
    for host in ("0.0.0.0", ""):
        assert "CFGDB_ALLOW_NO_KEY" in failure(serve, tmp_path, host, 0).message
    for name in ("CFGDB_ALLOW_NO_KEY", "CFGDB_API_KEY"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "true")
            assert "would bind" in failure(serve, tmp_path, "0.0.0.0", 0).message
    monkeypatch.setenv("CFGDB_API_KEY", "same")
    monkeypatch.setenv("CFGDB_READ_KEY", "same")
    assert "must differ" in failure(serve, tmp_path, "127.0.0.1", 0).message


def test_a_body_is_counted_as_it_arrives():
    async def endless():
        while True:
            yield b"[[]," * 100

    error = failure(asyncio.run, received(endless(), Settings(max_json_values=1000)))
    assert (error.code, "CFGDB_MAX_JSON_VALUES" in error.message) == ("limit_exceeded", True)


@pytest.mark.parametrize(
    ("start", "limit"),
    [(b"[", "BATCH"), (b'{"nodes": [', "NODES"), (b'[{}, {"nodes": [], "edges": [', "EDGES")],
)
def test_a_list_far_past_its_limit_is_refused_before_its_end_is_parsed(start, limit):
    body = b'{"query": "", "params": {"g": ' + start + b'{"id": "eleven bytes"},' * 400_000 + b"?"
    error = failure(decode, bytearray(body), Settings(max_batch=40_000, max_edges=40_000))
    assert (error.code, f"CFGDB_MAX_{limit}" in error.message) == ("limit_exceeded", True)


def test_a_large_body_within_the_limits_is_parsed_whole():
    params = {"g": [{"nodes": [{"id": "é" * 1001}] * 10}] * 500}
    body = json.dumps({"query": "SHOW JOBS", "params": params}, ensure_ascii=False).encode()
    assert decode(bytearray(body), Settings()).query.params == params


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    """A server with both keys and room for one job: its URL and its log."""
    folder = tmp_path_factory.mktemp("keyed")
    variables = {"API_KEY": ADMIN, "READ_KEY": READER, "MAX_JOBS": "1", "LOG": "all"}
    variables = {f"CFGDB_{name}": value for name, value in variables.items()}
    with (
        (folder / "log").open("w") as log,
        serving(folder / "db", log, CFGDB_SLOW_SECONDS="0", **variables) as (_, url),
        cfgdb.connect(url, ADMIN) as db,
    ):
        stock(db)
        yield url, folder / "log"


def test_the_read_only_key_only_reads(keyed, tmp_path):
    with cfgdb.connect(keyed[0], READER) as db:
        for read in ("SELECT id FROM c", "SIMILAR TO GRAPH '1' RETURN id", "SHOW INDEX ON c"):
            assert db.query(read).rows
            assert db.query(f"PROFILE {read}").rows
        assert db.query("PLAN DELETE FROM c WHERE true").rows
        for write in (
            "INSERT INTO c $g",
            "UPSERT INTO c $g",
            "UPDATE c SET x = 1",
            "UPDATE c FROM $g",
            "DELETE FROM c WHERE true",
            "CREATE COLLECTION d",
            "DROP COLLECTION c",
            "CREATE INDEX ON c",
            "TRAIN EXPLAINER ON c",
            "CANCEL JOB 'x'",
        ):
            assert failure(db.query, write).code == "forbidden"
            assert failure(db.query, f"PROFILE {write}").code == "forbidden"
        assert failure(db.load, [{"smiles": "C"}], "c").code == "forbidden"
        assert failure(db.backup, tmp_path / "backup").code == "forbidden"
        assert failure(db.check).code == "forbidden"
        assert list(tmp_path.iterdir()) == []


def test_overload_refuses_work_but_not_its_remedies(keyed):
    with client(keyed[0], ADMIN) as http, cfgdb.connect(keyed[0], ADMIN) as db:
        started = http.post("/v1/query", json=FOREVER | {"background": True})
        for refused in (
            http.post("/v1/query", json=SHOW),
            http.post("/v1/files", files={"file": CSV}),
        ):
            assert (*refusal(refused), refused.headers["retry-after"]) == (503, "overloaded", "1")
        assert http.get("/health").is_success
        assert "cfgdb_jobs_running 1.0" in http.get("/metrics").text
        assert http.get(started.headers["location"]).json()["state"] == "running"
        db.query("CANCEL JOB $id", {"id": searching(db)["id"]})
        assert finished(http, started)["state"] == "cancelled"
        assert db.query("SHOW COLLECTIONS").rows


def test_the_log_and_metrics_take_in_no_key_and_obey_no_text(keyed):
    url, log = keyed
    statement = 'SELECT id FROM c -- \x1b[2J "}\n-- {"event": "forged"}'
    with client(url, READER) as http, client(url, "wrong-s3cret") as stranger:
        http.post("/v1/query", json={"query": statement, "params": {"x": "s3cret"}})
        assert refusal(stranger.get("/metrics")) == (401, "unauthorized")
        http.get("/v1/jobs/odd")
        http.get("/odd%0Apath?key=s3cret")
        metrics = http.get("/metrics").text
    text = log.read_text()
    events = [json.loads(line) for line in text.splitlines()]
    assert ("s3cret" in text, "\x1b" in text, "odd" in metrics) == (False, False, False)
    assert statement in [event["statement"] for event in events if event["event"] == "slow"]
    assert ("reader", "/odd\npath", 404) in [
        (event["role"], event["path"], event["status"]) for event in events if "path" in event
    ]
    families = text_string_to_metric_families(metrics)
    labels = [sample.labels for family in families for sample in family.samples]
    assert {"route": "/v1/jobs/{id}", "status": "404"} in labels
    assert {"kind": "Select", "outcome": "ok"} in labels


def test_sigterm_refuses_new_work_and_waits_for_the_old(tmp_path):
    def leave_when_told(*_):
        if told.is_set():
            raise Error("cancelled", "Enough.")

    told = threading.Event()
    with (
        ThreadPoolExecutor() as pool,
        serving(tmp_path, CFGDB_DRAIN_SECONDS="600") as (process, url),
        cfgdb.connect(url) as db,
        client(url) as http,
    ):
        outcome = pool.submit(failure, stock(db).query, *ENDLESS, progress=leave_when_told)
        job = searching(db)
        process.terminate()
        eventually(lambda: http.post("/v1/query", json=SHOW).status_code == 503)
        assert http.get(f"/v1/jobs/{job['id']}").json()["state"] == "running"
        told.set()
        assert outcome.result().message == "Enough."
        process.wait(60)
    assert not (tmp_path / "cfgdb.holder").exists()


@contextmanager
def scripted(*script):
    """A server that meets each request with the next step: its URL, and what it was asked."""
    steps, asked = iter(script), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            asked.append(self.path)
            if (step := next(steps)) != "hang up":
                answer = {"columns": [], "rows": [], "stats": {}}
                self.send_response(200 if step == "answer" else 503)
                self.end_headers()
                body = answer if step == "answer" else error_body(Error(step, "No."))
                self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("statement", "script", "code"),
    [
        ("SELECT id FROM c", ["hang up", "answer"], None),
        ("SELECT id FROM c", ["hang up", "hang up"], "unreachable"),
        ("DELETE FROM c WHERE true", ["hang up"], "unreachable"),
        ("PROFILE DROP COLLECTION c", ["hang up"], "unreachable"),
        ("DELETE FROM c WHERE true", ["overloaded", "overloaded", "answer"], None),
        ("SELECT id FROM c", ["overloaded"] * 6, "overloaded"),
        ("SELECT id FROM c", ["closed"], "closed"),
    ],
)
def test_a_client_repeats_only_what_is_safe(statement, script, code, monkeypatch):
    monkeypatch.setattr("cfgdb.clients.remote.sleep", lambda _: None)
    with scripted(*script) as (url, asked), cfgdb.connect(url) as db:
        if code:
            assert failure(db.query, statement).code == code
        else:
            assert db.query(statement).rows == []
    assert len(asked) == len(script)
