"""Edit scripts give the hit back, are as short as they claim, and are always the same."""

import copy
import json
from itertools import permutations
from random import Random

import networkx as nx
import numpy as np
import pytest

import cfgdb
from benchmarks.edits import plant, shuffled
from cfgdb.edits.alignment import Alignment
from cfgdb.edits.script import script
from cfgdb.edits.search import align
from cfgdb.formats.objects import to_graph
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings
from tests.graphs import KINDS, anonymous, create, mixed_graphs, random_graph, random_graphs

DRUGS = [
    "CC(=O)Oc1ccccc1C(=O)O",
    "CN1C=NC2=C1C(=O)N(C(=O)N2C)C",
    "Cc1cn(C2CC(N=[N+]=[N-])C(CO)O2)c(=O)[nH]c1=O",
    "CC1(C)SC2C(NC(=O)Cc3ccccc3)C(=O)N2C1C(=O)O",
    "Cc1ccc(NC(=O)c2ccc(CN3CCN(C)CC3)cc2)cc1Nc1nccc(-c2cccnc2)n1",
    "CC(C)CCCC(C)C1CCC2C1(CCC3C2CC=C4C3(CCC(C4)O)C)C",
]

PATH = {
    "nodes": [{"id": "a", "label": "C"}, {"id": "b", "label": "O"}, {"id": "c"}],
    "edges": [{"source": "a", "target": "b", "label": "single"}, {"source": "b", "target": "c"}],
}


def checked(graph):
    return to_graph(graph, MoleculeOptions(), Settings())


def aligned(query, hit):
    """With no help from embeddings or a plan."""
    query, hit = checked(query), checked(hit)
    shape = query.structure.node_count, hit.structure.node_count
    return align(query, hit, np.zeros(shape, np.float32), {})


def to_networkx(graph):
    converted = nx.DiGraph() if graph.get("directed") and graph["edges"] else nx.Graph()
    for node in graph["nodes"]:
        converted.add_node(node["id"], kind=(node.get("label"), node.get("features")))
    for edge in graph["edges"]:
        kind = edge.get("label"), edge.get("weight", 1)
        converted.add_edge(edge["source"], edge["target"], kind=kind)
    return converted


def from_networkx(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    edges = [{"source": source, "target": target} for source, target in graph.edges]
    return {"nodes": [{"id": node} for node in graph], "edges": edges}


def same(first, second):
    first, second = to_networkx(first), to_networkx(second)
    return type(first) is type(second) and nx.is_isomorphic(first, second, dict.__eq__, dict.__eq__)


@pytest.mark.parametrize("kind", KINDS)
def test_edits_give_the_hit_back(kind):
    queries = random_graphs(1, 40, most_nodes=14, **KINDS[kind])
    hits = random_graphs(2, 20, most_nodes=14, **KINDS[kind]) + mixed_graphs(3, 20)
    for query, hit in zip(queries, hits, strict=True):
        alignment, before = aligned(query, hit), copy.deepcopy(query)
        edits = json.loads(json.dumps(script(alignment)))
        assert len(edits) == alignment.edit_count
        assert same(cfgdb.apply_edits(query, edits), hit)
        assert query == before


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "self_loops"])
def test_small_graphs_get_the_distance_of_networkx(kind):
    random = Random(4)
    for most_nodes in (4, 5, 6, 6, 7, 8, 8):
        pair = [random_graph(random, most_nodes=most_nodes, **KINDS[kind]) for _ in range(2)]
        graphs = [to_networkx(graph) for graph in pair]
        if kind == "directed":
            graphs = [graph.to_directed() for graph in graphs]
        alignment = aligned(*pair)
        assert alignment.minimal
        assert alignment.edit_count == nx.graph_edit_distance(*graphs, dict.__eq__, dict.__eq__)


def test_no_pairing_beats_a_minimal_one_with_self_loops_and_opposed_edges():
    random = Random(5)
    for _ in range(40):
        pair = [
            {
                "directed": True,
                "nodes": [{"id": node, "label": random.choice("AB")} for node in range(size)],
                "edges": [
                    {"source": source, "target": target, "label": random.choice("xy")}
                    for source, target in np.ndindex(size, size)
                    if random.random() < 0.4
                ],
            }
            for size in (random.randint(3, 5), 5)
        ]
        found = aligned(*pair)
        pairings = permutations(range(5), len(pair[0]["nodes"]))
        rivals = (Alignment(found.query, found.hit, dict(enumerate(p))) for p in pairings)
        assert found.minimal
        assert found.edit_count == min(rival.edit_count for rival in rivals)


@pytest.mark.parametrize(
    "graph",
    [
        nx.random_regular_graph(3, 60, seed=0),
        nx.grid_2d_graph(7, 9, periodic=True),
        nx.disjoint_union_all(map(nx.cycle_graph, (3, 3, 4, 6, 6, 12))),
        nx.balanced_tree(3, 4),
        nx.path_graph(700),
        nx.empty_graph(20),
    ],
    ids=["regular", "torus", "rings", "tree", "path", "edgeless"],
)
def test_node_order_is_no_difference(graph):
    graph, random = from_networkx(graph), Random(6)
    for _ in range(3):
        alignment = aligned(shuffled(graph, random), shuffled(graph, random))
        assert (script(alignment), alignment.minimal) == ([], True)


def test_equal_neighbourhoods_are_not_equal_graphs():
    alignment = aligned({"smiles": "C1CCCCC1"}, {"smiles": "C1CC1.C1CC1"})
    assert (alignment.edit_count, alignment.minimal) == (4, True)


def test_planted_edits_are_found_and_no_claim_is_too_long():
    random, found = Random(7), []
    for smiles in DRUGS:
        molecule = checked({"smiles": smiles}).to_object()
        for changes in (1, 2, 3) * 10:
            edited, length = plant(molecule, changes, random)
            alignment = aligned(molecule, edited)
            found.append(alignment.edit_count <= length)
            assert found[-1] or not alignment.minimal
    assert np.mean(found) >= 0.97


def test_a_large_graph_with_hubs_gets_a_short_script():
    graph, random = from_networkx(nx.barabasi_albert_graph(1500, 1, seed=0)), Random(8)
    cut = shuffled({**graph, "edges": graph["edges"][:-3]}, random)
    assert [edit["op"] for edit in script(aligned(graph, cut))] == ["delete_edge"] * 3


def test_a_good_plan_is_never_made_worse():
    graph = from_networkx(nx.random_regular_graph(3, 200, seed=0))
    hit = checked({**graph, "edges": graph["edges"][2:]})
    plan = {node: node for node in range(200)}
    assert align(checked(graph), hit, np.zeros((200, 200), np.float32), plan).edit_count == 2


def test_the_search_is_repeatable():
    pairs = [({"smiles": a}, {"smiles": b}) for a, b in permutations(DRUGS, 2)]
    first = [aligned(*pair).partners for pair in pairs]
    assert [aligned(*pair).partners for pair in reversed(pairs)] == first[::-1]


def test_the_script_that_keeps_most_together_is_preferred():
    # Reversing the chain also takes two relabellings, but in its middle.
    hit, random = checked({"smiles": "CCCNCCCCO"}).to_object(), Random(11)
    scripts = [script(aligned({"smiles": "OCCNCCCCC"}, shuffled(hit, random))) for _ in range(20)]
    assert {len(edits) for edits in scripts} == {2}
    assert sum([edit["id"] for edit in edits] == [0, 8] for edits in scripts) >= 16


def test_entries_carry_old_and_new_values_and_ids_do_not_collide():
    query = {
        "nodes": [{"id": 0, "label": "C", "features": [1]}, {"id": 1, "features": [2]}],
        "edges": [{"source": 0, "target": 1, "label": "single"}],
    }
    hit = {
        "nodes": [
            {"id": 5, "label": "N", "features": [3]},
            {"id": 6, "features": [4]},
            {"id": 1, "features": [5]},
            {"id": 2, "features": [6]},
        ],
        "edges": [{"source": 6, "target": 5, "weight": 2}, {"source": 1, "target": 6}],
    }
    features = {"old_features": [1], "features": [3]}
    weights = {"old_weight": None, "weight": 2}
    ends = {"source": 0, "target": 1}
    assert script(Alignment(checked(query), checked(hit), {0: 0, 1: 1})) == [
        {"op": "relabel_node", "id": 0, "old_label": "C", "label": "N", **features},
        {"op": "set_features", "id": 1, "old_features": [2], "features": [4]},
        {"op": "relabel_edge", **ends, "old_label": "single", "label": None, **weights},
        {"op": "add_node", "id": 3, "features": [5]},
        {"op": "add_node", "id": 2, "features": [6]},
        {"op": "add_edge", "source": 3, "target": 1},
    ]


def test_an_edited_molecule_keeps_nothing_stale():
    molecule = {"id": "m", "label": 1, "properties": {"x": 1}, "smiles": "[Na+].CO"}
    edits = [{"op": "relabel_node", "id": 2, "label": "N"}]
    assert cfgdb.apply_edits(molecule, edits, strip_salts=True) == {
        "directed": False,
        "nodes": [{"id": 1, "label": "C"}, {"id": 2, "label": "N"}],
        "edges": [{"source": 1, "target": 2, "label": "single"}],
    }


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("add_node", "expected an object"),
        ({"op": "relabel_nod"}, "Did you mean 'relabel_node'"),
        ({"op": "relabel_node", "id": "a"}, "'label' is missing"),
        ({"op": "add_node", "id": "d", "lable": "C"}, "Did you mean 'label'"),
        ({"op": "add_node", "id": ["d"]}, "id: expected text or an integer"),
        ({"op": "add_node", "id": "a"}, "already a node 'a'"),
        ({"op": "delete_node", "id": "a"}, "still has edges"),
        ({"op": "set_features", "id": "z", "features": [1]}, "no node 'z'"),
        ({"op": "relabel_node", "id": "a", "old_label": "N", "label": "O"}, "'C', not 'N'"),
        ({"op": "add_edge", "source": "b", "target": "a"}, "already such an edge"),
        ({"op": "add_edge", "source": "a", "target": "z"}, "no node 'z'"),
        ({"op": "add_edge", "source": "a", "target": "c", "directed": True}, "both directed"),
        ({"op": "delete_edge", "source": "a", "target": "c"}, "no edge from 'a' to 'c'"),
        ({"op": "set_weight", "source": "a", "target": "b", "weight": "x"}, "expected a number"),
    ],
)
def test_a_bad_edit_is_named(edit, cause):
    with pytest.raises(cfgdb.Error, match=rf"edits\[1\].*{cause}") as raised:
        cfgdb.apply_edits(PATH, [{"op": "add_node", "id": "e"}, edit])
    assert raised.value.code == "invalid_parameter"


def test_edits_must_leave_a_valid_graph():
    with pytest.raises(cfgdb.Error, match=r"do not leave a valid graph.*features"):
        cfgdb.apply_edits(PATH, [{"op": "set_features", "id": "b", "features": [1]}])


@pytest.mark.parametrize("kind", KINDS)
def test_every_hit_of_a_search_is_given_back(db, kind):
    create(db, random_graphs(9, 25, most_nodes=8, **KINDS[kind]))
    for query in map(anonymous, random_graphs(10, 3, most_nodes=8, **KINDS[kind])):
        rows = db.query("SIMILAR TO $g RETURN graph, mapping, edits, edits_minimal", {"g": query})
        assert len(rows.rows) == 10
        for row in rows:
            assert same(cfgdb.apply_edits(query, row["edits"]), row["graph"])
            assert len(row["mapping"]) == min(len(query["nodes"]), len(row["graph"]["nodes"]))
            assert row["edits_minimal"] is True


def test_a_symmetric_molecule_is_one_edit_from_its_analogue(db):
    create(db, [{"id": "bromide", "label": 0, "smiles": "c1cc(Br)ccc1C(C)(C)C"}])
    query = "SIMILAR TO SMILES 'Clc1ccc(C(C)(C)C)cc1' RETURN edits, edits_minimal"
    edit = {"op": "relabel_node", "id": 0, "old_label": "Cl", "label": "Br"}
    assert db.query(query).rows == [{"edits": [edit], "edits_minimal": True}]
