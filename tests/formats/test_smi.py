import pytest

from tests.formats.reading import outline, read_all


@pytest.mark.parametrize(
    "text",
    [
        "CCO 007\nCN methyl amine\nO NA\n",
        "CCO\t007\nCN\tmethyl amine\nO\tNA",
        "\ufeff# A comment\r\nCCO   007\r\n\r\nCN methyl amine \r\nO NA\r\n",
        "SMILES Name\nCCO 007\nCN methyl amine\nO NA\n",
        "smiles,name\nCCO,007\nCN,methyl amine\nO,NA\n",
        "Week 3\nid\tsmiles\n007\tCCO\nmethyl amine\tCN\nNA\tO\n",
    ],
)
def test_names_are_ids(write, text):
    assert outline(read_all(write(text, "mols.smi"))) == [
        ("007", "CCO", None),
        ("methyl amine", "CN", None),
        ("NA", "O", None),
    ]


@pytest.mark.parametrize("header", ["", "smiles\n"])
def test_without_names_and_with_an_invalid_line(write, header):
    loaded = read_all(write(header + "CCO\nC1\nN\n", "mols.smi"))
    assert outline(loaded) == [(None, "CCO", None), (None, "N", None)]
    assert "unclosed ring" in loaded.rejected[2]


def test_names_that_repeat_or_are_missing_are_a_property(write):
    loaded = read_all(write("C from smiles\nN from smiles\nO\n", "mols.smi"))
    assert [g["properties"] for g in loaded.graphs] == [{"name": "from smiles"}] * 2 + [{}]


def test_further_columns(write):
    headed = read_all(write("smiles name label\nC a 1\nN b c 0\n", "mols.smi"))
    assert outline(headed) == [("a", "C", 1)]
    assert headed.rejected == {2: "Line 3 has 4 cells, but the header has 3."}
    assert outline(read_all(write("smiles name Ki,nM\nC a 1\n", "m.smi"))) == [("a", "C", None)]
    bare = read_all(write("C |$C1$|\ta\t1\n", "mols.smi"), label="column_3")
    assert outline(bare) == [("a", "C |$C1$|", 1)]
