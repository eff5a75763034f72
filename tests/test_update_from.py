"""Setting fields for many ids at once."""

import pytest

import cfgdb


@pytest.fixture
def two(db):
    db.query("CREATE COLLECTION c")
    graphs = [{"id": name, "smiles": "C", "label": 0, "properties": {"old": 1}} for name in "a7"]
    db.query("INSERT INTO c $graphs", {"graphs": graphs})
    return db


def stored(db):
    return [list(row.values()) for row in db.query("SELECT label, smiles, properties FROM c")]


def test_rows_set_and_remove_fields_by_id(two):
    rows = [
        {"id": "a", "prediction": 0.5, "old": None, "smiles": "N"},
        {"id": 7, "label": 1, "properties": {"id": "x"}},
        {"id": "absent", "prediction": 1},
    ]
    result = two.query("UPDATE c FROM $rows", {"rows": rows})
    assert result.rows == [{"updated": 2, "missing": 1}]
    assert [note.split()[0] for note in result.stats["notes"]] == ["smiles", "No"]
    assert stored(two) == [[0, "C", {"prediction": 0.5}], [1, "C", {"old": 1, "id": "x"}]]
    assert two.query("SELECT id FROM c WHERE prediction < 1").rows == [{"id": "a"}]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"id": "a"}, "'a' is given twice"),
        ({"x": 1}, '"id"'),
        ({"id": "7", "x": [1]}, "x"),
        (3, "row"),
    ],
)
def test_a_bad_row_is_named_and_nothing_changes(two, bad, cause):
    before = stored(two)
    with pytest.raises(cfgdb.Error, match=rf"\$rows\[1\]: .*{cause}"):
        two.query("UPDATE c FROM $rows", {"rows": [{"id": "a", "x": 1}, bad]})
    assert stored(two) == before
