from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from rdkit import Chem

from cfgdb import Error
from cfgdb.formats.files import ReadOptions
from cfgdb.formats.rows import frame_rows, frame_text, read_frame, read_rows, table_text
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings
from tests.formats.reading import outline, read_all, refusal

CLEAN = "id,smiles,label,name,pIC50\n007,CCO,1,NA,6.2\nb,CN,0,amine,-7\nc,O,,water,\n"


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "id": ["007", "b", "c"],
            "smiles": ["CCO", "CN", "O"],
            "label": [1, 0, None],
            "name": ["NA", "amine", "water"],
            "pIC50": np.array([6.2, -7, np.nan], np.float32),
        }
    )


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for (cell,) in sheet.iter_rows(max_col=1):
            cell.number_format = "000"
    book.save(path)
    return path


def test_a_workbook_reads_like_the_csv(write, tmp_path):
    rows = [
        ["Screen 3"],
        [],
        ["ID", " SMILES", "Label", "name", "pIC50"],
        [7, "CCO", 1.0, "NA", 6.2],
        [],
        ["b", "CN", " 0 ", "amine", -7],
        ["c", "O", None, "water", "#N/A"],
    ]
    loaded = read_all(workbook(tmp_path / "mols.xlsx", Notes=[["Read me"]], Data=rows))
    assert repr(loaded.graphs) == repr(read_all(write(CLEAN)).graphs)
    assert "Only the sheet 'Data' is read. --sheet can name 'Notes'." in loaded.notes


def test_sheets_dates_and_empty_cells(tmp_path):
    second = [["smiles", "day"], [None, "x"], ["N", datetime(2024, 2, 1)]]
    path = workbook(tmp_path / "mols.xlsx", Train=[["smiles"], ["C"]], Test=second)
    assert outline(read_all(path)) == [(None, "C", None)]
    loaded = read_all(path, sheet="test")
    assert loaded.rejected == {1: "Line 2 has an empty SMILES cell."}
    assert loaded.graphs[0]["properties"] == {"day": "2024-02-01"}
    assert "Did you mean 'Test'?" in refusal(path, sheet="Tesst")
    assert "MAX_UNPACKED" in refusal(path, Settings(max_unpacked_bytes=1000), "limit_exceeded")


def test_the_decimal_option_leaves_real_numbers_alone(tmp_path):
    path = workbook(tmp_path / "m.xlsx", Data=[["smiles", "label"], ["C", 1.234], ["N", "2,5"]])
    assert [graph["label"] for graph in read_all(path, decimal=",").graphs] == [1.234, 2.5]


def test_parquet_reads_like_the_csv(frame, write, tmp_path):
    frame.assign(bits=[[1], [2], [3]]).set_axis([3, 9, 4]).to_parquet(tmp_path / "mols.parquet")
    loaded = read_all(tmp_path / "mols.parquet")
    assert repr(loaded.graphs) == repr(read_all(write(CLEAN)).graphs)
    assert "left out: 'bits'" in loaded.notes


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "zip"), ("a.parquet", "as Parquet")])
def test_a_csv_under_another_suffix(write, name, message):
    assert message in refusal(write(CLEAN, name))


def test_a_frame_reads_like_the_csv(frame, write):
    expected = repr(read_all(write(CLEAN)).graphs)
    molecules = frame.assign(smiles=frame.smiles.map(Chem.MolFromSmiles))
    for each in frame, frame.set_index("id"), frame.set_index("id").rename_axis(None), molecules:
        source = read_frame(each, ReadOptions(), MoleculeOptions(), Settings())
        assert repr([graph.to_object() for _, graph in source.records]) == expected
        assert repr(read_all(write(frame_text(each))).graphs) == expected


def test_rows_have_text_ids_and_typed_values(write, tmp_path):
    expected = [{"id": "007", "p": 0.5, "ok": True}, {"id": "8", "p": None, "ok": False}]
    assert list(read_rows(write("Run 4\nID;p;ok;\n007;0,5;TRUE;\n8;;false;\n"))) == expected
    path = workbook(tmp_path / "p.xlsx", P=[["id", "p", "ok"], [7, 0.5, True], ["8", None, False]])
    assert list(read_rows(path)) == list(read_rows(write(table_text(path)))) == expected
    frame = pd.DataFrame({"key": [7.0], "y": [2]})
    assert list(frame_rows(frame, ReadOptions(id="key", label="y"))) == [{"id": "7", "label": 2}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,p\na,1\nb,2\na,3\n", "the id 'a' is on lines 2 and 4"),
        ("id,p\na,1\n,2\n", "line 3 has no id"),
        ("key,p\na,1\n", "--id. The columns are 'key', 'p'"),
    ],
)
def test_rows_are_checked_before_the_first(write, text, message):
    with pytest.raises(Error, match=message):
        next(read_rows(write(text)))
