import pytest

from tests.shards import local


@pytest.fixture
def db(tmp_path_factory):
    """A client of an empty database on three shards."""
    with local.connect(tmp_path_factory.mktemp("sharded")) as client:
        yield client
