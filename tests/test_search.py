"""What a search promises: which graphs may be hits, in what order, and why there are none."""

import pytest

import cfgdb

MODES = ["exact", "funnel", "scan"]
MOLECULES = [
    ("benzene", "c1ccccc1", 0, 4.0),
    ("toluene", "Cc1ccccc1", 0, 7.2),
    ("phenol", "Oc1ccccc1", 1, 8.2),
    ("aniline", "Nc1ccccc1", 1, 7.5),
    ("ethanol", "CCO", 2, None),
    ("xylene", "Cc1ccccc1C", None, 9.0),
]


def create(db, graphs):
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $graphs", {"graphs": graphs})
    return db


def path(length, **fields):
    edges = [{"source": node - 1, "target": node} for node in range(1, length)]
    return {"nodes": [{"id": node} for node in range(length)], "edges": edges, **fields}


def ids(result):
    return [row["id"] for row in result]


def failure(db, statement, **params):
    with pytest.raises(cfgdb.Error) as raised:
        db.query(statement, params)
    return raised.value


@pytest.fixture
def stocked(db):
    graphs = [
        {"id": name, "smiles": smiles, "label": label, "properties": {"potency": potency}}
        for name, smiles, label, potency in MOLECULES
    ]
    return create(db, graphs)


@pytest.fixture
def paths(db):
    return create(db, [path(1 + i % 20, id=i, label=i % 3) for i in range(800)])


def test_hits_have_a_known_outcome_that_differs(stocked):
    for mode in MODES:
        result = stocked.query(f"COUNTERFACTUAL OF GRAPH 'toluene' USING {mode}")
        assert sorted(ids(result)) == ["aniline", "ethanol", "phenol"]
        assert ids(result)[-1] == "ethanol"
        assert result.columns[:3] == ["id", "label", "distance"]
        assert (result.stats["mode"], result.stats["exact"]) == (mode, mode != "funnel")


def test_where_only_narrows_when_the_outcome_is_known(stocked):
    assert ids(stocked.query("COUNTERFACTUAL OF GRAPH 'toluene' WHERE label != 1")) == ["ethanol"]


def test_where_must_mention_an_unknown_outcome(stocked):
    for search in ["SMILES 'CC'", "GRAPH 'xylene' WHERE potency > 1", "$batch"]:
        error = failure(stocked, f"COUNTERFACTUAL OF {search}", batch=["phenol", "xylene"])
        assert error.code == "invalid_query"
        assert "WHERE label != 0" in error.message
    result = stocked.query("COUNTERFACTUAL OF SMILES 'CC' WHERE label = 2 OR label IS NULL")
    assert ids(result) == ["ethanol"]


def test_on_and_by(stocked):
    search = "COUNTERFACTUAL OF GRAPH 'toluene' ON potency"
    assert sorted(ids(stocked.query(search))) == ["aniline", "benzene", "phenol", "xylene"]
    # In binary, 8.2 − 7.2 falls just short of 1.
    result = stocked.query(f"{search} BY 1")
    assert sorted(ids(result)) == ["benzene", "phenol", "xylene"]
    assert result.columns[:3] == ["id", "potency", "distance"]
    assert failure(stocked, f"{search}_ BY 1").code == "unknown_field"


def test_an_outcome_of_another_kind_is_refused(stocked):
    query = {"smiles": "C", "label": "1"}
    assert failure(stocked, "COUNTERFACTUAL OF $g", g=query).code == "type_mismatch"


def test_a_stored_query_is_not_its_own_hit_but_its_copy_finds_it(stocked):
    assert sorted(ids(stocked.query("SIMILAR TO GRAPH 'phenol'"))) == sorted(
        name for name, *_ in MOLECULES if name != "phenol"
    )
    (stored,) = stocked.query("SELECT graph FROM c WHERE id = 'phenol'")
    assert "phenol" not in ids(stocked.query("SIMILAR TO $graph", stored))
    copy = stocked.query("SIMILAR TO SMILES 'c1ccccc1O' LIMIT 1 RETURN id, distance")
    assert copy.rows == [{"id": "phenol", "distance": 0}]


def test_a_selective_filter_applies_before_the_limit(paths):
    for mode in MODES:
        result = paths.query(f"SIMILAR TO GRAPH 0 WHERE id IN ('19', '417', '798') USING {mode}")
        assert ids(result) == ["417", "798", "19"]
        assert result.stats["candidates"] == 3


def test_ties_go_by_id_and_the_limit_defaults_to_ten(paths):
    copies = sorted(str(i) for i in range(25, 800, 20))
    for mode in ["exact", "scan"]:
        assert ids(paths.query(f"SIMILAR TO GRAPH 5 USING {mode}")) == copies[:10]
        assert ids(paths.query(f"SIMILAR TO GRAPH 5 WITHIN 0 USING {mode}")) == copies


def test_within_includes_its_boundary(stocked):
    everything = stocked.query("SIMILAR TO GRAPH 'toluene'").rows
    for radius in [hit["distance"] for hit in everything]:
        inside = [hit for hit in everything if hit["distance"] <= radius]
        assert radius == round(radius, 4)
        for mode in MODES:
            search = f"SIMILAR TO GRAPH 'toluene' WITHIN {radius} USING {mode}"
            assert stocked.query(search).rows == inside
            assert stocked.query(f"{search} LIMIT 2").rows == inside[:2]


def test_a_huge_limit_gives_everything(stocked):
    for mode in MODES:
        assert len(stocked.query(f"SIMILAR TO GRAPH 'toluene' USING {mode} LIMIT {2**63 - 1}")) == 5


def test_a_batch_is_its_queries_one_after_another(stocked):
    batch = {
        "phenol": "phenol",
        1: {"smiles": "CCN", "label": 2},
        "new": path(3, id="new", label=0),
    }
    result = stocked.query("COUNTERFACTUAL OF $g LIMIT 2", {"g": list(batch.values())})
    assert len(result) == 6
    assert result.rows == [
        {"query": name, **hit}
        for name, query in batch.items()
        for hit in stocked.query("COUNTERFACTUAL OF $g LIMIT 2", {"g": query})
    ]


def test_methane_and_an_unseen_atom(stocked):
    for mode in MODES:
        assert ids(stocked.query(f"SIMILAR TO SMILES 'C' USING {mode} LIMIT 1")) == ["ethanol"]
        (hit,) = stocked.query(f"SIMILAR TO SMILES '[SeH]c1ccccc1' USING {mode} LIMIT 1")
        assert hit["id"] in {"benzene", "toluene", "phenol", "aniline"}  # Each is one atom away.
        assert hit["distance"] > 0


def test_an_empty_collection_and_then_one_graph(db):
    create(db, [])
    for mode in MODES:
        result = db.query(f"COUNTERFACTUAL OF SMILES 'C' WHERE label != 1 USING {mode} RETURN *")
        assert (result.rows, result.stats["notes"]) == ([], ["The collection 'c' holds no graphs."])
    assert db.query("SELECT embeddings FROM c WHERE HAS CONCEPT 0 OR anything = 1").rows == []
    db.query("INSERT INTO c $g", {"g": {"id": "methane", "smiles": "C", "label": 0}})
    for mode in MODES:
        search = f"COUNTERFACTUAL OF SMILES 'CO' WHERE label != 1 USING {mode}"
        assert ids(db.query(search)) == ["methane"]
        alone = db.query(f"SIMILAR TO GRAPH 'methane' USING {mode}")
        assert alone.stats["notes"] == ["The collection 'c' holds only the query itself."]


def test_an_empty_answer_says_why(stocked):
    stocked.query("UPDATE c SET series = 'A'")
    for search, note in {
        "GRAPH 'phenol' ON series": "No stored graph's series differs from 'A'.",
        "GRAPH 'phenol' WHERE label = 1": "No graph passes WHERE, of 3 tried.",
        "GRAPH 'phenol' WITHIN 0.001": "No candidate is within 0.001 of the query.",
        "GRAPH 'phenol' LIMIT 0": "LIMIT is 0.",
        "$none": "The batch holds no queries.",
    }.items():
        result = stocked.query(f"COUNTERFACTUAL OF {search}", {"none": []})
        assert (result.rows, result.stats["notes"]) == ([], [note])


def test_the_next_search_sees_each_write(stocked):
    search = "COUNTERFACTUAL OF GRAPH 'toluene' WITHIN 0"
    assert ids(stocked.query(search)) == []
    stocked.query("INSERT INTO c $g", {"g": {"id": "twin", "smiles": "c1ccccc1C", "label": 1}})
    assert ids(stocked.query(search)) == ["twin"]
    stocked.query("UPDATE c SET label = 0 WHERE id = 'twin'")
    assert ids(stocked.query(search)) == []
    stocked.query("UPSERT INTO c $g", {"g": {"id": "phenol", "smiles": "Cc1ccccc1", "label": 1}})
    assert ids(stocked.query(search)) == ["phenol"]
    stocked.query("DELETE FROM c WHERE label = 1")
    assert ids(stocked.query(search)) == []


def test_profile_counts_the_rows_of_each_operator(paths):
    def counts(mode):
        search = f"PROFILE COUNTERFACTUAL OF GRAPH 0 WHERE label != 2 USING {mode} LIMIT 4"
        result = paths.query(search)
        assert all(row["time_ms"] >= 0 for row in result)
        rows = {row["operator"].split()[-1]: row["rows"] for row in result}
        return rows, result.stats["solved"]

    shared = {"Scan": 799, "LabelBuckets": 533, "Filter": 267}
    shared |= {"Rerank": 4, "EachQuery": 4, "Project": 4}
    assert counts("scan") == (shared, 267)
    assert counts("funnel")[0] == shared | {"CdiScan": 30, "CsiScan": 10, "Sinkhorn": 10}
    rows, solved = counts("exact")
    assert 4 <= rows["Bound"] < 50
    assert 4 <= solved < 50


def test_plan_changes_nothing_and_profile_does(stocked):
    stocked.query("PLAN DELETE FROM c WHERE true")
    stocked.query("PLAN SIMILAR TO SMILES 'C'")
    (collection,) = stocked.query("SHOW COLLECTIONS")
    assert (collection["graphs"], collection["index_version"]) == (6, None)
    stocked.query("PROFILE DELETE FROM c WHERE label = 0")
    assert stocked.query("SELECT count(*) AS n FROM c").rows == [{"n": 4}]


def test_properties_that_share_a_built_in_name(db):
    names = ["id", "label", "distance", "query", "graph"]
    create(db, [path(2, id=n, label=0, properties=dict.fromkeys(names, n * 10)) for n in (1, 2)])
    (hit,) = db.query("SIMILAR TO GRAPH 1 WHERE distance = 20 AND properties.id = 20 RETURN *")
    assert (hit["id"], hit["label"], hit["distance"]) == ("2", 0, 0)
    assert [hit[f"properties.{name}"] for name in names] == [20] * 5
    (hit,) = db.query("COUNTERFACTUAL OF GRAPH 1 ON distance BY 10")
    assert (hit["properties.distance"], hit["distance"]) == (20, 0)
    db.query("UPDATE c SET distance = distance + 1, properties.label = 7")
    assert db.query("SELECT label, properties.label, distance FROM c LIMIT 1").rows == [
        {"label": 0, "properties.label": 7, "distance": 11}
    ]


def test_a_bad_graph_changes_nothing(stocked):
    snapshot = "SELECT graph, embeddings FROM c"
    before = stocked.query(snapshot).rows
    for bad in [
        {"smiles": "C1CC"},
        {"nodes": []},
        {"nodes": [{"id": 0}], "edges": [{"source": 0, "target": 1}]},
        {"id": "phenol", "smiles": "N"},
        "CCO",
    ]:
        graphs = [{"id": "phenol", "smiles": "C"}, bad]
        assert failure(stocked, "UPSERT INTO c $g", g=graphs).code == "invalid_graph"
    assert stocked.query(snapshot).rows == before


def test_no_parameter_causes_an_internal_error(stocked):
    statements = [
        "SIMILAR TO $p",
        "SIMILAR TO GRAPH $p",
        "SIMILAR TO SMILES $p",
        "SIMILAR TO GRAPH 'phenol' WITHIN $p",
        "SIMILAR TO GRAPH 'phenol' LIMIT $p",
        "SIMILAR TO GRAPH 'phenol' WHERE $p RETURN $p, distance * $p",
        "COUNTERFACTUAL OF GRAPH 'phenol' ON potency BY $p",
        "SELECT id FROM c WHERE potency IN $p",
        "SELECT id FROM c WHERE id LIKE $p OR CONTAINS SMARTS $p",
        "SELECT id FROM c WHERE HAS CONCEPT $p LIMIT $p OFFSET $p",
        "SELECT min($p), sum($p) FROM c GROUP BY $p ORDER BY $p",
        "UPDATE c SET extra = $p * $p",
        "INSERT INTO c $p",
        "PLAN CREATE INDEX ON c WITH (concepts = $p)",
        "PLAN CREATE COLLECTION d WITH (strip_salts = $p)",
    ]
    scalars = [None, True, 0, -1, 0.5, 1e308, 2**63 - 1, 2**70, "", "\0", "x" * 600]
    codes = {}
    for statement in statements:
        for value in [*scalars, [], [None], [[]], [1, "a"], {}, {"nodes": 1}]:
            try:
                stocked.query(statement, {"p": value})
            except cfgdb.Error as error:
                codes.setdefault(error.code, []).append((statement, value))
    assert codes.get("internal", []) + codes.get("storage_error", []) == []
    assert {"invalid_graph", "invalid_parameter", "not_found", "type_mismatch"} <= set(codes)
