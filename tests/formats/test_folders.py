import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest

from cfgdb.settings import Settings
from tests.formats.reading import outline, read_all, refusal, sd_record

CSV = "id,smiles,label\na,C,1\nb,N,0\n"
TEXTS = {
    "mols.csv": CSV,
    "mols.smi": "C a\nN b\n",
    "mols.sdf": sd_record("C", "a") + sd_record("N", "b"),
    "mols.jsonl": '{"id": "a", "smiles": "C"}\n',
}


def zipped(folder):
    return Path(shutil.make_archive(folder, "zip", folder.parent, folder.name))


@pytest.mark.parametrize("name", TEXTS)
def test_gzip_and_zip_read_like_the_file(write, name):
    plain = read_all(write(TEXTS[name], f"mols/{name}"))
    assert read_all(write(gzip.compress(TEXTS[name].encode()), f"{name}.gz")) == plain
    assert read_all(zipped(write(TEXTS[name], f"mols/{name}").parent)) == plain


@pytest.mark.parametrize(("suffix", "save"), [("xlsx", "to_excel"), ("parquet", "to_parquet")])
def test_binary_tables_in_a_zip(write, suffix, save):
    path = write("", f"set/mols.{suffix}")
    getattr(pd.DataFrame({"smiles": ["C"], "label": [1]}), save)(path, index=False)
    assert outline(read_all(zipped(path.parent))) == [(None, "C", 1)]


def test_a_folder_is_read_to_any_depth_as_its_zip_is(write):
    folder = write(CSV, "deep/a/b/mols.csv").parents[2]
    assert outline(read_all(folder)) == [("a", "C", 1), ("b", "N", 0)]
    assert outline(read_all(zipped(folder))) == outline(read_all(folder))


def test_bad_gzips(write):
    packed = gzip.compress(CSV.encode())
    assert "cannot be unpacked" in refusal(write(packed[:-12], "mols.csv.gz"))
    assert "cannot be unpacked" in refusal(write(CSV, "mols.csv.gz"))
    assert "--format" in refusal(write(packed, "mols.gz"))


def test_one_limit_covers_archives_within_archives(write):
    packed = gzip.compress(CSV.encode() + b"\n" * 3000)
    limit = Settings(max_unpacked_bytes=5000)
    assert len(read_all(write(packed, "set/a.csv.gz"), limit).graphs) == 2
    path = write(packed, "set/b.csv.gz")
    assert "MAX_UNPACKED" in refusal(zipped(path.parent), limit, "limit_exceeded")
    assert "MAX_UNPACKED" in refusal(path, Settings(max_unpacked_bytes=100), "limit_exceeded")


@pytest.mark.parametrize("pack", [Path, zipped])
def test_a_folder_of_molecules_with_a_side_table(write, pack):
    write(sd_record("O"), "set/10.mol")
    write(sd_record("C", "methane"), "set/2.mol")
    write(b"\xff", "set/3.mol")
    write("", "set/._2.mol")
    write("Notes", "set/README.txt")
    loaded = read_all(pack(write("id,active\n10,1\n2,0\n99,1\n", "set/assay.csv").parent))
    assert loaded.name == "set"
    assert outline(loaded) == [("2", "C", 0), ("10", "O", 1)]
    assert loaded.graphs[0]["properties"] == {"name": "methane"}
    assert "3.mol: it is not UTF-8" in loaded.rejected[2]
    assert "README.txt" in loaded.notes
    assert "match no graph: 1 ('99')" in loaded.notes


def test_files_of_one_name_are_told_apart_by_their_folders(write, tmp_path):
    write(sd_record("C"), "set/active/1.sdf")
    write(sd_record("N"), "set/inactive/1.sdf")
    assert [g["id"] for g in read_all(zipped(tmp_path / "set")).graphs] == [
        "active/1",
        "inactive/1",
    ]


def test_tables_are_read_one_after_another(write):
    write("smiles;y\nN;2\n;3\n", "set/part10.csv")
    folder = write("smiles,y\nC,1\n", "set/part9.csv").parent
    loaded = read_all(folder, label="y")
    assert outline(loaded) == [(None, "C", 1), (None, "N", 2)]
    assert loaded.rejected == {3: "part10.csv: Line 3 has an empty SMILES cell."}
    assert refusal(folder, label="z").startswith("part9.csv: --label names 'z'")


def test_the_format_option_covers_files_without_a_known_suffix(write):
    folder = write("C a\n", "set/mols.dat").parent
    assert "no graph files" in refusal(folder)
    assert outline(read_all(folder, format="smi")) == [("a", "C", None)]


def test_which_table_is_the_side_table(write):
    write(sd_record("C"), "set/a.sdf")
    folder = write("key,value\nlab,3\n", "set/about.csv").parent
    assert "Skipped, as not graph files: about.csv." in read_all(folder).notes
    write("id,y\na,1\n", "set/x.csv")
    write("id,y\na,2\n", "set/y.csv")
    assert "(x.csv, y.csv). Give one with --labels." in refusal(folder)
    write("id,smiles,label\na,C,3\n", "set/labels.csv")
    assert outline(read_all(folder)) == [("a", "C", 3)]
    assert outline(read_all(folder, labels="id,y\na,4\n")) == [("a", "C", 4)]


def test_gspan_is_told_by_its_first_line(write):
    write("t # 0\nv 0 C\nt # 1\nv 0 N\nt # 2\nv 0 O\n", "set/set_graph.txt")
    write("Caf\u00e9", "set/README.txt", "cp1252")
    loaded = read_all(write("1\t0\n1\t1\n0\t2\n", "set/set_label.txt").parent)
    assert [(g["id"], g["label"]) for g in loaded.graphs] == [("0", 1), ("1", 1), ("2", 0)]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("gml", "graph [ node [ id 0 ] ]"),
        ("json", '{"nodes": [{"id": 0}], "links": []}'),
        ("graphml", '<graphml><graph><node id="0"/></graph></graphml>'),
    ],
)
def test_graph_files_are_read_inside_archives(write, suffix, text):
    write(gzip.compress(text.encode()), f"set/10.{suffix}.gz")
    loaded = read_all(zipped(write(text, f"set/9.{suffix}").parent))
    assert [graph["id"] for graph in loaded.graphs] == ["9", "10"]


def test_node_and_edge_tables_with_a_side_table(write):
    write("graph_id,node_id\na,1\na,2\nb,1\n", "set/nodes.csv")
    write("graph_id,source,target\na,1,2\n", "set/edges.csv")
    loaded = read_all(zipped(write("graph_id,y\nb,0\na,1\n", "set/labels.csv").parent))
    assert [(g["id"], g["label"], len(g["edges"])) for g in loaded.graphs] == [
        ("a", 1, 1),
        ("b", 0, 0),
    ]
