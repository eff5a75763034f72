from tests.formats.reading import read_all, refusal


def test_each_line_is_a_graph_or_a_rejection(tmp_path):
    lines = [
        '\ufeff{"id": 7, "smiles": "CO", "label": 1}',
        "",
        '{"smiles": ',
        '{"id": "x", "nodes": [{"id": 1, "features": [NaN]}]}',
        "[1]",
        "[" * 100_000,
        '{"nodes": [{"id": "a"}], "label": 0}',
    ]
    path = tmp_path / "graphs.ndjson"
    path.write_bytes("\r\n".join(lines).encode())
    loaded = read_all(path)
    assert [(graph.get("id"), graph["label"]) for graph in loaded.graphs] == [("7", 1), (None, 0)]
    assert list(loaded.rejected) == [2, 3, 4, 5]
    assert loaded.rejected[2].startswith("Line 3 is not a JSON object")
    assert loaded.rejected[3].startswith("Invalid graph 'x': node 1")


def test_options_name_keys_or_properties(tmp_path):
    path = tmp_path / "graphs.jsonl"
    path.write_text('{"name": "a", "smiles": "C", "properties": {"toxic": true, "x": 1}}\n')
    (graph,) = read_all(path, id="name", label="toxic").graphs
    assert (graph["id"], graph["label"], graph["properties"]) == ("a", True, {"x": 1})
    assert "Did you mean 'toxic'?" in refusal(path, label="toxik")


def test_a_json_document_and_an_empty_file(write):
    assert "--format json" in refusal(write('[\n  {"smiles": "C"}\n]\n', "graphs.jsonl"))
    assert read_all(write("", "graphs.jsonl")).notes == "The file holds no records."
