import shutil

import pandas as pd
import pytest

from tests.formats.reading import read_all, refusal

NODES = "graph_id,node_id,label,f2,f1\n007,4,C,0.5,1\nb,x,N,1,2\n007,2,O,2,3\nb,y,N,3,4\n"
EDGES = "graph_id,source,target,label,weight\nb,y,x,1,2.5\n007,4,2,2,1\n007,2,4,2.0,1\n"
GRAPHS = "graph_id,label,directed,assay\nb,,true,NA\n007, 1 ,false,A\n"
EXPECTED = [
    {
        "id": "b",
        "properties": {"assay": "NA"},
        "directed": True,
        "nodes": [
            {"id": "x", "label": "N", "features": [2, 1]},
            {"id": "y", "label": "N", "features": [4, 3]},
        ],
        "edges": [{"source": "y", "target": "x", "label": 1, "weight": 2.5}],
    },
    {
        "id": "007",
        "label": 1,
        "properties": {"assay": "A"},
        "directed": False,
        "nodes": [
            {"id": 4, "label": "C", "features": [1, 0.5]},
            {"id": 2, "label": "O", "features": [3, 2]},
        ],
        "edges": [{"source": 4, "target": 2, "label": 2, "weight": 1}],
    },
]


@pytest.fixture
def bundle(write):
    def bundle(change=str, **tables):
        for kind, text in ({"nodes": NODES, "edges": EDGES, "graphs": GRAPHS} | tables).items():
            if text is not None:
                path = write(change(text), f"set/{kind}.csv")
        return path.parent

    return bundle


@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "My graphs\n\n" + text.replace("graph_id", " Graph ID"),
    ],
    ids=["clean", "decimal commas", "windows", "title"],
)
def test_rows_in_any_order_join_by_graph_id(bundle, change):
    assert read_all(bundle(change)).graphs == EXPECTED


def test_a_zip_that_holds_parquet(bundle):
    folder = bundle()
    pd.read_csv(folder / "edges.csv", dtype={"graph_id": str}).to_parquet(folder / "edges.parquet")
    (folder / "edges.csv").unlink()
    shutil.make_archive(folder, "zip", folder)
    assert read_all(folder.with_suffix(".zip")).graphs == EXPECTED


def test_options_name_the_key_and_the_label(bundle):
    folder = bundle(lambda text: text.replace("graph_id", "patient"))
    assert "name it with --id" in refusal(folder)
    graphs = read_all(folder, id="patient", label="assay").graphs
    assert [(graph["id"], graph["label"]) for graph in graphs] == [("b", "NA"), ("007", "A")]


def test_a_cell_may_hold_all_of_a_nodes_features(bundle):
    folder = bundle(nodes='graph,id,feat\n1,0,"0,5"\n', edges="graph,src,dst\n", graphs=None)
    assert read_all(folder).graphs[0]["nodes"] == [{"id": 0, "features": [0, 5]}]


def test_faults_reject_only_their_graph(bundle):
    loaded = read_all(bundle(edges=EDGES + "b,x,z,1,1\nc,1,2,1,1\n"))
    assert loaded.graphs == EXPECTED[1:]
    assert "'b': edge from 'x' to 'z': there is no node 'z'" in loaded.rejected[1]
    assert "'c': it needs 'smiles', or at least one node" in loaded.rejected[3]


def test_a_row_without_its_graph_stops_the_load(bundle):
    assert "edges.csv: line 5 has no 'graph_id'" in refusal(bundle(edges=EDGES + ",4,2,1,1\n"))
