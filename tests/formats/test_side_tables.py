import pytest

from tests.formats.reading import outline, read_all, refusal


@pytest.fixture
def mols(write):
    return write("C 0\nN 1\nO 2\n", "mols.smi")


@pytest.mark.parametrize(
    "labels",
    [
        "id,label\n2,0\n0,1\n1,1\n",
        "Week 3\nLabel;Compound ID\n1,0;0\n\n1;1\n0;2\n",
        "id,label\n,(0 or 1)\n2,0\n0,1\n1,1\n",
        "compound,active\n2,0\n0,1\n1,1\n",
        "1\t0\n1\t1\n0\t2\n",
        "0 1\n1  1\n2 0\n",
    ],
)
def test_outcomes_are_joined_by_id(mols, labels):
    loaded = read_all(mols, labels=labels)
    assert repr(outline(loaded)) == repr([("0", "C", 1), ("1", "N", 1), ("2", "O", 0)])
    assert "no graph" not in loaded.notes
    assert "--label" not in loaded.notes


def test_two_columns_that_could_be_ids_need_the_option(mols):
    labels = "1\t0\n2\t1\n0\t2\n"
    assert "--labels-id" in refusal(mols, labels=labels)
    assert [g["label"] for g in read_all(mols, labels=labels, labels_id="2").graphs] == [1, 2, 0]


def test_other_columns_are_properties_and_unmatched_ids_are_noted(write):
    path = write("id,smiles,label\n007,C,x\n7,N,y\n")
    loaded = read_all(path, labels="id,tox,dose\n007,1,2.5\nz,0,1\n", label="tox")
    assert outline(loaded) == [("007", "C", 1), ("7", "N", None)]
    assert loaded.graphs[0]["properties"] == {"file_label": "x", "dose": 2.5}
    assert "so no label: 1 ('7')" in loaded.notes
    assert "match no graph: 1 ('z')" in loaded.notes


def test_graphs_without_ids_match_by_their_generated_names(write):
    loaded = read_all(write("C\nN\n", "mols.smi"), labels="id,label\n1,a\nmols:2,b\n")
    assert [graph.get("label") for graph in loaded.graphs] == [None, "b"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("id,label\n0,1\n0,0\n", "the id '0' is on lines 2 and 3"),
        ("id,a,b\n0,1,2\n", "--label. The columns are 'id', 'a', 'b'"),
        ("1\n0\n1\n", "a column of ids"),
    ],
)
def test_unusable_side_tables(mols, labels, message):
    assert message in refusal(mols, labels=labels)


def test_the_option_is_never_taken_for_a_path(mols, write):
    assert "a column of ids" in refusal(mols, labels=str(write("id,label\n0,1\n")))
