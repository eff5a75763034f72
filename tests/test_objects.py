"""Other libraries' objects go in as input and as parameters, and come back out."""

import networkx as nx
import pandas as pd
import pytest
import torch
from rdkit import Chem
from torch_geometric.data import Batch, Data, InMemoryDataset

import cfgdb
from tests.test_client import failure


def network(size, **attributes):
    graph = nx.path_graph(size)
    graph.graph.update(attributes)
    return graph


def data(label, feature=0.5):
    x = torch.tensor([[feature], [1.0]])
    return Data(x=x, edge_index=torch.tensor([[0, 1], [1, 0]]), y=torch.tensor([label]))


def data_set(*graphs):
    made = InMemoryDataset()
    made.data, made.slices = made.collate(graphs)
    return made


@pytest.fixture
def frame():
    return pd.DataFrame(
        {"ID": ["007", "8"], "SMILES": ["CCO", "CCN.Cl"], "label": [1, None], "mass": [46.1, 81.5]}
    )


def column(db, field):
    return [row["value"] for row in db.query(f"SELECT {field} AS value FROM c")]


def test_a_load_rejects_bad_objects_in_their_places(db):
    objects = [
        network(3, id="path", active=1),
        None,
        nx.MultiGraph([(0, 1), (0, 1)], id="twice"),
        Chem.MolFromSmiles("CCO"),
        {"nodes": [{"id": 0, "features": [float("nan")]}]},
        {"smiles": "C", "properties": {"active": 0}},
    ]
    report = db.load(iter(objects), "c", label="active")
    assert (report.collection, report.loaded) == ("c", 3)
    reasons = dict(report.rejected)
    assert list(reasons) == [2, 3, 5]
    assert reasons[2] == "Expected a graph, not None."
    assert "'twice'" in reasons[3]
    assert "nodes[0].features[0] is nan" in reasons[5]
    assert column(db, "id") == ["path", "objects:4", "objects:6"]
    assert column(db, "label") == [1, None, 0]


def test_loading_again_repeats_nothing_and_other_objects_overwrite_nothing(db):
    for size in 2, 2, 3:
        db.load(network(size), "c")
    assert column(db, "id") == ["objects:1", "objects~2:1"]
    assert failure(db.load, 7, "c").code == "invalid_request"


@pytest.mark.parametrize("options", [{}, {"label": "y"}])
def test_a_data_set_loads_but_for_its_bad_graph(db, options):
    report = db.load(data_set(data(1), data(0, float("nan")), data(2)), "c", **options)
    assert [record.position for record in report.rejected] == [2]
    assert (column(db, "label"), column(db, "edge_count")) == ([1, 2], [1, 1])


def test_batches_stand_for_their_graphs(db):
    db.load([Batch.from_data_list([data(1), data(2)]), data(3)], "c")
    db.query("INSERT INTO c $graphs", {"graphs": data_set(data(4), data(5))})
    assert column(db, "label") == [1, 2, 3, 4, 5]


def test_a_frame_loads_as_a_table_does(db, frame):
    frame.loc[2] = ["9", "C(", 0, 1.0]
    assert db.load(frame, "c", dry_run=True).preview[0]["id"] == "007"
    report = db.load(frame, "c", labels=pd.DataFrame({"id": ["8"], "toxic": [True]}))
    assert (report.loaded, [record.position for record in report.rejected]) == (2, [3])
    assert (column(db, "label"), column(db, "mass")) == ([None, True], [46.1, 81.5])
    error = failure(db.query, "UPSERT INTO c $rows", {"rows": frame})
    assert error.code == "invalid_graph"
    assert error.message.startswith("$rows cannot be converted. Row 3: ")


def test_frames_and_molecules_are_parameters_under_the_collections_options(db, frame):
    db.query("CREATE COLLECTION c WITH (strip_salts = true)")
    db.query("INSERT INTO c $graphs", {"graphs": frame})
    assert (column(db, "label"), column(db, "node_count")) == ([1, None], [3, 3])
    search = "SIMILAR TO $g LIMIT 1 RETURN id, distance"
    molecules = [Chem.MolFromSmiles("NCC.Br"), Chem.MolFromSmiles("OCC")]
    hits = [{"id": "8", "distance": 0}, {"id": "007", "distance": 0}]
    assert db.query(search, {"g": molecules[0]}).rows == hits[:1]
    assert db.query(search, {"g": molecules}).rows == hits
    assert db.query(search, {"g": frame[["SMILES"]]}).rows == hits[::-1]


def test_a_bad_object_in_a_parameter_is_named_by_its_place(db):
    error = failure(db.query, "SHOW COLLECTIONS", {"g": [network(2), nx.MultiGraph([(0, 1)] * 2)]})
    assert error.code == "invalid_graph"
    assert error.message.startswith("$g[1] cannot be converted. Invalid graph: edge from 0 to 1")


def test_a_frame_sets_properties(db, frame):
    db.load(frame, "c")
    predictions = pd.DataFrame({"p": [0.25, 0.75], "mass": [None, 1.5]}, index=["8", "007"])
    assert db.set_properties(predictions, "c").rows == [{"updated": 2, "missing": 0}]
    assert column(db, "properties") == [{"mass": 1.5, "p": 0.75}, {"p": 0.25}]


@pytest.mark.parametrize("convert", [cfgdb.to_networkx, cfgdb.to_pyg, cfgdb.to_rdkit])
def test_a_stored_graph_converts_and_comes_back_equal(db, convert):
    db.load({"id": "m", "smiles": "CC(=O)O", "label": 1, "properties": {"mass": 60.5}}, "c")
    [graph] = column(db, "graph")
    db.query("UPSERT INTO c $g", {"g": [convert(graph)]})
    assert column(db, "graph") == [graph]
