"""The client's HTTP, against mock servers on loopback."""

import gzip
import json
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import cfgdb
from tests.waiting import failure

ANSWER = json.dumps({"columns": ["n"], "rows": [{"n": 1}], "stats": {}}).encode()
PROXY_VARIABLES = [f"{scheme}_proxy" for scheme in ("http", "https", "all", "no")]


@contextmanager
def mock(content=ANSWER, tls=None, **headers):
    """A server that gives every request one reply: its port, and the requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            requests.append((self.path, self.headers, self.client_address))
            self.send_response(200)
            for name, value in {"content_length": len(content), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(content)

        def do_CONNECT(self):
            requests.append((self.path, self.headers, self.client_address))
            self.send_error(403)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server.server_port, requests
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def _no_proxies(monkeypatch):
    for name in PROXY_VARIABLES:
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, with a certificate for 127.0.0.1 that clients trust."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    details = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *details], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def ask(url, key=None):
    with cfgdb.connect(url, key) as db:
        return db.query("SHOW JOBS").rows


def test_a_request_has_its_prefix_credentials_and_agent():
    with mock() as (port, requests):
        assert ask(f"http://a:b@127.0.0.1:{port}/db/") == [{"n": 1}]
    [(path, headers, _)] = requests
    assert (path, headers["authorization"]) == ("/db/v1/query", "Basic YTpi")
    assert headers["user-agent"] == f"cfgdb/{cfgdb.__version__}"
    assert headers["accept-encoding"] == "identity"


def test_lines_are_known_by_their_type_however_a_proxy_spells_it():
    lines = b'{"progress": {"stage": "s", "done": 1, "total": 2}}\n%s\n' % ANSWER
    with mock(lines, content_type="Application/X-NDJSON; charset=utf-8") as (port, _):
        assert ask(f"http://127.0.0.1:{port}") == [{"n": 1}]


def test_tls_is_verified_and_may_be_compressed(tls, monkeypatch):
    with mock(gzip.compress(ANSWER), tls, content_encoding="gzip") as (port, requests):
        assert ask(f"https://127.0.0.1:{port}/db", "key") == [{"n": 1}]
        monkeypatch.delenv("SSL_CERT_FILE")
        assert "certificate" in failure(ask, f"https://127.0.0.1:{port}").message
    [(path, headers, _)] = requests
    assert (path, headers["authorization"]) == ("/db/v1/query", "Bearer key")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_is_spoken_to_in_its_own_scheme(scheme, tls, monkeypatch):
    with mock(tls=tls if scheme == "https" else None) as (port, requests):
        monkeypatch.setenv("all_proxy", f"{scheme}://a:b@127.0.0.1:{port}")
        assert ask("http://db.invalid:8470") == [{"n": 1}]
        assert failure(ask, "https://db.invalid").code == "unreachable"
    assert [(path, headers["proxy-authorization"]) for path, headers, _ in requests] == [
        ("http://db.invalid:8470/v1/query", "Basic YTpi"),
        ("db.invalid:443", "Basic YTpi"),
    ]


def test_an_unusable_proxy_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("all_proxy", "ftp://a:s3cret@127.0.0.1:1")
    error = failure(cfgdb.connect, "http://db.invalid")
    assert (error.code, "s3cret" in error.message) == ("invalid_option", False)


def test_a_connection_is_reused_but_not_by_a_forked_process(monkeypatch):
    with mock() as (port, requests), cfgdb.connect(f"http://127.0.0.1:{port}") as db:
        db.query("SHOW JOBS")
        db.query("SHOW JOBS")
        monkeypatch.setattr(os, "getpid", lambda: -1)
        db.query("SHOW JOBS")
        monkeypatch.undo()
    first, second, forked = (address for *_, address in requests)
    assert first == second != forked


def test_a_refused_upload_is_not_sent_to_its_end(server_url, tmp_path):
    path, sent = tmp_path / "large.csv", []
    with path.open("wb") as file:
        file.truncate(2**30)
    with cfgdb.connect(server_url) as db:
        error = failure(db.load, path, progress=lambda _, done, __: sent.append(done))
        assert "CFGDB_MAX_BODY_BYTES" in error.message
        assert max(sent, default=0) < 2**29
        assert db.query("SHOW COLLECTIONS").rows == []


@pytest.mark.parametrize("size", [100_000, 900_000])
def test_a_file_that_changes_as_it_is_sent_is_not_loaded(server_url, tmp_path, size):
    path = tmp_path / "changing.smi"
    path.write_text("C\n" * 200_000)
    with cfgdb.connect(server_url) as db:
        error = failure(db.load, path, progress=lambda *_: os.truncate(path, size))
        assert error.message == "changing.smi: it changed as it was sent."
        assert db.query("SHOW COLLECTIONS").rows == []
