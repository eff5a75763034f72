"""Expressions, grouping and ordering, against SQLite as an independent engine and by example."""

import random
import sqlite3
from contextlib import closing

import pytest

import cfgdb

NUMBERS = [-7, -2, -1, 0, 1, 2, 3, 10]
WORDS = ["", "a", "A", "ab", "aba", "a.b", "b%", "b_a", "é", "a\nb"]
COMPARATORS = ["=", "!=", "<", "<=", ">", ">="]


def store(db, **columns):
    """The collection `c`, whose graph `i` holds the i-th value of each column."""
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    graphs = [{"id": i, "nodes": [{"id": 0}], "properties": row} for i, row in enumerate(rows)]
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $graphs", {"graphs": graphs})


def passing(db, condition, **params):
    return [int(row["id"]) for row in db.query(f"SELECT id FROM c WHERE {condition}", params)]


def values(db, statement):
    return [tuple(row.values()) for row in db.query(statement)]


@pytest.fixture
def sqlite(db):
    """SQLite, holding the same random rows as `db`."""
    rng = random.Random(0)
    # Quarters add and multiply without rounding, so both engines must agree to the last bit.
    domains = {"i": NUMBERS, "j": NUMBERS, "x": [n / 4 for n in NUMBERS], "s": WORDS, "t": WORDS}
    domains["flag"] = [True, False]
    columns = {name: rng.choices([*domain, None], k=60) for name, domain in domains.items()}
    store(db, **columns)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("PRAGMA case_sensitive_like = ON")
        connection.execute(f"CREATE TABLE c (id, {', '.join(columns)})")
        rows = zip(map(str, range(60)), *columns.values(), strict=True)
        connection.executemany("INSERT INTO c VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        yield connection


def in_sqlite(sqlite, statement):
    """SQLite divides integers without a remainder, where CFQL does not."""
    return sqlite.execute(statement.replace(" / ", " * 1.0 / ")).fetchall()


def number(rng, depth):
    if depth == 0:
        return rng.choice(["i", "j", "x", "flag", str(rng.choice(NUMBERS)), "0.5"] * 3 + ["NULL"])
    a, b, c = (number(rng, rng.randrange(depth)) for _ in range(3))
    first, second = rng.choices("+-*/", k=2)
    # SQLite's remainder truncates its operands, so it gets only integers.
    remainder = f"(i % {rng.choice(['j', '3', '-2'])})"
    return rng.choice(
        [f"{a} {first} {b} {second} {c}", f"({a} {first} {b})", f"-({a})", f"abs({a})", remainder]
    )


def text(rng):
    return rng.choice(["s", "t", f"'{rng.choice(WORDS)}'"])


def condition(rng, depth):
    if depth:
        a, b, c = (condition(rng, rng.randrange(depth)) for _ in range(3))
        return rng.choice([f"{a} AND {b} OR {c}", f"({a} OR {b})", f"NOT {a}", f"NOT ({a})"])
    numeric = rng.random() < 0.6
    a, b, c = (number(rng, rng.randrange(3)) if numeric else text(rng) for _ in range(3))
    constants = rng.choices([*map(repr, NUMBERS if numeric else WORDS[:6]), "NULL"], k=3)
    negated, pattern = rng.choice(["", "NOT"]), "".join(rng.choices("ab%%_.", k=rng.randrange(5)))
    return rng.choice(
        [
            f"{a} {rng.choice(COMPARATORS)} {b}",
            f"{a} {negated} BETWEEN {b} AND {c}",
            f"{a} {negated} IN ({b}, {c})",
            f"{a} {negated} IN ({', '.join(constants)})",
            f"{a} IS {negated} NULL",
            a if numeric else f"{a} {negated} LIKE '{pattern}'",
        ]
    )


def test_conditions_and_arithmetic_agree_with_sqlite(db, sqlite):
    rng, sizes = random.Random(1), set()
    for _ in range(200):
        outputs = f"id, {number(rng, 3)} AS n, NOT ({condition(rng, 1)}) AS truth"
        statement = f"SELECT {outputs} FROM c WHERE {condition(rng, rng.randrange(4))}"
        expected = in_sqlite(sqlite, statement)
        assert values(db, statement) == expected, statement
        sizes.add(len(expected))
    assert len(sizes) > 30


def test_ordering_agrees_with_sqlite(db, sqlite):
    rng = random.Random(2)
    for _ in range(40):
        keys = [*rng.sample(["s", "x", "n", "2", "flag", "i + j"], 2), "id"]
        order = ", ".join(f"{key} {rng.choice(['ASC', 'DESC'])}{{0}}" for key in keys)
        window = f"LIMIT {rng.randrange(70)} OFFSET {rng.randrange(10)}"
        statement = f"SELECT id, t, {number(rng, 2)} AS n FROM c ORDER BY {order} {window}"
        expected = in_sqlite(sqlite, statement.format(" NULLS LAST"))
        assert values(db, statement.format("")) == expected, statement


def test_grouping_agrees_with_sqlite(db, sqlite):
    rng = random.Random(3)
    totals = "count(*), count(x), sum(i), avg(x), min(t), max(t), max(j) - min(i), sum(flag)"
    for _ in range(40):
        keys = rng.sample(["s", "flag", "i % 3", "x > 0"], rng.randrange(3))
        statement = f"SELECT {', '.join([*keys, totals])} FROM c WHERE {condition(rng, 1)}"
        if keys:
            order = ", ".join(f"{key}{{0}}" for key in keys)
            statement += f" GROUP BY {', '.join(keys)} ORDER BY count(*) DESC, {order}"
        expected = in_sqlite(sqlite, statement.format(" NULLS LAST"))
        assert values(db, statement.format("")) == expected, statement


def test_updates_and_deletes_agree_with_sqlite(db, sqlite):
    rng = random.Random(4)
    for _ in range(10):
        for statement in [
            f"UPDATE c SET i = j, j = i, x = {number(rng, 1)}, s = t WHERE {condition(rng, 1)}",
            f"DELETE FROM c WHERE i = {rng.choice(NUMBERS)} AND ({condition(rng, 1)})",
        ]:
            db.query(statement)
            in_sqlite(sqlite, statement)
        everything = "SELECT id, i, j, x, s FROM c"
        assert values(db, everything) == in_sqlite(sqlite, everything)


def test_integers_past_the_precision_of_floats_stay_exact(db):
    big = 2**53
    store(db, n=[big, big + 1, 2**63 - 1, -(2**63), None])
    assert passing(db, f"n = {big + 1}") == [1]
    assert passing(db, f"n > {big}.0") == [1, 2]
    assert passing(db, "n IN $wanted", wanted=[big + 1, 2**63 - 2]) == [1]
    assert passing(db, "n % 2 = 1") == [1, 2]
    assert passing(db, f"n - {big} = 1") == [1]
    assert passing(db, f"n - {big}") == [1, 2, 3]
    assert values(db, "SELECT n + 1 FROM c ORDER BY n DESC LIMIT 3") == [
        (2.0**63,),
        (big + 2,),
        (big + 1,),
    ]


def test_overflow_and_division_by_zero_are_missing(db):
    store(db, x=[1e308, 1e308])
    assert values(db, "SELECT x * 10, x / 0, 1 % 0 FROM c LIMIT 1") == [(None, None, None)]
    assert values(db, "SELECT sum(x) FROM c") == [(None,)]


def test_long_and_deep_arithmetic(db):
    store(db, n=[1])
    nested = "n"
    for _ in range(15):
        nested = f"({nested}{' * 1' * 14}{' + 1' * 14})"
    assert values(db, f"SELECT {nested} AS deep, n{' + 1' * 1000} AS long FROM c") == [(211, 1001)]


def test_a_field_of_both_kinds(db):
    store(db, v=[5, "5", "high", 2.5, None, True])
    assert passing(db, "v = 5") == [0]
    assert passing(db, "v = '5'") == [1]
    assert passing(db, "v != 5") == [1, 2, 3, 5]
    assert passing(db, "v > 2") == [0, 3]
    assert passing(db, "NOT v > 2") == [5]
    assert passing(db, "v LIKE '%'") == [1, 2]
    assert passing(db, "v + 1 IS NULL") == [1, 2, 4]
    assert passing(db, "v IN (1, 'high')") == [2, 5]
    assert passing(db, "true ORDER BY v") == [5, 3, 0, 1, 2, 4]
    assert values(db, "SELECT sum(v), min(v), max(v) FROM c") == [(8.5, True, "high")]


def test_nothing_is_in_an_empty_list(db):
    store(db, n=[1, None])
    assert passing(db, "n IN $none", none=[]) == []
    assert passing(db, "n NOT IN $none", none=[]) == [0, 1]


@pytest.mark.parametrize(
    "wrong", ["s = 1", "n < 'a'", "s IN (1)", "n BETWEEN 'a' AND 2", "-s", "s", "n LIKE 'a'"]
)
def test_text_against_a_number_is_an_error(db, wrong):
    store(db, n=[1], s=["a"])
    with pytest.raises(cfgdb.Error) as raised:
        passing(db, wrong)
    assert (raised.value.code, raised.value.line) == ("type_mismatch", 1)


@pytest.fixture
def molecules(db):
    smiles = ["CCO", "Oc1ccccc1", "CC(=O)O", "CCN"]
    graphs = [{"id": i, "smiles": s, "properties": {"rank": i}} for i, s in enumerate(smiles)]
    db.query("CREATE COLLECTION c")
    db.query("INSERT INTO c $graphs", {"graphs": [*graphs, {"id": 4, "nodes": [{"id": 0}]}]})


@pytest.mark.usefixtures("molecules")
def test_smarts_is_unknown_for_a_graph_that_is_no_molecule(db):
    assert passing(db, "CONTAINS SMARTS '[OH]'") == [0, 1, 2]
    assert passing(db, "NOT CONTAINS SMARTS $p", p="[OH]") == [3]
    assert passing(db, "CONTAINS SMARTS 'C=O' OR node_count = 1") == [2, 4]


@pytest.mark.usefixtures("molecules")
def test_has_concept_agrees_with_the_concepts_field(db):
    db.query("CREATE INDEX ON c WITH (concepts = 4)")
    held = [row["concepts"] for row in db.query("SELECT concepts FROM c")]
    assert set().union(*held) == {0, 1, 2, 3}
    for concept in range(4):
        expected = [i for i, concepts in enumerate(held) if concept in concepts]
        assert passing(db, "HAS CONCEPT $k", k=concept) == expected
    with pytest.raises(cfgdb.Error, match="from 0 to 3"):
        passing(db, "HAS CONCEPT 4")


@pytest.mark.usefixtures("molecules")
def test_query_fields_belong_to_each_query_of_a_batch(db):
    batch = ["1", {"smiles": "C", "properties": {"rank": 2.5}}, "4"]
    hits = db.query(
        "SIMILAR TO $batch WHERE rank > query.rank RETURN id, query.rank, query.node_count",
        {"batch": batch},
    )
    assert {tuple(hit.values()) for hit in hits} == {("2", 1, 7), ("3", 1, 7), ("3", 2.5, 1)}
