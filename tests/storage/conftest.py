import pytest

import cfgdb


@pytest.fixture
def local(tmp_path):
    """A client of an empty, embedded database in `tmp_path`."""
    with cfgdb.connect(tmp_path) as client:
        yield client
