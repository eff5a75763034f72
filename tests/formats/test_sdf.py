import pytest

from cfgdb.settings import Settings
from tests.formats.reading import outline, read_all, refusal, sd_record

ALANINE = "C[C@H](N)C(=O)O"
FIRST = sd_record(ALANINE, "007", label="1.0", pIC50=6, name="NA")
MIDDLE = sd_record("CCO", "b", label=2)
LAST = sd_record("C/C=C/C", "c", label=" 3 ", pIC50=6.5)


def test_titles_fields_and_stereochemistry(write):
    loaded = read_all(write(FIRST + sd_record("O", "w", label="") + LAST, "mols.sdf"))
    assert outline(loaded) == [("007", ALANINE, 1), ("w", "O", None), ("c", "C/C=C/C", 3)]
    assert repr(loaded.graphs[0]["properties"]) == repr({"pIC50": 6.0, "name": "NA"})
    assert loaded.notes == "Columns: id from 'title', label from 'label'."


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + (FIRST + LAST).replace("\n", "\r\n"),
        FIRST + "\n\n" + LAST + "\n\n",
        FIRST + LAST.removesuffix("\n\n$$$$\n"),
        (FIRST + LAST).replace("\n\n$$$$", "\n$$$$"),
        (FIRST + LAST).replace("6.5", "6,5").replace("1.0\n", "1,0\n").replace("<label", "<Label"),
    ],
)
def test_other_ways_of_saving_give_the_same_graphs(write, text):
    assert read_all(write(text, "a.sdf")).graphs == read_all(write(FIRST + LAST, "b.sdf")).graphs


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        (MIDDLE[:120] + "\n$$$$\n", "no 'M  END'"),
        ("$$$$\n", "no 'M  END'"),
        (MIDDLE.replace("  3  2  0", " 30  2  0"), "Atom line too short"),
        (MIDDLE.replace("  2  3  1", "  2  3  3"), "valence"),
        (MIDDLE.replace(" O ", " Zz"), "Zz"),
        (MIDDLE.replace("$$$$\n", "") + MIDDLE, "'$$$$' is missing"),
        (sd_record("", "b"), "no atoms"),
    ],
)
def test_a_broken_record_shifts_no_later_label(write, broken, reason):
    loaded = read_all(write(FIRST + broken + LAST, "mols.sdf"))
    assert outline(loaded) == [("007", ALANINE, 1), ("c", "C/C=C/C", 3)]
    assert loaded.rejected[2].startswith(f"The record on line {FIRST.count(chr(10)) + 1} is not")
    assert reason in loaded.rejected[2]


@pytest.mark.parametrize("titles", [("a", "a"), ("a", ""), ("a", "Untitled Document-1")])
def test_titles_that_cannot_be_ids(write, titles):
    loaded = read_all(write("".join(sd_record("C", title) for title in titles), "mols.sdf"))
    assert outline(loaded) == [(None, "C", None)] * 2
    assert loaded.graphs[0]["properties"] == {"title": "a"}


def test_fields_named_by_options_or_by_their_own_names(write):
    path = write(sd_record("C", "methane", ID="007", ACTIVITY=6.5), "mols.sdf")
    assert outline(read_all(path, label="activity")) == [("007", "C", 6.5)]
    assert read_all(path, id="title").graphs[0]["id"] == "methane"
    assert "The columns are 'title', 'ID', 'ACTIVITY'" in refusal(path, label="y")


def test_a_molecule_past_the_limit_is_rejected(write):
    loaded = read_all(write(FIRST + MIDDLE, "mols.sdf"), Settings(max_nodes=3))
    assert outline(loaded) == [("b", "CCO", 2)]
    assert "6 atoms: the limit is 3" in loaded.rejected[1]
