import gzip
import json

import networkx as nx
import pytest

from tests.formats.reading import read_all, refusal

GSPAN = "t # 007\nv 4 1\nv 2 C\nv 6 1\ne 4 6 2\n\nt # 1 0\nv 0 1\nv 1 1\ne 0 1 5\ne 1 0 5\nt # -1\n"
KEYS = """
<key id="k" for="node" attr.name="node_label" attr.type="int"><default>6</default></key>
<key id="r" for="node" attr.name="ring" attr.type="boolean"><default>false</default></key>
<key id="f" for="node" attr.name="features"/>
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>1.5</default></key>
<key id="t" for="graph" attr.name="toxic" attr.type="boolean"><default>true</default></key>
"""
PAIR = '<node id="a"/><node id="b"/>'


def graphml(*graphs):
    return (
        f'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{KEYS}{"".join(graphs)}</graphml>'
    )


def test_gspan_keeps_ids_and_labels(write):
    first, second = read_all(write(GSPAN, "set.gspan")).graphs
    assert (first["id"], second["id"], second["label"]) == ("007", "1", 0)
    assert [tuple(node.values()) for node in first["nodes"]] == [(4, 1), (2, "C"), (6, 1)]
    assert first["edges"] == [{"source": 4, "target": 6, "label": 2}]
    assert second["edges"] == [{"source": 0, "target": 1, "label": 5}]


def test_gspan_as_windows_saves_it(write):
    saved = "\ufeff" + GSPAN.replace(" ", "\t").replace("\n", " \r\n")
    assert read_all(write(saved, "a.gspan")).graphs == read_all(write(GSPAN, "b.gspan")).graphs


def test_a_faulty_gspan_graph_shifts_no_other(write):
    text = "t # 0\nv 0 1\ne 0 9 1\nt # 1\nv 0 1\ne 0\nt # 2\nt # 3 * 12\nv 0 1\n"
    loaded = read_all(write(text, "set.gspan"))
    assert "'0': edge from 0 to 9: there is no node 9" in loaded.rejected[1]
    assert "Line 6 is 'e 0'" in loaded.rejected[2]
    assert "at least one node" in loaded.rejected[3]
    assert [(g["id"], g["properties"]) for g in loaded.graphs] == [("3", {"support": 12})]


def test_graphml_applies_typed_defaults_and_false_is_false(write):
    text = graphml(
        '<graph id="one" edgedefault="directed"><data key="t"> false </data><node id="a"/>'
        '<node id="b"><data key="k">8</data><data key="r">true</data></node>'
        '<edge source="b" target="a"/></graph>',
        '<graph id="G"><node id="a"><data key="f">0.5, 2</data></node></graph>',
    )
    one, two = read_all(write(gzip.compress(text.encode()), "g.graphml.gz"), label="Toxic").graphs
    assert (one["id"], one["label"], one["directed"]) == ("one", False, True)
    assert one["nodes"] == [
        {"id": "a", "label": 6, "properties": {"ring": False}},
        {"id": "b", "label": 8, "properties": {"ring": True}},
    ]
    assert one["edges"] == [{"source": "b", "target": "a", "weight": 1.5}]
    assert (two["id"], two["label"], two["nodes"][0]["features"]) == ("G", True, [0.5, 2])


def test_graphml_without_a_namespace_or_a_real_id(write):
    path = write(f'<graphml><graph id="G">{PAIR}</graph></graphml>', "g.graphml")
    [graph] = read_all(path).graphs
    assert "id" not in graph
    assert graph["nodes"] == [{"id": "a"}, {"id": "b"}]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (PAIR + '<edge source="a" target="b"/>' * 2, "from 'a' to 'b': it is listed twice"),
        (PAIR + '<edge source="a" target="c"/>', "there is no node 'c'"),
        (PAIR * 2, "node 'a': an earlier node has the same id"),
        ('<node id="a"><data key="k">six</data></node>', "is declared int, but is 'six'"),
        ('<node id="a"><data key="f">nan</data></node>', "nan is not a finite number"),
        ('<node id="a"><data key="f">1</data></node><node id="b"/>', "it has 0 features"),
        ('<node id="a"><graph/></node>', "nested"),
        ("<hyperedge/>", "hyperedges"),
    ],
)
def test_a_faulty_graphml_graph_is_rejected_by_name(write, body, reason):
    text = graphml(f'<graph id="bad">{body}</graph>', f'<graph id="good">{PAIR}</graph>')
    loaded = read_all(write(text, "g.graphml"))
    assert loaded.rejected[1].startswith("Invalid graph 'bad'")
    assert reason in loaded.rejected[1]
    assert [graph["id"] for graph in loaded.graphs] == ["good"]


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("g.graphml", '<!DOCTYPE graphml [<!ENTITY a "aa">]><graphml>&a;</graphml>', "entities"),
        ("g.graphml", graphml(f"<graph>{PAIR}</graph>")[:-4], "not well-formed"),
        ("g.graphml", graphml(), "no graphs"),
        ("g.gspan", "v 0 1\n", "starts with a line such as 't # 0'"),
        ("g.json", '{"smiles": "C"}\n{"smiles": "N"}', "--format jsonl"),
    ],
)
def test_a_faulty_file_is_refused(write, name, text, reason):
    assert reason in refusal(write(text, name))


def test_an_option_must_name_a_graph_attribute(write):
    path = write(graphml(f"<graph>{PAIR}</graph>"), "g.graphml")
    assert "Did you mean 'toxic'?" in refusal(path, label="toxik")


GML = """graph [ code "007" active 1
  node [ id 4 label "C" graphics [ x 1.5 ] ] node [ id 2 label "C" ] node [ id 6 label "Ö" ]
  edge [ source 4 target 6 label "double" weight 2 ] %s ]"""


def test_repeated_gml_labels_load(write):
    [graph] = read_all(write(GML % "", "g.gml"), id="code", label="active").graphs
    assert (graph["id"], graph["label"], graph["properties"]) == ("007", 1, {})
    assert graph["nodes"] == [
        {"id": 4, "label": "C", "properties": {"graphics.x": 1.5}},
        {"id": 2, "label": "C"},
        {"id": 6, "label": "Ö"},
    ]
    assert graph["edges"] == [{"source": 4, "target": 6, "label": "double", "weight": 2}]


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ("edge [ source 6 target 4 ]", "(6--4) is duplicated"),
        ("multigraph 1 edge [ source 6 target 4 ]", "from 4 to 6: it is listed twice"),
        ("edge [ source 6 target 9 ]", "undefined target 9"),
        ("node 3", "cannot be read"),
    ],
)
def test_faulty_gml_is_rejected(write, extra, reason):
    assert reason in read_all(write(GML % extra, "g.gml")).rejected[1]


def test_labels_that_look_like_names_get_a_note(write):
    text = "\n".join(nx.generate_gml(nx.path_graph(12)))
    assert "If these are names" in read_all(write(text, "g.gml")).notes


@pytest.mark.parametrize("key", ["links", "edges"])
def test_node_link_json(write, key):
    network = nx.MultiDiGraph(label=1, style={"font": 12})
    network.add_node((0, 1), label="C")
    network.add_edge((0, 1), 5, weight=2)
    [graph] = read_all(write(json.dumps(nx.node_link_data(network, edges=key)), "g.json")).graphs
    assert graph == {
        "label": 1,
        "properties": {"style.font": 12},
        "directed": True,
        "nodes": [{"id": "(0, 1)", "label": "C"}, {"id": 5}],
        "edges": [{"source": "(0, 1)", "target": 5, "weight": 2}],
    }


def test_a_json_list_of_every_kind(write):
    names = [{"name": "a"}, {"name": "b"}]
    items = [
        {"id": 7, "smiles": "CO", "properties": {"pKa": 15.5}},
        {"nodes": names, "links": [{"source": 1, "target": 0}]},
        {"nodes": names, "links": [{"source": "b", "target": "a"}]},
        {"nodes": [{"id": 0}], "adjacency": [[{"id": 0}]]},
        {"nodes": [{"id": 0}], "links": [{"source": 0, "target": 0}] * 2},
        "CCO",
    ]
    loaded = read_all(write(json.dumps(items), "g.json"), label="pKa")
    molecule, by_position, by_name = loaded.graphs
    assert (molecule["id"], molecule["label"], len(molecule["nodes"])) == ("7", 15.5, 2)
    assert by_position["edges"] == [{"source": 1, "target": 0}]
    assert by_name["edges"] == [{"source": "b", "target": "a"}]
    assert "'adjacency'" in loaded.rejected[4]
    assert "parallel edges" in loaded.rejected[5]
    assert "expected an object" in loaded.rejected[6]
