import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
import torch
from rdkit import Chem
from torch_geometric.data import Batch, Data, HeteroData, InMemoryDataset

from cfgdb import Error
from cfgdb.formats.libraries import from_library, to_networkx, to_pyg, to_rdkit
from cfgdb.formats.molecules import as_molecule
from cfgdb.formats.objects import to_graph
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings

RICH = {
    "id": "g",
    "label": "toxic",
    "properties": {"assay": "A", "y": 2, "properties": "few"},
    "directed": False,
    "nodes": [
        {"id": "b", "label": "C", "features": [0.5], "properties": {"x": 1.5, "colour": "red"}},
        {"id": 7, "features": [1.0], "properties": {"type": "hub"}},
        {"id": "a", "label": 3, "features": [2.0]},
    ],
    "edges": [
        {"source": "a", "target": 7, "label": "single", "weight": 2.0},
        {"source": 7, "target": "b", "weight": 0.5, "properties": {"label": "mine"}},
        {"source": "b", "target": "b", "weight": 1.0},
    ],
}
BOTH_WAYS = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


def checked(graph, **options):
    return to_graph(graph, MoleculeOptions(**options), Settings())


def refusal(convert, value):
    with pytest.raises(Error) as caught:
        convert(value)
    assert caught.value.code == "invalid_graph"
    return caught.value.message


def test_plain_values_are_left_alone_and_import_nothing():
    script = (
        "import sys; from cfgdb.formats.libraries import from_library\n"
        "assert all(from_library(v) is None for v in (1, 'CCO', {'smiles': 'C'}, [1], None))\n"
        "assert not {'networkx', 'torch', 'rdkit'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("convert", [to_networkx, to_pyg])
@pytest.mark.parametrize("directed", [False, True])
def test_a_graph_comes_back_as_it_went(convert, directed):
    graph = RICH | {"directed": directed}
    assert from_library(convert(graph)) == graph


@pytest.mark.parametrize("convert", [to_networkx, to_pyg, to_rdkit])
@pytest.mark.parametrize("smiles", ["Oc1ccccc1", "C", "C[C@H](N)C(=O)[O-].[Na+]"])
def test_a_smiles_comes_back_with_its_atoms(convert, smiles):
    graph = {"id": "007", "label": 1, "properties": {"code": "007", "pKa": 9.5}, "smiles": smiles}
    assert from_library(convert(graph)) == checked(graph).to_object()


def test_nodes_named_4_2_and_6_keep_their_features_and_edges():
    network = nx.Graph(graph_id=3, y=np.int64(1), name="three")
    for name in (4, 2, 6):
        network.add_node(np.int64(name), x=np.array([name, 0.5]), node_label=f"n{name}")
    network.add_edge(4, 6, edge_label="near", weight=np.float32(2), since=1999)
    graph = from_library(network)
    assert (graph["id"], graph["label"], graph["properties"]) == ("3", 1, {"name": "three"})
    assert graph["nodes"] == [{"id": n, "label": f"n{n}", "features": [n, 0.5]} for n in (4, 2, 6)]
    assert graph["edges"] == [
        {"source": 4, "target": 6, "label": "near", "weight": 2, "properties": {"since": 1999}}
    ]


def test_other_names_and_attributes_are_kept_as_text():
    network = nx.grid_2d_graph(1, 2)
    network.nodes[0, 0].update(x=3, y=4, pos=(1, 2), style={"fill": "red"}, size=float("nan"))
    graph = checked(from_library(network)).to_object()
    properties = {"x": 3, "y": 4, "pos": "[1, 2]", "style.fill": "red"}
    assert graph["nodes"] == [{"id": "(0, 0)", "properties": properties}, {"id": "(0, 1)"}]
    assert graph["edges"] == [{"source": "(0, 0)", "target": "(0, 1)"}]


def test_a_multigraph_is_refused_only_for_parallel_edges():
    network = nx.MultiGraph([("a", "b")], id="m")
    assert from_library(network)["edges"] == [{"source": "a", "target": "b"}]
    network.add_edge("b", "a")
    assert "'m': edge from 'a' to 'b': it is listed twice" in refusal(from_library, network)


def test_changes_to_a_converted_network_are_seen():
    network = to_networkx({"smiles": "CCO"})
    network.remove_edge(1, 2)
    network.add_edge(0, 2)
    assert [(e["source"], e["target"]) for e in from_library(network)["edges"]] == [(0, 1), (0, 2)]


@pytest.mark.parametrize(
    ("x", "node"),
    [
        ([[6], [6], [8]], {"label": 8}),
        ([6, 6, 8], {"label": 8}),
        ([[6.0], [6.0], [8.0]], {"features": [8]}),
        ([[1, 0], [1, 0], [0, 1]], {"features": [0, 1]}),
    ],
)
def test_x_is_features_unless_it_is_one_integer_column(x, node):
    assert from_library(Data(torch.tensor(x), BOTH_WAYS))["nodes"][2] == {"id": 2} | node


@pytest.mark.parametrize(
    ("first", "second", "edge"),
    [
        ([1], [2], {"label": 2}),
        ([1.0], [2.5], {"weight": 2.5}),
        ([1.0, 0.0], [0.0, 1.0], {"label": 1}),
        ([1, 0], [1, 0], {"properties": {"attribute_1": 1, "attribute_2": 0}}),
        ([1, 0], [2, 5], {"properties": {"attribute_1": 2, "attribute_2": 5}}),
    ],
)
def test_edge_attr(first, second, edge):
    graph = from_library(
        Data(torch.ones(3, 1), BOTH_WAYS, torch.tensor([first] * 2 + [second] * 2))
    )
    assert not graph["directed"]
    assert graph["edges"][1:] == [{"source": 1, "target": 2} | edge]


def test_an_arc_without_an_equal_reverse_makes_the_graph_directed():
    weights = torch.tensor([1.0, 1.0, 2.0, 3.0])
    graph = from_library(Data(torch.ones(3, 1), BOTH_WAYS, edge_weight=weights))
    assert graph["directed"]
    assert [edge["weight"] for edge in graph["edges"]] == [1, 1, 2, 3]


def test_data_made_by_from_networkx_keeps_its_edge_attributes():
    data = Data(torch.ones(3, 1), BOTH_WAYS, weight=torch.ones(4), bond=list("aabb"))
    assert from_library(data)["edges"][1] == {"source": 1, "target": 2, "label": "b", "weight": 1}


def test_y_is_a_label_several_targets_or_a_value_of_each_node():
    def read(y):
        return from_library(Data(torch.ones(3, 1), BOTH_WAYS, y=torch.tensor(y)))

    assert read(1)["label"] == read([1])["label"] == read([[1]])["label"] == 1
    assert read([[1.0, float("nan"), 0.0]])["properties"] == {"y_1": 1, "y_3": 0}
    assert read([5, 6, 7])["nodes"][2]["properties"] == {"y": 7}


def test_batches_and_data_sets_are_lists():
    class Mine(InMemoryDataset):
        def __init__(self, items):
            super().__init__()
            self.data, self.slices = self.collate(items)

    graphs = [
        checked({"id": smiles, "label": label, "smiles": smiles}).to_object()
        for label, smiles in enumerate(["CCO", "C=O"])
    ]
    items = [to_pyg(graph) for graph in graphs]
    assert from_library(Batch.from_data_list(items)) == from_library(Mine(items)) == graphs


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (Data(torch.ones(2, 1), BOTH_WAYS), "edge from 1 to 2: there are only 2 nodes"),
        (Data(torch.ones(3, 1), BOTH_WAYS.T), "shape (2, edges)"),
        (Data(torch.ones(3, 1), BOTH_WAYS, torch.ones(2)), "one row for each edge: 4, not 2"),
        (Data(torch.ones(3, 1), BOTH_WAYS.repeat(1, 2)), "from 0 to 1: it is listed twice"),
        (HeteroData(), "to_homogeneous"),
    ],
)
def test_faulty_data_is_refused(data, reason):
    assert reason in refusal(from_library, data)


def test_node_ids_are_the_molecules_own_atom_indices():
    molecule = Chem.RenumberAtoms(Chem.MolFromSmiles("NCC(=O)S"), [2, 4, 0, 3, 1])
    graph = from_library(Chem.AddHs(molecule))
    assert {node["id"]: node["label"] for node in graph["nodes"]} == dict(enumerate("CSNOC"))
    assert {"source": 0, "target": 3, "label": "double"} in graph["edges"]
    assert as_molecule(checked(graph), MoleculeOptions()) is not None
    assert [atom.GetSymbol() for atom in to_rdkit(graph).GetAtoms()] == list("CSNOC")


def test_a_supplier_gives_names_and_typed_fields():
    supplier = Chem.SmilesMolSupplierFromText("CCO NA 1.0 007", titleLine=False)
    [graph] = from_library(supplier)
    assert (graph["id"], graph["properties"]) == ("NA", {"Column_2": 1, "Column_3": "007"})


@pytest.mark.parametrize(
    "smiles", ["c1cc[nH]c1", "C[N+](=O)[O-]", "c1ccncc1-c1cc[nH]c1", "[Fe+2]", "O=c1cc[nH][nH]1"]
)
def test_atoms_and_bonds_make_a_molecule_without_smiles(smiles):
    graph = checked({"smiles": smiles}).to_object()
    del graph["smiles"]
    assert Chem.MolToSmiles(to_rdkit(graph)) == Chem.CanonSmiles(smiles)


def test_a_stripped_salt_stays_stripped():
    graph = checked({"smiles": "[Na+].C[C@H](N)C(=O)[O-]"}, strip_salts=True).to_object()
    assert Chem.MolToSmiles(to_rdkit(graph)) == Chem.CanonSmiles("C[C@H](N)C(=O)[O-]")


def test_what_is_no_molecule_is_refused():
    assert "'g': node 7: None is not an atom" in refusal(to_rdkit, RICH)
    nodes = [{"id": 0, "label": "F"}, {"id": 1, "label": "C"}]
    graph = {"nodes": nodes, "edges": [{"source": 0, "target": 1, "label": "triple"}]}
    assert "not a valid molecule" in refusal(to_rdkit, graph)
