"""The `db` fixture runs a test twice: on an embedded database, and through a real server."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

import cfgdb
from cfgdb.cfql import quote_name


@contextmanager
def serving(folder, stderr=None, flags=(), **variables):
    """Run `cfgdb serve` on a free loopback port, and give its process and its URL."""
    command = [sys.executable, "-m", "cfgdb", "serve", "--data", str(folder), "--port", "0"]
    command += flags
    with subprocess.Popen(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=stderr, text=True
    ) as process:
        try:
            announcement = process.stdout.readline()
            assert announcement.startswith("Serving"), "The server did not start."
            yield process, announcement.split()[-1]
        finally:
            process.terminate()
            try:
                process.wait(timeout=30)
            finally:
                process.kill()


@pytest.fixture(scope="session", autouse=True)
def _default_settings():
    """Keep the developer's own key, database and limits out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("CFGDB_") and name != "CFGDB_DEVICE":
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def _server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as (_, url):
        yield url


@pytest.fixture
def server_url(_server):
    """The URL of the one server that all tests share, emptied after each."""
    yield _server
    with cfgdb.connect(_server) as client:
        for row in client.query("SHOW COLLECTIONS"):
            client.query(f"DROP COLLECTION {quote_name(row['name'])}")


@pytest.fixture(params=["embedded", "remote"])
def db(request, tmp_path_factory):
    """A client of an empty database."""
    if request.param == "embedded":
        target = tmp_path_factory.mktemp("embedded")
    else:
        target = request.getfixturevalue("server_url")
    with cfgdb.connect(target) as client:
        yield client
