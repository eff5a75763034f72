"""Three shards and one node are sent the same statements, and must answer alike to the letter."""

from collections import Counter
from fractions import Fraction
from random import Random

import pytest

import cfgdb
from cfgdb.server.shards.placement import shard_of
from cfgdb.server.shards.sampling import within_budget
from tests.graphs import anonymous, create, mixed_graphs, random_graphs
from tests.shards import local
from tests.test_explain import FIELDS, MOLECULES, NITRO

WORK = {"elapsed_ms", "solved", "shards", "generated_ids"}


def outcome(db, statement, params):
    try:
        result = db.query(statement, params)
    except cfgdb.Error as error:
        return error.args
    stats = {name: value for name, value in result.stats.items() if name not in WORK}
    return repr((result.columns, result.rows)), stats  # As text, where 1, 1.0 and True differ.


@pytest.fixture
def alike(db, tmp_path):
    with cfgdb.connect(tmp_path / "single") as single:

        def alike(*statements, **params):
            for statement in statements:
                assert outcome(db, statement, params) == outcome(single, statement, params), (
                    statement
                )

        alike.clients = db, single
        alike("CREATE COLLECTION c")
        yield alike
    assert db.check().rows == []


def untidy_graphs(count):
    """With fields of mixed kinds, floats that round, and one property that only one graph has."""
    random, graphs = Random(0), mixed_graphs(1, count)
    for graph in graphs:
        graph["properties"] |= {
            "mixed": random.choice([1, 1.0, True, 0, "1", "a", None, 2**62]),
            "real": random.uniform(-1, 1) * 10 ** random.randrange(12),
        }
    graphs[5]["properties"]["rare"] = "text"
    return graphs


def test_select(alike):
    alike("SELECT count(*), min(id) FROM c", "SELECT id FROM c", "SELECT id FROM c GROUP BY id")
    alike(
        "INSERT INTO c $graphs",
        "SELECT * FROM c",
        "SELECT * FROM c ORDER BY 8 DESC, 2 LIMIT 7",
        "SELECT id, graph, properties, embeddings, concepts FROM c LIMIT 9 OFFSET 40",
        "SELECT id, mixed FROM c ORDER BY mixed DESC LIMIT 60 OFFSET 10",
        "SELECT id FROM c ORDER BY HAS CONCEPT 3, label LIMIT 30",
        "SELECT id, HAS CONCEPT 2 FROM c WHERE score IN $some",
        "SELECT mixed, count(*), sum(real), avg(real), max(rare) FROM c GROUP BY mixed",
        "SELECT label, min(mixed), max(mixed), sum(mixed), avg(mixed) FROM c GROUP BY 1",
        "SELECT min(mixed), max(mixed), sum(real) / count(real) FROM c WHERE mixed = 1",
        "SELECT HAS CONCEPT 1 AS has, avg(score) FROM c GROUP BY has ORDER BY 2 LIMIT 1 OFFSET 1",
        "SELECT id FROM c WHERE rare LIKE 't%'",
        "SELECT id FROM c WHERE rare > 1",
        "SELECT id FROM c WHERE rar > 1",
        "SELECT id FROM c WHERE score < 0",
        "SELECT label FROM c WHERE score < 0 GROUP BY label",
        "SELECT id FROM c LIMIT 0",
        "SELECT id FROM c LIMIT 1 OFFSET 999",
        "SELECT id FROM c WHERE " + "NOT (" * 24 + "score > 50" + ")" * 24,
        "SHOW COLLECTIONS",
        graphs=untidy_graphs(90),
        some=list(range(30)),
    )


def test_searches(alike):
    graphs = untidy_graphs(150)
    everything = "query, *, change, mapping, edits, edits_minimal, concept_edits, graph, picture"
    batch = ["g1", anonymous(graphs[2]), graphs[3], graphs[4] | {"id": "new"}, "g1", "g5"]
    alike("SIMILAR TO $batch", "SIMILAR TO $batch WITHIN 1", batch=batch[1:4])
    alike(
        "INSERT INTO c $graphs",
        "COUNTERFACTUAL OF $batch",
        f"SIMILAR TO $batch LIMIT 3 RETURN {everything}",
        "SIMILAR TO $batch WITHIN 0.5",
        "SIMILAR TO $batch LIMIT 0",
        "SIMILAR TO $none",
        "SIMILAR TO $stored",
        "SIMILAR TO $batch WHERE rare = query.rare OR score = query.score + 1",
        "SIMILAR TO GRAPH 'g5' WHERE rare IS NOT NULL",
        "COUNTERFACTUAL OF GRAPH 'g5' ON rare",
        "COUNTERFACTUAL OF GRAPH 'g6' ON rare",
        "COUNTERFACTUAL OF GRAPH 'g6' ON score BY 30 WHERE HAS CONCEPT 1 USING scan",
        "SIMILAR TO GRAPH 'absent'",
        "SIMILAR TO $missing",
        "SIMILAR TO $invalid",
        "SIMILAR TO $wide",
        graphs=graphs,
        batch=batch,
        none=[],
        stored=graphs[7],
        invalid=["g1", {"id": []}, "g2"],
        wide={"nodes": [{"id": 0, "features": [1, 2, 3]}]},
    )


def test_a_batch_of_several_rounds(alike, monkeypatch):
    monkeypatch.setattr("cfgdb.server.shards.operators.search._QUERIES_PER_ROUND", 4)
    graphs = random_graphs(2, 30)
    batch = [graph["id"] for graph in graphs[:11]]
    alike("INSERT INTO c $graphs", "SIMILAR TO $batch WITHIN 2", graphs=graphs, batch=batch)


def test_pairs_and_rules(alike):
    alike(
        "COUNTERFACTUAL PAIRS",
        "INSERT INTO c $graphs",
        "CREATE INDEX ON c WITH (concepts = 8, node_delete = 0.1)",
        "COUNTERFACTUAL PAIRS LIMIT 20",
        "COUNTERFACTUAL PAIRS ON mixed WITHIN 1 RETURN query, id, distance, query.mixed, edits",
        "COUNTERFACTUAL PAIRS ON real WHERE score + 5 > query.score AND node_count > 2",
        "COUNTERFACTUAL PAIRS ON score BY 90 WHERE HAS CONCEPT 1 OR query.label = 1",
        "COUNTERFACTUAL PAIRS ON score BY 900",
        "COUNTERFACTUAL PAIRS ON rare",
        "COUNTERFACTUAL PAIRS WHERE node_count > 8 WITHIN 0",
        "COUNTERFACTUAL PAIRS WHERE score < 0",
        "COUNTERFACTUAL PAIRS LIMIT 0",
        "COUNTERFACTUAL RULES WITHIN 1.5",
        graphs=untidy_graphs(120),
    )


def test_writes_and_the_automatic_index(alike):
    graphs, search = random_graphs(3, 60), "SIMILAR TO GRAPH 'g0' LIMIT 4"
    featured = random_graphs(4, 1, "f", features=2)
    rows = [{"id": "g9", "b": 1}, {"id": "no"}, {"id": "g3", "a": "x", "label": None}]
    alike("INSERT INTO c $graphs", search, "SELECT concepts FROM c", graphs=graphs[:1])
    alike("INSERT INTO c $graphs", search, graphs=graphs[1:25])
    alike("INSERT INTO c $graphs", "UPSERT INTO c $graphs", search, graphs=graphs[20:])
    alike("UPSERT INTO c $graphs", graphs=[graphs[1], graphs[1]])
    alike(
        "UPDATE c FROM $rows",
        "UPDATE c SET z = a, y = b, score = score + 1 WHERE score > 5 OR HAS CONCEPT 0",
        "DELETE FROM c WHERE score > 70 AND id != 'g0'",
        "DELETE FROM c WHERE score < 0",
        "INSERT INTO c $featured",
        "SHOW COLLECTIONS",
        search,
        "INSERT INTO c $wider",
        "UPSERT INTO c $wider",
        "SELECT * FROM c",
        "DELETE FROM c WHERE true",
        search,
        "INSERT INTO c $wider",
        "SELECT id, embeddings FROM c",
        "DROP COLLECTION c",
        "CREATE COLLECTION c",
        "CREATE INDEX ON c WITH (concepts = 2)",
        "INSERT INTO c $featured",
        "SELECT concepts FROM c",
        rows=rows,
        featured=featured,
        wider=random_graphs(4, 1, "w", features=3),
    )


def test_generated_ids_are_placed_like_any_other(db):
    db.query("CREATE COLLECTION c")
    result = db.query("INSERT INTO c $graphs", {"graphs": [{"smiles": "C"}] * 20})
    assert [row["id"] for row in db.query("SELECT id FROM c")] == result.stats["generated_ids"]
    assert db.check().rows == []


def test_loading(alike, tmp_path):
    for folder, text in (("a", "CCO,1\nC1,0\nCCN,0\nCCC,1\n"), ("b", "CO,1\nCN,0\n")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "m.csv").write_text("smiles,label\n" + text)
    for folder, dry_run in (("a", True), ("a", False), ("a", True), ("a", False), ("b", False)):
        ours, theirs = (
            db.load(tmp_path / folder / "m.csv", dry_run=dry_run) for db in alike.clients
        )
        assert ours == theirs
    alike("SELECT * FROM m")


def test_the_index_and_its_concepts(alike):
    alike("SHOW CONCEPTS ON c", "SHOW INDEX ON c", "INSERT INTO c $graphs", graphs=MOLECULES)
    alike("SHOW INDEX ON c", "CREATE INDEX ON c WITH (concepts = 9, penalties = 'fitted')")
    ours, theirs = (
        [(row["nodes"], row["graphs"], row["shares"]) for row in db.query("SHOW CONCEPTS ON c")]
        for db in alike.clients
    )
    assert ours == theirs


def test_explanations(alike):
    alike(
        "INSERT INTO c $graphs",
        "EXPLAIN $nitro",
        "UPDATE c SET label = NULL WHERE node_count < 6",
        "TRAIN EXPLAINER ON c WHERE node_count < 12 WITH (epochs = 2, size = 3)",
        f"EXPLAIN $batch RETURN query, label, concepts, picture, {FIELDS}",
        "DELETE FROM c WHERE node_count < 10",
        "EXPLAIN COUNTERFACTUAL OF $nitro LIMIT 3",
        graphs=MOLECULES,
        nitro=NITRO,
        batch=[NITRO, {"smiles": "CCN"}, {"id": NITRO, "smiles": "CCO"}],
    )


def test_each_shard_may_search_on_its_card(alike, monkeypatch):
    import torch

    def card(setting, queries, graphs):
        return None if setting == "cpu" or not graphs else torch.device("cpu")

    alike("INSERT INTO c $graphs", graphs=random_graphs(6, 60))
    db, single = alike.clients
    search = "COUNTERFACTUAL OF $batch WHERE score > query.score LIMIT 3", {"batch": ["g1", "g2"]}
    expected = single.query(*search).rows
    monkeypatch.setattr("cfgdb.engine.planning.search.gpu_for_search", card)
    assert db.query(*search).rows == expected


def test_a_sample_of_a_large_collection_comes_from_every_shard(db, monkeypatch):
    monkeypatch.setattr("cfgdb.server.shards.fitting._MOST_KEYS", 10)
    nodes = {f"g{n}": [{"id": 0, "label": shard_of(f"g{n}", 3)}] for n in range(90)}
    create(db, [{"id": name, "nodes": own} for name, own in nodes.items()])
    assert [row["graphs"] > 0 for row in db.query("SHOW CONCEPTS ON c")] == [True] * 3


def test_only_common_classes_give_up_examples(monkeypatch):
    monkeypatch.setattr("cfgdb.server.shards.sampling.MOST_ELEMENTS", 200)
    candidates = [(f"g{n}", "rare" if n < 4 else "common", 10) for n in range(100)]
    assert Counter(each[1] for each in within_budget(candidates, 0)) == {"rare": 4, "common": 16}


def test_a_sum_is_rounded_once_however_it_is_split(alike):
    values = [1e16, 0.1, -1e16, 3, 0.2, 1e-9] * 5
    graphs = [{"id": n, "smiles": "C", "label": value} for n, value in enumerate(values)]
    alike(
        "INSERT INTO c $graphs", "SELECT sum(label * 1.7e292) FROM c WHERE label > 0", graphs=graphs
    )
    for db in alike.clients:
        assert db.query("SELECT sum(label) AS s FROM c")[0]["s"] == float(
            sum(map(Fraction, values))
        )


def test_limits_hold_for_the_whole_answer(tmp_path, monkeypatch):
    monkeypatch.setenv("CFGDB_MAX_RESULT_ROWS", "25")
    monkeypatch.setenv("CFGDB_MAX_PAIRS", "200")
    with local.connect(tmp_path) as db:
        db.query("CREATE COLLECTION c")
        db.query("INSERT INTO c $graphs", {"graphs": random_graphs(5, 40)})
        assert len(db.query("SELECT id FROM c LIMIT 99 OFFSET 15")) == 25
        for statement, message in {
            "SELECT id FROM c": "40 rows",
            "SELECT id FROM c GROUP BY id": "40 rows",
            "SIMILAR TO GRAPH 'g0' WITHIN 999": "39 rows",
            "COUNTERFACTUAL PAIRS WITHIN 999": "CFGDB_MAX_PAIRS",
        }.items():
            with pytest.raises(cfgdb.Error, match=message):
                db.query(statement)


def test_placement_never_changes():
    assert [shard_of(name, 1000) for name in ("a", "HIV:17", "é")] == [343, 308, 743]
