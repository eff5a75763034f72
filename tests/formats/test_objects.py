import subprocess
import sys
from random import Random
from types import MappingProxyType

import numpy as np
import pytest

from cfgdb import Error
from cfgdb.formats.objects import to_graph, to_value
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings
from tests.graphs import KINDS, random_graph

TWO = [{"id": "a"}, {"id": "b"}]
AB, BA = {"source": "a", "target": "b"}, {"source": "b", "target": "a"}


def build(source, strip_salts=False, **limits):
    return to_graph(source, MoleculeOptions(strip_salts), Settings(**limits))


def test_a_full_graph_comes_back_as_given():
    source = {
        "id": "g",
        "label": "active",
        "properties": {"pIC50": 6.2, "checked": True},
        "directed": True,
        "nodes": [
            {"id": 1, "label": "C", "features": [0.5], "properties": {"x": 2}},
            {"id": "1", "features": [1.0]},
        ],
        "edges": [
            {"source": 1, "target": "1", "label": 2, "weight": 0.5},
            {"source": "1", "target": 1, "properties": {"kind": "back"}},
            {"source": 1, "target": 1},
        ],
    }
    assert build(source).to_object() == source


@pytest.mark.parametrize("kind", KINDS)
def test_checking_by_column_agrees_with_checking_by_item(kind):
    random = Random(0)
    odd = [None, True, 1, 1.0, 2**63, "1", "\ud800", np.nan, 1e200, np.int8(1), [], [1, 2], {}]
    keys = ["id", "label", "features", "properties", "source", "target", "weight", "colour"]

    def outcome(graph):
        try:
            return repr(build(graph).to_object())
        except Error as error:
            return error.message

    for _ in range(200):
        graph = random_graph(random, most_nodes=4, **KINDS[kind])
        if random.random() < 0.9:
            random.choice(graph["nodes"] + graph["edges"])[random.choice(keys)] = random.choice(odd)
        not_plain = graph | {"nodes": [MappingProxyType(node) for node in graph["nodes"]]}
        assert outcome(graph) == outcome(not_plain)


def test_ids_and_absent_values():
    graph = build({"id": 7, "label": None, "properties": {"gone": None}, "nodes": TWO})
    assert (graph.id, graph.label, graph.properties) == ("7", None, {})
    assert graph.structure.features.shape == (2, 0)
    assert graph.structure.ends.shape == (0, 2)
    assert build({"nodes": TWO}).id is None


def test_numpy_values_become_python_values():
    given = [np.True_, np.int8(3), np.float32(0.5), np.str_("a"), np.array(2)]
    assert [repr(to_value(value)) for value in given] == ["True", "3", "0.5", "'a'", "2"]
    graph = build({"nodes": [{"id": np.int64(4), "features": np.arange(2)}]})
    assert repr(graph.to_object()["nodes"]) == "[{'id': 4, 'features': [0.0, 1.0]}]"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"nodes": []}, "at least one node"),
        ({"nodes": "ab"}, "'nodes' must be a list"),
        ({"nodes": ["a"]}, "nodes[0]: expected an object"),
        ({"nodes": [{"label": "C"}]}, "nodes[0]: 'id' is missing"),
        ({"nodes": [{"id": True}]}, "expected text or an integer, not True"),
        ({"nodes": TWO * 2}, "node 'a': an earlier node has the same id"),
        ({"nodes": [{"id": 1, "features": [np.nan]}]}, "node 1: features: nan is not a finite"),
        ({"nodes": [{"id": 1, "features": [1e200]}]}, "1e+200 is too large"),
        ({"nodes": [{"id": 1, "features": [1, [2]]}]}, "flat list of numbers"),
        ({"nodes": [{"id": 1, "features": ["1"]}]}, "flat list of numbers"),
        ({"nodes": [{"id": 1, "features": [1]}, {"id": 2}]}, "node 2: it has 0 features"),
        ({"edges": [{"source": "a", "target": "z"}]}, "there is no node 'z'"),
        ({"edges": [AB, BA]}, "edge from 'b' to 'a': it is parallel"),
        ({"edges": [AB, AB], "directed": True}, "listed twice"),
        ({"edges": [AB | {"weight": "1"}]}, "weight: expected a number"),
        ({"edges": [AB | {"weight": -1e200}]}, "too large"),
        ({"directed": "false"}, "expected true or false"),
        ({"lable": 1}, "Did you mean 'label'?"),
        ({"pIC50": 1}, "goes under 'properties'"),
        ({"label": 2**63}, "does not fit 64 bits"),
        ({"label": "\ud800"}, "cannot be written as UTF-8"),
        ({"properties": {"x": [1]}}, "property 'x': expected a number, text or a boolean"),
        ({"properties": {1: 1}}, "name must be non-empty text"),
        ({"smiles": "C("}, "SMILES 'C(' is not valid"),
        ({"smiles": "CC", "nodes": None, "edges": [AB]}, "need 'nodes'"),
    ],
)
def test_an_error_names_the_graph_and_the_cause(fields, cause):
    with pytest.raises(Error, match=r"^Invalid graph 'g': ") as caught:
        build({"id": "g", "nodes": TWO} | fields)
    assert caught.value.code == "invalid_graph"
    assert cause in caught.value.message


@pytest.mark.parametrize("graph_id", ["", "é" * 251, True, 1.5])
def test_bad_graph_ids(graph_id):
    with pytest.raises(Error, match="id: expected"):
        build({"id": graph_id, "nodes": TWO})


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        ({"nodes": TWO}, "max_nodes"),
        ({"smiles": "CCl"}, "max_nodes"),
        ({"nodes": TWO, "edges": [AB, BA], "directed": True}, "max_edges"),
        ({"smiles": "CCC"}, "max_edges"),
        ({"nodes": [{"id": 1, "features": [1, 2]}]}, "max_features"),
    ],
)
def test_limits(source, limit):
    build(source, **{limit: 2})
    with pytest.raises(Error, match=limit.upper()) as caught:
        build(source, **{limit: 1})
    assert caught.value.code == "limit_exceeded"


def test_given_nodes_win_over_the_smiles_unless_salts_are_stripped():
    source = {"smiles": "Cl.CO", "nodes": TWO}
    assert build(source).structure.node_ids == ("a", "b")
    assert build(source).smiles == "Cl.CO"
    assert build(source, strip_salts=True).structure.node_ids == (1, 2)


def test_importing_loads_neither_rdkit_nor_pandas():
    script = "import sys, cfgdb.formats.files; assert not {'rdkit', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
