"""HTTP as any client sees it, from real uvicorn processes."""

import asyncio
from contextlib import closing
from pathlib import Path

import httpx
import pytest

import cfgdb
from cfgdb.engine.database import Database
from cfgdb.engine.jobs import Jobs
from cfgdb.formats.options import ReadOptions
from cfgdb.server.app import create_app
from cfgdb.server.guard import Guard
from cfgdb.server.monitor import Monitor
from cfgdb.server.uploads import base_name
from cfgdb.settings import Settings, variable
from tests.conftest import serving

DOCS = Path(__file__).parent.parent / "docs"
JSON = {"content-type": "application/json"}
CSV = ("set.csv", b"name,smiles,active\nethanol,CCO,1\nbroken,C(,0\npropanol,CCCO,0\n")
SHOW = {"query": "SHOW COLLECTIONS"}
KEY = "s3cret"


@pytest.fixture
def http(server_url):
    with httpx.Client(base_url=server_url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server with a key and a small body limit: its folder and its URL."""
    folder = tmp_path_factory.mktemp("guarded")
    with serving(folder, CFGDB_API_KEY=KEY, CFGDB_MAX_BODY_BYTES="2000") as (_, url):
        yield folder, url
    cfgdb.connect(folder).close()


@pytest.fixture
def guarded_http(guarded):
    with httpx.Client(base_url=guarded[1], trust_env=False, timeout=120) as client:
        yield client


def refusal(response):
    """The status and code of a failure, which must have the one shape."""
    [(key, error)] = response.json().items()
    assert (key, list(error)) == ("error", ["code", "message", "line", "column"])
    return response.status_code, error["code"]


def in_process(folder, route, **content):
    async def post(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return await asyncio.wait_for(client.post(f"http://localhost{route}", **content), 60)

    with closing(Database(folder, Settings())) as database:
        return asyncio.run(post(create_app(database, database.settings)))


def test_health(http):
    assert http.get("/health").json() == {"status": "ok", "version": cfgdb.__version__}


def test_upload_then_query(http):
    report = http.post(
        "/v1/collections/a%2Fb c/files?id=name", data={"label": "active"}, files={"file": CSV}
    ).json()
    assert (report["collection"], report["loaded"]) == ("a/b c", 2)
    assert [list(record) for record in report["rejected"]] == [["position", "reason"]]

    request = {
        "query": "COUNTERFACTUAL OF $g WHERE label != 1 RETURN id, distance",
        "params": {"g": {"smiles": "CCCO"}},
        "collection": "a/b c",
    }
    answer = http.post("/v1/query", json=request).json()
    assert list(answer) == ["columns", "rows", "stats"]
    assert answer["rows"] == [{"id": "propanol", "distance": 0}]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", (400, "invalid_request")),
        (b"[]", (400, "invalid_request")),
        (b"\xff", (400, "invalid_request")),
        (b'{"query": NaN}', (400, "invalid_request")),
        (rb'{"query": "\ud800"}', (400, "invalid_request")),
        (b'{"query": "SHOW COLLECTIONS", "parms": {}}', (400, "invalid_request")),
        (b'{"query": "SHOW COLLECTIONS", "params": {"x": NaN}}', (400, "invalid_parameter")),
        (b'{"query": "SHOW COLLECTIONS", "params": {"x": 1e999}}', (400, "invalid_parameter")),
        pytest.param(b'{"params": ' + b"[" * 100_000, (400, "invalid_request"), id="deep"),
        (b'{"query": "SELEC"}', (400, "syntax_error")),
        (b'{"query": "SELECT id FROM missing"}', (404, "not_found")),
    ],
)
def test_bad_queries(http, body, expected):
    assert refusal(http.post("/v1/query", content=body, headers=JSON)) == expected


def test_a_read_only_request_cannot_write(http):
    def ask(query):
        return http.post("/v1/query", json={"query": query, "read_only": True})

    assert refusal(ask("CREATE COLLECTION c")) == (403, "forbidden")
    assert refusal(ask("PROFILE CREATE COLLECTION c")) == (403, "forbidden")
    assert ask("PLAN CREATE COLLECTION c").status_code == 200
    assert ask("SHOW COLLECTIONS").json()["rows"] == []


def test_bad_routes_and_content_types(http):
    assert refusal(http.get("/nowhere")) == (404, "not_found")
    assert refusal(http.get("/v1/query")) == (405, "invalid_request")
    assert refusal(http.post("/v1/query", data=SHOW)) == (415, "invalid_request")
    assert refusal(http.post("/v1/collections/c/files", json={})) == (415, "invalid_request")


def test_bad_uploads(http):
    def upload(**content):
        return refusal(http.post("/v1/collections/c/files", **content))

    multipart = {"content-type": "multipart/form-data; boundary=x"}
    assert upload(files={"data": CSV}) == (400, "invalid_request")
    assert upload(files=[("file", CSV), ("file", CSV)]) == (400, "invalid_request")
    assert upload(content=b"no parts", headers=multipart) == (400, "invalid_request")
    assert upload(files={"file": CSV}, data={"lable": "active"}) == (400, "invalid_option")
    assert http.post("/v1/query", json=SHOW).json()["rows"] == []


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("HIV.csv", "HIV.csv"),
        ("../../up.csv", "up.csv"),
        ("/top/set.csv", "set.csv"),
        (r"C:\data\set.csv", "set.csv"),
        ("a\0b.csv", "a_b.csv"),
        ("..", "upload"),
        ("", "upload"),
        pytest.param("é" * 300 + ".csv", "é" * 125 + ".csv", id="long"),
    ],
)
def test_an_upload_keeps_only_a_base_name(sent, kept):
    assert base_name(sent) == kept


def test_an_unexpected_exception_has_the_same_shape():
    async def faulty(scope, receive, send):
        raise ZeroDivisionError

    async def ask():
        settings = Settings()
        transport = httpx.ASGITransport(
            Guard(faulty, settings, Monitor(Jobs(settings), settings), {})
        )
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://localhost/")

    assert refusal(asyncio.run(ask())) == (500, "internal")


def test_a_job_that_panics_is_answered(tmp_path, monkeypatch):
    class Panic(BaseException):
        pass

    def panic(*_):
        raise Panic

    monkeypatch.setattr(Database, "execute", panic)
    assert refusal(in_process(tmp_path, "/v1/query", json=SHOW)) == (500, "internal")


@pytest.mark.parametrize("size", [10, 2**21], ids=["held in memory", "spooled"])
def test_an_upload_without_room_is_a_storage_error(tmp_path, monkeypatch, size):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    reply = in_process(tmp_path, "/v1/files", files={"file": ("set.smi", b"C\n" * size)})
    assert refusal(reply) == (500, "storage_error")


def test_the_key_guards_everything_but_health_and_docs(guarded_http):
    def ask(authorization):
        return guarded_http.post("/v1/query", json=SHOW, headers={"authorization": authorization})

    assert guarded_http.get("/health").status_code == 200
    assert guarded_http.get("/docs").status_code == 200
    assert refusal(guarded_http.post("/v1/files", files={"file": CSV})) == (401, "unauthorized")
    for wrong in (b"", b"Bearer", b"Bearer wrong", b"Bearer \xe9", f"Basic {KEY}"):
        assert refusal(ask(wrong)) == (401, "unauthorized")
    assert ask("").headers["www-authenticate"] == "Bearer"
    assert ask(f"bearer {KEY}").json()["rows"] == []


def test_the_client_sends_its_key_or_else_the_variable(guarded, monkeypatch):
    _, url = guarded
    monkeypatch.setenv("CFGDB_API_KEY", KEY)
    with cfgdb.connect(url) as db:
        assert db.query("SHOW COLLECTIONS").rows == []
    with cfgdb.connect(url, api_key="wrong") as db, pytest.raises(cfgdb.Error) as caught:
        db.query("SHOW COLLECTIONS")
    assert caught.value.code == "unauthorized"


def test_the_body_limit(guarded, guarded_http, tmp_path):
    headers = JSON | {"authorization": f"Bearer {KEY}"}
    for body in (b" " * 2001, iter([b" " * 1500] * 2)):
        response = guarded_http.post("/v1/query", content=body, headers=headers)
        assert refusal(response) == (413, "limit_exceeded")

    large = tmp_path / "large.csv"
    large.write_text("smiles\n" + "CCO\n" * 2_000_000)
    with cfgdb.connect(guarded[1], KEY) as db:
        with pytest.raises(cfgdb.Error, match="CFGDB_MAX_BODY_BYTES"):
            db.load(large)
        assert db.query("SHOW COLLECTIONS").rows == []


def test_a_served_folder_points_to_its_server(guarded):
    folder, url = guarded
    with pytest.raises(cfgdb.Error) as caught:
        cfgdb.connect(folder)
    assert caught.value.code == "locked"
    assert url in caught.value.message


def test_the_schemas_describe_the_bodies(http):
    paths = http.get("/openapi.json").json()["paths"]

    def fields(path):
        [content] = paths[path]["post"]["requestBody"]["content"].values()
        return set(content["schema"]["properties"])

    assert fields("/v1/query") == {
        "query",
        "params",
        "collection",
        "timeout",
        "background",
        "read_only",
    }
    uploaded = {"file", "background", *ReadOptions.model_fields}
    assert fields("/v1/collections/{collection}/files") == uploaded
    assert "null" not in str(paths["/v1/files"]["post"]["requestBody"])
    for path, methods in paths.items():
        for method, operation in methods.items():
            assert ("422" in operation["responses"]) == (path == "/v1/query")
            assert f"`{method.upper()} {path}`" in (DOCS / "http.md").read_text()


@pytest.mark.parametrize("setting", Settings.model_fields)
def test_every_setting_is_documented(setting):
    assert f"| `{variable(setting)}` |" in (DOCS / "settings.md").read_text()


@pytest.mark.parametrize("code", cfgdb.errors.Code.__args__)
def test_every_error_code_is_documented(code):
    assert f"| `{code}` |" in (DOCS / "http.md").read_text()


def test_a_form_takes_a_boolean_and_a_side_table_as_text_but_never_as_a_path(server_url, tmp_path):
    def upload(labels):
        file = {"file": ("set.csv", "id,smiles\na,CCO\n")}
        fields = {"labels": labels, "dry_run": "true"}
        return httpx.post(f"{server_url}/v1/files", files=file, data=fields, trust_env=False).json()

    outcomes = tmp_path / "outcomes.csv"
    outcomes.write_text("id,label\na,7\n")
    assert [graph["label"] for graph in upload(outcomes.read_text())["preview"]] == [7]
    assert upload(str(outcomes))["error"]["code"] == "invalid_file"
