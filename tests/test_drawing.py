"""Pictures, read back as XML."""

import random
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from cfgdb.drawing import draw_graph, draw_pair
from cfgdb.drawing.causes import mark_cause
from cfgdb.drawing.layout import layout
from cfgdb.drawing.marks import ADDED, CHANGED, DELETED, Mark, Marks, mark_differences
from tests.test_change import OPTIONS, SWAPS, aligned, molecule, network

HARMLESS = {"svg", "g", "path", "rect", "circle", "text", "view"}


def read(picture):
    assert picture.startswith("<svg ")
    assert "nan" not in picture
    root = ElementTree.fromstring(picture.encode())
    assert {element.tag.partition("}")[2] for element in root.iter()} <= HARMLESS
    assert root.get("viewBox")
    assert root[0].get("fill") == "#ffffff"
    return root


def texts(root):
    return [text.text for text in root.iterfind(".//{*}text")]


def panels(root):
    return root.findall("{*}g")


def test_differences_are_marked_on_their_own_side():
    query, hit = network("ABC", [(0, 1), (1, 2)]), network("AXD", [(0, 1), (0, 2)])
    assert mark_differences(aligned(query, hit, 2)) == (
        Marks({1: CHANGED, 2: DELETED}, {1: DELETED}),
        Marks({1: CHANGED, 2: ADDED}, {1: ADDED}),
    )


def test_a_pair_has_captions_and_a_legend_of_what_it_shows():
    query = molecule("c1ccccc1[N+](=O)[O-]", id="nitro", label=1)
    root = read(draw_pair(aligned(query, molecule("c1ccccc1N", label="safe")), OPTIONS))
    assert texts(root) == ["nitro · label 1", "hit · safe", "deleted", "changed"]


def test_paired_atoms_lie_in_the_same_place():
    partners = {atom: 8 - atom for atom in range(9)}
    alignment = aligned(molecule("FCCC1CCCC1O"), molecule("OC1CCCC1CCCl"), partners)
    ours, theirs = (panel.find("{*}rect") for panel in panels(read(draw_pair(alignment, OPTIONS))))
    for axis in "xy":
        assert float(ours.get(axis)) == pytest.approx(float(theirs.get(axis)), abs=1)


def test_paired_nodes_lie_in_the_same_place():
    query, hit = network("ABC", [(0, 1), (1, 2)]), network("DCBA", [(0, 1), (1, 2), (2, 3)])
    ours, theirs = (
        {text.text: (text.get("x"), text.get("y")) for text in panel.iterfind("{*}text")}
        for panel in panels(read(draw_pair(aligned(query, hit, {0: 3, 1: 2, 2: 1}), OPTIONS)))
    )
    assert ours == {label: theirs[label] for label in "ABC"}
    assert len(set(theirs.values())) == 4


@pytest.mark.parametrize(("query", "hit", "partners", "_"), SWAPS)
def test_every_kind_of_molecule_is_drawn(query, hit, partners, _):
    root = read(draw_pair(aligned(molecule(query), molecule(hit), partners), OPTIONS))
    assert [bool(panel.findall("{*}path")) for panel in panels(root)] == [True, True]


@pytest.mark.parametrize("seed", range(20))
def test_every_kind_of_graph_is_drawn_the_same_way_each_time(seed):
    rng = random.Random(seed)

    def graph():
        size = rng.randint(1, 6)
        ends = [(a, b) for a in range(size) for b in range(size) if rng.random() < 0.25]
        directed = rng.random() < 0.5
        edges = [(a, b, rng.choice([None, "x"]), 0.5) for a, b in ends if directed or a <= b]
        return network(rng.choices([None, 1, 2.5, "long label"], k=size), edges, directed=directed)

    alignment = aligned(graph(), graph())
    picture = draw_pair(alignment, OPTIONS)
    assert len(panels(read(picture))) == 2
    assert picture == draw_pair(alignment, OPTIONS)


def test_users_text_stays_text():
    graph = network(["<b>&", "\x01"], [(0, 1, '"><g')], id="<script>", label="\uffff")
    assert texts(read(draw_graph(graph, OPTIONS))) == [
        '"><g',
        "<b>&",
        r"\x01",
        r"<script> · \uffff",
    ]
    assert texts(read(draw_graph(molecule("*C |$<script>;$|"), OPTIONS))) == ["graph"]


@pytest.mark.parametrize("graph", [molecule("CCO"), network("ABC", [(0, 1), (1, 2)])])
def test_a_caller_chooses_the_marks(graph):
    strong = Mark("#123456", name="strong")
    root = read(draw_graph(graph, OPTIONS, Marks(edges={1: strong}), [strong]))
    assert [path.get("stroke") for path in panels(root)[0]].count("#123456") == 1
    assert texts(root)[-1] == "strong"


def test_heat_rises_with_the_score_outside_the_cause():
    scores = np.array([0.8, 0.7, 0.5, 0.3, 0.1])
    explanation = SimpleNamespace(node_scores=scores, edge_scores=scores[:0], nodes=[0], edges=[])
    names = {node: mark.name for node, mark in mark_cause(explanation).nodes.items()}
    assert names == {0: "cause", 1: "high score", 2: "medium", 3: "low"}


def test_a_selected_picture_marks_what_where_requires(db):
    def marked(condition):
        [row] = db.query(f"SELECT picture FROM c WHERE {condition}")
        return len(read(row["picture"]).findall(".//{*}circle"))

    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $g", {"g": {"id": "a", "smiles": "OCCCC#N"}})
    [concepts] = db.query("SELECT concepts FROM c")[0].values()
    assert marked("id = 'a'") == marked("NOT CONTAINS SMARTS 'Cl'") == 0
    assert marked("CONTAINS SMARTS 'C#N' AND id = 'a' AND CONTAINS SMARTS 'O'") == 3
    assert marked(f"HAS CONCEPT {concepts[0]}") == concepts.count(concepts[0])


def test_a_crowd_of_nodes_is_one_path():
    tree = network([None] * 3000, [(node // 9, node) for node in range(1, 3000)])
    edges, nodes = panels(read(draw_graph(tree, OPTIONS)))[0]
    assert (edges.get("d").count("M"), nodes.get("d").count("M")) == (2999, 3000)


@pytest.mark.parametrize("size", [30, 600])
def test_a_layout_keeps_nodes_apart_and_neighbours_near(size):
    rng = random.Random(0)
    ends = np.array([(node, rng.choice([0, rng.randrange(node)])) for node in range(1, size - 3)])
    points = layout(size, ends)
    distances = pdist(points)
    assert distances.min() > distances.max() / 300
    lengths = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1)
    assert lengths.mean() < 0.6 * distances.mean()
