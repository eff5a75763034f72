import zipfile

import pytest

from cfgdb.settings import Settings
from tests.formats.reading import read_all, refusal

# Two graphs: an edge listed twice over beside an isolated node, and an edge with a self-loop.
PARTS = {
    "A": "1, 2|2, 1|1, 2|5, 4|4, 5|5, 5",
    "graph_indicator": "1|1|1|2|2",
    "graph_labels": "1|-1",
}


def files(**parts):
    return {f"T_{part}.txt": text.replace("|", "\r\n") for part, text in (PARTS | parts).items()}


@pytest.fixture
def folder(tmp_path):
    def folder(**parts):
        (tmp_path / "T.v2").mkdir(exist_ok=True)
        for name, text in files(**parts).items():
            (tmp_path / "T.v2" / name).write_bytes(text.encode())
        return tmp_path / "T.v2"

    return folder


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def ends(graph):
    return [(edge["source"], edge["target"]) for edge in graph["edges"]]


def test_isolated_nodes_survive_and_repeated_lines_count_once(folder):
    loaded = read_all(folder())
    first, second = loaded.graphs
    assert loaded.name == "T.v2"
    assert first["nodes"] == [{"id": 0}, {"id": 1}, {"id": 2}]
    assert (first["label"], first["directed"], ends(first)) == (1, False, [(0, 1)])
    assert (second["label"], ends(second)) == (-1, [(0, 1), (1, 1)])


def test_every_optional_file(folder):
    path = folder(
        node_labels="0|0|0|3|4.0",
        node_attributes="0, 0|0, 0|0, 0|1.5, 2|3, 4",
        edge_labels="0|0|0|7|7|8",
        edge_attributes="1|1|1|0.5|0.5|2",
        edge_gt="0|0|0|1|1|0",
        graph_attributes="nan|6.5",
    )
    assert read_all(path).graphs[1] == {
        "label": -1,
        "properties": {"attribute": 6.5},
        "directed": False,
        "nodes": [
            {"id": 0, "label": 3, "features": [1.5, 2.0]},
            {"id": 1, "label": 4, "features": [3.0, 4.0]},
        ],
        "edges": [
            {"source": 0, "target": 1, "label": 7, "weight": 0.5, "properties": {"edge_gt": 1}},
            {"source": 1, "target": 1, "label": 8, "weight": 2.0, "properties": {"edge_gt": 0}},
        ],
    }
    relabelled = read_all(path, label="attribute").graphs
    assert [graph.get("label") for graph in relabelled] == [None, 6.5]
    assert relabelled[1]["properties"] == {"class": -1}
    assert "not a graph attribute" in refusal(path, label="y")


def test_several_edge_attributes_are_properties(folder):
    (edge,) = read_all(folder(A="1, 2|2, 1", edge_attributes="1, 2|1, 2")).graphs[0]["edges"]
    assert edge == {"source": 0, "target": 1, "properties": {"attribute_1": 1, "attribute_2": 2}}


@pytest.mark.parametrize("parts", [{"A": "1, 2|2, 1|4, 5"}, {"edge_labels": "0|1|0|0|0|0"}])
def test_an_edge_without_its_like_in_reverse_makes_the_set_directed(folder, parts):
    loaded = read_all(folder(**parts))
    assert [graph["directed"] for graph in loaded.graphs] == [True, True]
    assert ends(loaded.graphs[0]) == [(0, 1), (1, 0)]
    assert "directed" in loaded.notes


def test_interleaved_nodes_and_no_edges(folder):
    first, second = read_all(folder(A="2, 5|5.0e+00, 2.0", graph_indicator="2|1|2|1|1")).graphs
    assert (len(first["nodes"]), ends(first), ends(second)) == (3, [(0, 2)], [])
    assert [ends(graph) for graph in read_all(folder(A="", edge_labels="")).graphs] == [[], []]


@pytest.mark.parametrize(
    ("parts", "positions", "reason"),
    [
        ({"graph_labels": "1|-1|1"}, [3], "no nodes"),
        ({"node_attributes": "0|nan|0|0|0"}, [1], "nan is not a finite number"),
        ({"edge_labels": "0|0|1|0|0|0"}, [1], "the edge 1, 2 repeats with other values"),
        ({"A": "3, 4|4, 3"}, [1, 2], "the edge 3, 4 joins two graphs"),
    ],
)
def test_a_bad_graph_is_rejected_alone(folder, parts, positions, reason):
    rejected = read_all(folder(**parts)).rejected
    assert list(rejected) == positions
    assert reason in rejected[positions[0]]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"A": "0, 1"}, "line 1 of T_A.txt names node 0"),
        ({"A": "1, 2|2, x|1, 3"}, "line 2 of T_A.txt should hold numbers"),
        ({"A": "1, 2|2, 1.5"}, "line 2 of T_A.txt should have 2 whole numbers"),
        ({"node_labels": ""}, "makes 5, but has 0"),
        ({"A": "1, 2, 3"}, "should have 2"),
        ({"graph_indicator": ""}, "T_graph_indicator.txt is missing or empty"),
        ({"graph_labels": "1"}, "names graph 2"),
        ({"node_labels": "1|2"}, "one line for each node"),
    ],
)
def test_files_that_disagree(folder, parts, message):
    assert message in refusal(folder(**parts))


@pytest.mark.parametrize("inside", ["", "T/"])
def test_a_zip_reads_like_its_folder(folder, tmp_path, inside):
    members = {inside + name: text for name, text in files().items()}
    members[f"__MACOSX/{inside}._T_A.txt"] = b"\0\5\xff"
    loaded = read_all(zipped(tmp_path / "set.zip", members))
    assert (loaded.name, loaded.graphs) == ("set", read_all(folder()).graphs)


def test_bad_zips(tmp_path):
    path = tmp_path / "set.zip"
    assert "NAME_A.txt" in refusal(zipped(path, {"notes.txt": ""}))
    assert "several" in refusal(zipped(path, files() | {"U_A.txt": ""}))
    small = Settings(max_unpacked_bytes=10)
    assert "MAX_UNPACKED_BYTES" in refusal(zipped(path, files()), small, "limit_exceeded")
    path.write_bytes(path.read_bytes()[:50])
    assert "cannot be read as a zip" in refusal(path)


def test_a_graph_past_a_limit_is_rejected(folder):
    assert list(read_all(folder(), Settings(max_nodes=2)).rejected) == [1]
