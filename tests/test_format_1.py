"""A store of format 1 opens, answers as it did when it was written, and takes writes."""

import gzip
import json
from pathlib import Path

import pytest

import cfgdb
from tests.graphs import anonymous

FIXTURE = Path(__file__).parent / "fixtures" / "format-1"
ANSWERS = json.loads((FIXTURE / "expected.json").read_text())

ROUNDING = 2e-3
"""Another processor may round a coordinate of a new embedding to the next grid step."""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data.mdb").write_bytes(gzip.decompress((FIXTURE / "data.mdb.gz").read_bytes()))
    return tmp_path


def assert_holds(found, expected):
    """Later versions may add fields, but must keep these."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            if key in ("distance", "probability"):
                assert found[key] == pytest.approx(value, abs=ROUNDING)
            else:
                assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert (type(found), found) == (type(expected), expected)


@pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer["statement"])
def test_it_answers_as_it_did(folder, answer):
    with cfgdb.connect(folder) as db:
        assert_holds(db.query(answer["statement"], answer["params"]).rows, answer["rows"])


@pytest.mark.parametrize("name", ["molecules", "networks", "learnt"])
def test_it_takes_writes_into_its_stored_index(folder, name):
    with cfgdb.connect(folder) as db:
        first, second, *rest = (row["graph"] for row in db.query(f"SELECT graph FROM {name}"))
        db.query(f"INSERT INTO {name} $g", {"g": [first | {"id": "copy"}]})
        db.query(f"UPDATE {name} SET tag = 'new' WHERE id = 'copy'")
        db.query(f"DELETE FROM {name} WHERE id = $id", {"id": second["id"]})
    with cfgdb.connect(folder) as db:
        ids = [row["id"] for row in db.query(f"SELECT id FROM {name}")]
        assert ids == [first["id"], *(graph["id"] for graph in rest), "copy"]
        search = f"SIMILAR TO $g IN {name} WITHIN {ROUNDING} RETURN id, tag"
        hits = db.query(search, {"g": anonymous(first)})
        assert {hit["id"]: hit["tag"] for hit in hits} == {first["id"]: None, "copy": "new"}
        assert hits.stats["index_version"] == 1


def test_a_new_collection_does_not_share_records_with_its_old_ones(folder):
    with cfgdb.connect(folder) as db:
        db.query("CREATE COLLECTION added")
    with cfgdb.connect(folder) as db:
        sizes = {row["name"]: row["graphs"] for row in db.query("SHOW COLLECTIONS")}
    assert sizes == {"added": 0, "explained": 12, "learnt": 4, "molecules": 4, "networks": 4}
