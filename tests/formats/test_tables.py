import pytest

from tests.formats.reading import read_all, refusal

CLEAN = "id,smiles,label,name,pIC50\n007,CCO,1,NA,6.25\nb,CN,0,amine,-7\nc,O,,water,\n"


def test_a_clean_file(write):
    loaded = read_all(write(CLEAN))
    assert loaded.name == "mols"
    assert loaded.notes == "Columns: smiles from 'smiles', id from 'id', label from 'label'."
    assert [(g["id"], g["smiles"], g.get("label"), g["properties"]) for g in loaded.graphs] == [
        ("007", "CCO", 1, {"name": "NA", "pIC50": 6.25}),
        ("b", "CN", 0, {"name": "amine", "pIC50": -7.0}),
        ("c", "O", None, {"name": "water"}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("6.25", '"6,25"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",,\n"),
        "SMILES of the screen, by plate, week 3\nExported today\n\n" + CLEAN,
        CLEAN.replace("id,smiles,label", "ID, SMILES ,Label"),
        CLEAN.replace(",1,", ",1.0,"),
    ],
)
def test_other_ways_of_saving_give_the_same_graphs(write, text):
    assert repr(read_all(write(text)).graphs) == repr(read_all(write(CLEAN)).graphs)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "1.0", " 1 ", ""], [1, 1, 1, None]),
        (["1", "2.5", "1e-3", "−.5"], [1.0, 2.5, 0.001, -0.5]),
        (["007", "12"], ["007", "12"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["1", "NA", "nan", "#DIV/0!"], [1, None, None, None]),
        (["NA", "None"], ["NA", "None"]),
        (["1,234.5", "2,000"], [1234.5, 2000.0]),
        (["1.234,5", "2"], [1234.5, 2.0]),
        (["1.234"], [1.234]),
        (["1", "1e999"], ["1", "1e999"]),
        (["1", "9" * 30], ["1", "9" * 30]),
    ],
)
def test_a_column_has_one_type(write, cells, values):
    path = write("smiles\tlabel\n" + "".join(f"C\t{cell}\n" for cell in cells), "mols.tsv")
    assert repr([graph.get("label") for graph in read_all(path).graphs]) == repr(values)


def test_a_note_says_which_cell_kept_a_column_as_text(write):
    loaded = read_all(write("smiles,Ki\nC,1\nN,2\nO,>100\n"))
    assert "'Ki' is kept as text, because '>100' on line 4" in loaded.notes


def test_an_ambiguous_number_needs_the_decimal_option(write):
    path = write("smiles;label\nC;1,234\n")
    assert "'1,234' on line 2" in refusal(path)
    assert read_all(path, decimal=",").graphs[0]["label"] == 1.234
    assert read_all(path, decimal=".").graphs[0]["label"] == 1234
    assert read_all(write("smiles;label;x\nC;1,234;0,5\n")).graphs[0]["label"] == 1.234
    assert "--decimal" in refusal(write('smiles,label,atoms\nC,6.123,"1,2"\n'))


def test_bad_rows_are_rejected_without_shifting_the_rest(write):
    loaded = read_all(write("Title\nsmiles,label\n,1\n\nC1,2\nC,3,4\nsmiles,label\nN,5\n"))
    assert [(graph["smiles"], graph["label"]) for graph in loaded.graphs] == [("N", 5)]
    assert loaded.rejected == {
        1: "Line 3 has an empty SMILES cell.",
        2: "Invalid graph: SMILES 'C1' is not valid: unclosed ring.",
        3: "Line 6 has 3 cells, but the header has 2.",
        4: "Line 7 repeats the header.",
    }


def test_options_name_columns_whatever_their_case(write):
    path = write("Title\nCode,Structure,HIV active\nx,C,1\n", "mols.dat")
    loaded = read_all(path, format="csv", id="code", smiles="structure", label="hiv_active")
    (graph,) = loaded.graphs
    assert (graph["id"], graph["smiles"], graph["label"], graph["properties"]) == ("x", "C", 1, {})


def test_without_an_obvious_label_the_graphs_have_none(write):
    loaded = read_all(write("Canonical_Smiles,p_np\nC,1\n"))
    assert loaded.graphs[0]["properties"] == {"p_np": 1}
    assert not {"id", "label"} & set(loaded.graphs[0])
    assert "--label" in loaded.notes


def test_a_likely_id_column_is_the_id_only_without_repeats(write):
    assert read_all(write("mol_id,smiles\na,C\nb,N\n")).graphs[1]["id"] == "b"
    repeated = read_all(write("mol_id,smiles\na,C\na,N\n"))
    assert [graph["properties"] for graph in repeated.graphs] == [{"mol_id": "a"}] * 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no header row"),
        ("a;b\n1;2\n", {}, "--smiles. The columns are 'a', 'b'."),
        ("old_smiles,new_smiles\nC,N\n", {}, "--smiles"),
        ("smiles,y\nC,1\n", {"label": "z"}, "'z', which is not a column. The columns are 'smiles'"),
        ("smiles,y,y\nC,1,2\n", {}, "2 columns are called 'y'"),
        ('smiles,y\nC,1\nN,"2\nO,3\n', {}, "the row on line 3"),
        (CLEAN, {"format": "cvs"}, "Did you mean 'csv'?"),
    ],
)
def test_problems_with_the_whole_file(write, text, options, message):
    assert message in refusal(write(text), **options)


def test_files_that_cannot_be_read_at_all(write, tmp_path):
    assert refusal(tmp_path / "gone.csv") == "gone.csv: No such file or directory."
    assert "--format" in refusal(write(CLEAN, "mols.dat"))
    late_accent = "smiles,name\n" + "C,x\n" * 5000 + "C,café\n"
    assert "not UTF-8" in refusal(write(late_accent, encoding="cp1252"))
