"""Says, in a user's words, why a statement does not match the grammar."""

from collections.abc import Sequence
from difflib import get_close_matches

from cfgdb.cfql.lexer import Lexeme, excerpt
from cfgdb.errors import Error

History = Sequence[tuple[Lexeme, str]]
"""The lexemes that matched, each with the terminal that it was read as."""

_END = "the end of the statement"
_DESCRIPTIONS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "TEXT": "text in single quotes",
    "PARAMETER": "a $parameter",
    "$END": _END,
}

# When all of a family is expected, one phrase stands for it, and for any of its relatives too.
_VALUES = {"NUMBER", "TEXT", "PARAMETER", "TRUE", "FALSE", "NULL"}
_OPERANDS = _VALUES | {"NAME", "(", "-"}
_ARITHMETIC = {"+", "-", "*", "/", "%"}
_TESTS = {"=", "!=", "<", "<=", ">", ">=", "NOT", "IN", "BETWEEN", "LIKE", "IS"}
_FAMILIES: tuple[tuple[str, set[str], set[str]], ...] = (
    ("an expression", _OPERANDS, {"NOT", "HAS", "CONTAINS"}),
    ("a value", _VALUES, set()),
    ("an operator", _ARITHMETIC, _TESTS | {"AND", "OR", ".", "("}),
)

_CLAUSES = {
    "COUNTERFACTUAL": ("IN", "ON", "WHERE", "WITHIN", "USING", "LIMIT", "RETURN"),
    "PAIRS": ("IN", "ON", "WHERE", "WITHIN", "LIMIT", "RETURN"),
    "RULES": ("IN", "ON", "WHERE", "WITHIN", "LIMIT"),
    "EXPLAIN": ("IN", "RETURN"),
    "TRAIN": ("ON", "WHERE", "WITH"),
    "SIMILAR": ("IN", "WHERE", "WITHIN", "USING", "LIMIT", "RETURN"),
    "SELECT": ("FROM", "WHERE", "GROUP BY", "ORDER BY", "LIMIT", "OFFSET"),
    "UPDATE": ("SET", "WHERE"),
    "DELETE": ("FROM", "WHERE"),
}
_CLAUSE_WORDS = {clause.split()[0] for clauses in _CLAUSES.values() for clause in clauses}


def diagnose(found: Lexeme, expected: set[str], history: History) -> Error:
    """The error for meeting `found` where only the `expected` keywords, symbols or kinds fit."""
    message = f"Expected {_list_choices(expected)}, but found {_describe(found)}."
    hint = (
        _missing_filter(found, expected, history)
        or _plan_meant(found, history)
        or _misplaced_clause(found, expected, history)
        or _keyword_read_as_name(history)
        or _mistyped_keyword(found, expected)
        or _missing_quotes(found, expected)
    )
    return found.error(f"{message} {hint}" if hint else message)


def _describe(found: Lexeme) -> str:
    if found.ends_statement:
        return _END
    if found.kind == "text":
        return f"the text {excerpt(found.value)!r}"
    return repr(excerpt(found.source))


def _list_choices(expected: set[str]) -> str:
    phrases = []
    for phrase, family, relatives in _FAMILIES:
        if family <= expected:
            phrases.append(phrase)
            expected = expected - family - relatives
    phrases += _keywords(expected)
    phrases += sorted(repr(symbol) for symbol in expected if not symbol[-1].isalpha())
    phrases += [phrase for terminal, phrase in _DESCRIPTIONS.items() if terminal in expected]
    *others, last = phrases
    return f"{', '.join(others)} or {last}" if others else last


def _keywords(expected: set[str]) -> list[str]:
    return sorted(word for word in expected if word.isalpha() and word not in _DESCRIPTIONS)


def _command(history: History) -> str | None:
    return next((terminal for _, terminal in reversed(history) if terminal in _CLAUSES), None)


def _missing_filter(found: Lexeme, expected: set[str], history: History) -> str | None:
    if found.ends_statement and expected == {"WHERE"} and _command(history) == "DELETE":
        return "To delete every graph, write WHERE true."
    return None


def _plan_meant(found: Lexeme, history: History) -> str | None:
    """In SQL, EXPLAIN is what shows a statement's operators."""
    words = [terminal for _, terminal in history] + [found.spelling]
    statements = {*_CLAUSES, "INSERT", "UPSERT", "CREATE", "DROP", "SHOW", "ANALYZE"}
    if words[0] == "EXPLAIN" and len(words) <= 3 and statements.intersection(words[1:2]):
        return (
            "EXPLAIN finds the cause of a graph's outcome. To see how a statement runs, use PLAN."
        )
    return None


def _misplaced_clause(found: Lexeme, expected: set[str], history: History) -> str | None:
    command = _command(history)
    between_clauses = "$END" in expected or expected & {"FROM", "SET", "WHERE"}
    if command is None or found.spelling not in _CLAUSE_WORDS or not between_clauses:
        return None
    clauses = _CLAUSES[command]
    if found.spelling == "OFFSET" and found.spelling in clauses:
        return "OFFSET comes right after LIMIT, as in LIMIT 10 OFFSET 20."
    if any(clause.split()[0] == found.spelling for clause in clauses):
        problem = f"{found.spelling} is out of place"
    else:
        problem = f"{command} has no {found.spelling} clause"
    return f"{problem}: the clauses come once each, in the order {', '.join(clauses)}."


def _keyword_read_as_name(history: History) -> str | None:
    """In `SELECT id, FROM c`, FROM passes for a field, and the match fails one word too late."""
    if history:
        previous, terminal = history[-1]
        if terminal == "NAME" and previous.spelling in _CLAUSE_WORDS | {"AND", "OR"}:
            return f"{previous.source!r} was read as a name: is something missing before it?"
    return None


def _mistyped_keyword(found: Lexeme, expected: set[str]) -> str | None:
    if close := get_close_matches(excerpt(found.spelling), _keywords(expected), n=1, cutoff=0.65):
        return f"Did you mean {close[0]}?"
    return None


def _missing_quotes(found: Lexeme, expected: set[str]) -> str | None:
    if found.kind == "word" and "TEXT" in expected:
        return "Text goes in single quotes."
    if found.kind == "text" and "NAME" in expected:
        return "A name goes without quotes, or in backticks."
    return None
