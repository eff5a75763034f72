import contextlib
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cfgdb import Error
from cfgdb.cfql import is_complete, parse, quote_name, quote_text, split, unparse, walk
from cfgdb.cfql import syntax as s
from cfgdb.settings import Settings

SETTINGS = Settings()
WHERE = "DELETE FROM c WHERE "
C, G = s.Name("c"), s.Parameter("g")
A, B, X = s.Field("a"), s.Field("b"), s.Field("x")
ONE, TWO = s.Literal(1), s.Literal(2)


def expression(text, settings=SETTINGS):
    return parse(WHERE + text, settings).where


def failure(text, settings=SETTINGS):
    with pytest.raises(Error) as raised:
        parse(text, settings)
    return raised.value


STATEMENTS = {
    "counterfactual of $g;": s.Search(G, s.Outcome(s.Field("label"))),
    "COUNTERFACTUAL OF SMILES 'C/C=C\\O' IN c ON x BY 1 WHERE a <> 2 WITHIN .5 USING Funnel "
    "LIMIT $n RETURN *, a AS b": s.Search(
        s.SmilesGraph(s.Literal("C/C=C\\O")),
        s.Outcome(X, ONE),
        C,
        s.Comparison("!=", A, TWO),
        s.Literal(0.5),
        "funnel",
        s.Parameter("n"),
        (s.Star(), s.Output(A, "b")),
    ),
    "SIMILAR TO GRAPH 2 LIMIT -1": s.Search(s.StoredGraph(TWO), None, limit=s.Literal(-1)),
    "SELECT a FROM c WHERE b GROUP BY a, b ORDER BY a DESC, b ASC LIMIT 1 OFFSET 2": s.Select(
        (s.Output(A, "a"),), C, B, (A, B), (s.Ordering(A, True), s.Ordering(B)), ONE, TWO
    ),
    "INSERT INTO c $g -- a comment; with a semicolon": s.Insert(C, G),
    "UPSERT INTO `c` $g": s.Insert(C, G, replace=True),
    "UPDATE c SET a = 1, properties.id = b WHERE x": s.Update(
        C, (s.Assignment(A, ONE), s.Assignment(s.Field("id", in_properties=True), B)), X
    ),
    "DELETE FROM c WHERE true": s.Delete(C, s.Literal(True)),
    "CREATE COLLECTION IF NOT EXISTS c WITH (Strip_Salts = TRUE)": s.CreateCollection(
        C, True, (s.Option("strip_salts", s.Literal(True)),)
    ),
    "CREATE COLLECTION if": s.CreateCollection(s.Name("if")),
    "DROP COLLECTION IF EXISTS c": s.DropCollection(C, if_exists=True),
    "CREATE INDEX ON c WITH (encoder = gcn, seed = $g)": s.CreateIndex(
        C, (s.Option("encoder", s.Literal("gcn")), s.Option("seed", G))
    ),
    "PLAN SHOW COLLECTIONS": s.Plan(s.ShowCollections()),
    "PROFILE SHOW INDEX ON c": s.Plan(s.ShowIndex(C), run=True),
}


@pytest.mark.parametrize(("text", "tree"), STATEMENTS.items())
def test_statements(text, tree):
    assert parse(text, SETTINGS) == tree


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a OR NOT b == 1 AND x", s.Or((A, s.And((s.Not(s.Comparison("=", B, ONE)), X))))),
        ("a -1 + b*2", s.Arithmetic(A, (("-", ONE), ("+", s.Arithmetic(B, (("*", TWO),)))))),
        ("a NOT BETWEEN 1 AND 2 AND b", s.And((s.Not(s.Between(A, ONE, TWO)), B))),
        ("a IN (1, -2)", s.In(A, (ONE, s.Literal(-2)))),
        ("a NOT IN $g", s.Not(s.In(A, G))),
        ("a IS NOT NULL", s.Not(s.IsNull(A))),
        ("a LIKE 'it''s%'", s.Like(A, s.Literal("it's%"))),
        ("NOT HAS CONCEPT 1", s.Not(s.HasConcept(ONE))),
        ("contains smarts $g", s.ContainsSmarts(G)),
        ("ABS(-Query.Properties.x)", s.Absolute(s.Negative(s.Field("x", True, True)))),
        ("COUNT(*)", s.Aggregate("count", None)),
        ("`a``b c`", s.Field("a`b c")),
    ],
)
def test_expressions(text, tree):
    assert expression(text) == tree


def test_literals_keep_their_types():
    texts = ["1", "1.0", "true", "1e0", "-2.5E-3", "NULL", "''", "0" * 5000, str(-(2**63))]
    values = [1, 1.0, True, 1.0, -0.0025, None, "", 0, -(2**63)]
    assert [repr(expression(text).value) for text in texts] == [repr(value) for value in values]


NAMES = (
    "notes index count order group graph smiles query limit min plan exact properties contains has "
    "set desc from where if concept größe 活性 हिन्दी ſelect"
)


@pytest.mark.parametrize("name", NAMES.split())
def test_keywords_and_unicode_are_names_where_unambiguous(name):
    text = "SELECT @ AS @ FROM @ WHERE @ > 1 AND @ IS NULL GROUP BY @ ORDER BY @ DESC LIMIT 2"
    field = s.Field(name)
    assert parse(text.replace("@", name), SETTINGS) == s.Select(
        (s.Output(field, name),),
        s.Name(name),
        s.And((s.Comparison(">", field, ONE), s.IsNull(field))),
        (field,),
        (s.Ordering(field, descending=True),),
        TWO,
    )


def test_output_names():
    text = "SELECT `a b`, properties.x, query.x, COUNT(*), (a+1)*2, ((a)) FROM c"
    names = [output.name for output in parse(text, SETTINGS).outputs]
    assert names == ["a b", "properties.x", "query.x", "count(*)", "(a + 1) * 2", "a"]


def nodes(part):
    if isinstance(part, s.Node):
        yield part
        part = tuple(vars(part).values())
    if isinstance(part, tuple):
        for item in part:
            yield from nodes(item)


def test_every_node_has_a_position():
    for text in [*STATEMENTS, WHERE + "a NOT IN (1)"]:
        assert all(node.line == 1 and node.column >= 1 for node in nodes(parse(text, SETTINGS)))
    where = expression("'x\ny' = a -- why\r\n  OR (b)")
    positions = [(node.line, node.column) for node in walk(where)]
    assert positions == [(1, 21), (1, 21), (1, 21), (2, 6), (3, 7)]


# The caret marks where the error should point.
@pytest.mark.parametrize(
    ("marked", "message"),
    [
        ("^", "Expected CANCEL, COUNTERFACTUAL,"),
        ("^SELCT a FROM c", "Did you mean SELECT?"),
        ("SELECT a ^FORM c", "Expected an operator, AS, FROM or ',', but found 'FORM'. Did you"),
        ("SELECT a, FROM ^c", "'FROM' was read as a name"),
        ("SELECT a FROM c\nWHERE a =^ -- what?\n", "an expression, but found the end"),
        ("SELECT a FROM c ^OFFSET 1", "right after LIMIT"),
        ("SELECT a FROM ^'c'", "A name goes without quotes"),
        ("SIMILAR TO $g LIMIT 1\n  ^WHERE a", "WHERE is out of place"),
        ("SIMILAR TO $g ^ON a", "SIMILAR has no ON clause"),
        ("SIMILAR TO $g USING ^funel", "Did you mean FUNNEL?"),
        ("SIMILAR TO ^'CCO'", "Expected GRAPH, SMILES or a $parameter"),
        ("SIMILAR TO SMILES ^CCO", "Text goes in single quotes"),
        ('SIMILAR TO SMILES ^"CCO"', "single quotes ('CCO'), and an odd name in backticks"),
        ("SIMILAR TO SMILES ^‘CCO’", "curly quote"),
        ("SIMILAR TO SMILES ^'CCO", "no closing '"),
        ("SIMILAR TO ^$", "needs a name"),
        ("DELETE FROM c^;", "WHERE true"),
        ("UPDATE c SET ^query.a = 1", "Write a."),
        ("SHOW COLLECTIONS; ^SHOW COLLECTIONS", "holds one statement"),
        (WHERE + "(a = 1^", "')'"),
        (WHERE + "a = 1 ^ADN b", "Did you mean AND?"),
        (WHERE + "HAS ^3", "Expected CONCEPT"),
        (WHERE + "a^≠1", "Unexpected character '≠'"),
        (WHERE + "^``", "cannot be empty"),
        (WHERE + "^a.b", "`a.b`"),
        (WHERE + "^mean(a)", "The choices are 'abs', 'avg',"),
        (WHERE + "^abs(a, b)", "one argument"),
        (WHERE + "^sum(*)", "Only count"),
        (WHERE + "^3d", "not a number"),
        (WHERE + f"^{2**63}", "64 bits"),
        (WHERE + "^1e999", "too large"),
        (WHERE + "\n'a^\0'", "U+0000"),
        pytest.param(WHERE + "^" + "9" * 5000, "64 bits", id="5,000 digits"),
        pytest.param(WHERE + "'^\ud800'", "U+D800", id="surrogate"),
    ],
)
def test_syntax_errors(marked, message):
    error = failure(marked.replace("^", ""))
    lines = marked.partition("^")[0].split("\n")
    assert (error.code, error.line, error.column) == (
        "syntax_error",
        len(lines),
        len(lines[-1]) + 1,
    )
    assert message in error.message


def test_an_option_is_given_once():
    assert failure("CREATE INDEX ON c WITH (a = 1, A = 2)").code == "invalid_option"


@pytest.mark.parametrize(
    ("opening", "closing"), [("(", ")"), ("NOT ", ""), ("- ", ""), ("abs(", ")"), ("a IN (", ")")]
)
def test_nesting_is_limited(opening, closing):
    deepest = Settings(max_nesting=100)
    tree = expression(opening * 100 + "a" + closing * 100, deepest)
    assert unparse(expression(unparse(tree), deepest)) == unparse(tree)
    for levels in (51, 100, 10_000):
        assert failure(WHERE + opening * levels + "a" + closing * levels).code == "limit_exceeded"


def test_operators_between_parentheses_count_as_nesting():
    text = ("a OR " + "NOT " * 40 + "(") * 40 + "a" + ")" * 40
    assert failure(WHERE + text).code == "limit_exceeded"


def test_length_is_limited_even_for_a_cached_statement():
    assert parse("SHOW COLLECTIONS", SETTINGS) is parse("SHOW COLLECTIONS", SETTINGS)
    assert failure("SHOW COLLECTIONS", Settings(max_statement_chars=15)).code == "limit_exceeded"


@pytest.mark.parametrize("joiner", [" AND ", " OR ", " + ", " - ", ", "])
def test_long_chains_are_shallow(joiner):
    text = f"a IN ({joiner.join(['b'] * 5000)})"
    tree = expression(text)
    assert sum(node == B for node in walk(tree)) == 5000
    assert unparse(tree) == text


def test_threads_share_the_parser():
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(expression, (f"a = {number}" for number in range(300))))
    assert [tree.right.value for tree in trees] == list(range(300))


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("((a) + (b * x)) - (a - b)", "a + b * x - (a - b)"),
        ("(a or b) and (not (x<>1) and a)", "(a OR b) AND NOT x != 1 AND a"),
        ("not (a in (1,null))", "a NOT IN (1, NULL)"),
        ("- -a - -1", "-(-a) - -1"),
        ("`a` = `null`", "a = `null`"),
    ],
)
def test_unparse_is_canonical(text, canonical):
    assert unparse(expression(text)) == canonical


FORMS = (
    "@ OR @|@ AND @|NOT @|-@|@ + @|@ - @|@ * @|@ % @|@ <= @|@ IN (@, @)|@ NOT IN $p|abs(@)|max(@)|"
    "@ BETWEEN @ AND @|@ NOT LIKE 'x'|@ IS NULL|HAS CONCEPT -1|CONTAINS SMARTS $p"
)


def random_expression(rng, levels):
    if levels == 0 or rng.random() < 0.15:
        odd = "".join(rng.choices("a1 '`\\\"-;.\né²", k=rng.randint(1, 4)))
        name = quote_name(rng.choice([odd, "not", "True", "in", *NAMES.split()]))
        field = rng.choice(["", "query.", "properties.", "query.properties."]) + name
        number = rng.choice(["3", "-3", "1e-7", "-0.0", "1e22"])
        return rng.choice([field, field, number, quote_text(odd), "$p", "NULL", "count(*)"])
    first, *rest = rng.choice(FORMS.split("|")).split("@")
    return first + "".join(f"({random_expression(rng, levels - 1)}){part}" for part in rest)


def test_unparse_round_trips():
    rng = random.Random(0)
    for _ in range(400):
        tree = expression(random_expression(rng, 4))
        assert repr(expression(unparse(tree))) == repr(tree)


def test_mangled_statements_only_raise_our_error():
    rng = random.Random(0)
    seeds = [*STATEMENTS, *(WHERE + random_expression(rng, 2) for _ in range(15))]
    pieces = [*" ".join(seeds).split(), *"'`\"();.-$\0\udfff“²\n", "--", "1e", "NOT"]
    parsed = 0
    for _ in range(2000):
        words = rng.choice(seeds).split()
        for _ in range(rng.randint(1, 2)):
            start = rng.randrange(len(words) + 1)
            words[start : start + rng.randint(0, 1)] = rng.choices(pieces, k=rng.randint(0, 2))
        text = rng.choice([" ", " ", " ", ""]).join(words)
        assert all(statement in text for statement in split(text))
        with contextlib.suppress(Error):
            parsed += isinstance(parse(text, SETTINGS), s.Statement)
    assert 100 < parsed < 1000


def test_split():
    script = "-- a; b\nSELECT ';''', `;` -- ;\nFROM c;; -- only this;\n;SHOW COLLECTIONS; x 'a;"
    assert split(script) == ["SELECT ';''', `;` -- ;\nFROM c", "SHOW COLLECTIONS", "x 'a;"]
    assert split(" -- nothing") == []


def test_is_complete():
    assert all(map(is_complete, ["a;", "a; -- done\n", "'--';", 'a = "it\'s";']))
    assert not any(map(is_complete, ["", "a", "a; b", "a -- ;", "a ';", "a `;", "'a'';"]))


def test_importing_builds_no_parser():
    check = "from cfgdb.cfql import parser; assert parser._grammar.cache_info().currsize == 0"
    subprocess.run([sys.executable, "-c", check], check=True)
