"""Feeds lexemes to Lark's LALR parser, deciding on the way which words are keywords."""

from collections.abc import Container, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain, pairwise
from typing import Any

from lark import Lark, Token, Tree, UnexpectedToken
from lark.lexer import Lexer

from cfgdb.cfql import syntax
from cfgdb.cfql.builder import build, too_deep
from cfgdb.cfql.diagnosis import diagnose
from cfgdb.cfql.lexer import Lexeme, check_characters, scan
from cfgdb.settings import Settings

# A longer statement is seldom repeated, and its tree can take megabytes.
_MAX_CACHED_CHARS = 2_000

_TERMINAL_OF_KIND = {
    "word": "NAME",
    "quoted": "NAME",
    "number": "NUMBER",
    "text": "TEXT",
    "parameter": "PARAMETER",
}

# Where a keyword and a name would both fit, the keyword wins. These are the exceptions, which the
# next word settles: `HAS CONCEPT 3`, but `has = 3` and `has IS NULL`.
_CONTINUATIONS = {"HAS": {"CONCEPT"}, "CONTAINS": {"SMARTS"}, "IF": {"NOT", "EXISTS"}}


def parse(text: str, settings: Settings) -> syntax.Statement:
    """The tree of one statement. Raises `syntax_error` or `limit_exceeded`; safe across threads."""
    settings.enforce("max_statement_chars", len(text), "characters in the statement")
    parse_text = _parse_cached if len(text) <= _MAX_CACHED_CHARS else _parse
    return parse_text(text, settings.max_nesting)


def _parse(text: str, max_nesting: int) -> syntax.Statement:
    check_characters(text)
    return build(_match(_limit_nesting(_one_statement(text), max_nesting)), max_nesting)


_parse_cached = lru_cache(maxsize=512)(_parse)


def _one_statement(text: str) -> Iterator[Lexeme]:
    """The lexemes of the only statement, the last being the semicolon or end that closes it."""
    lexemes = scan(text)
    for lexeme in lexemes:
        yield lexeme
        if lexeme.ends_statement:
            break
    for lexeme in lexemes:
        if not lexeme.ends_statement:
            raise lexeme.error("A request holds one statement. Send this one separately.")


def _limit_nesting(lexemes: Iterator[Lexeme], max_nesting: int) -> Iterator[Lexeme]:
    """Stop at once in a run of `(`, `NOT` or `-`. The builder measures the depth that remains."""
    parentheses = prefixes = 0
    for lexeme in lexemes:
        parentheses += (lexeme.source == "(") - (lexeme.source == ")")
        prefixes = prefixes + 1 if lexeme.spelling in ("NOT", "-") else 0
        if max(parentheses, prefixes) > max_nesting:
            raise too_deep(max_nesting, lexeme.line, lexeme.column)
        yield lexeme


def _match(lexemes: Iterator[Lexeme]) -> Tree[Token]:
    parser: Any = _grammar().parse_interactive("")  # Lark leaves most of its methods untyped.
    history: list[tuple[Lexeme, str]] = []
    pairs = pairwise(chain(lexemes, scan("")))
    while True:
        lexeme, following = next(pairs)
        choices = parser.choices()
        if lexeme.source == "-" and following.kind == "number" and "NUMBER" in choices:
            # Where a value starts, a minus is the number's sign: -3 is a constant wherever 3 is.
            lexeme = lexeme._replace(kind="number", source=f"-{following.source}")
            _, following = next(pairs)
        lexeme.check()
        terminal = _terminal(lexeme, following, choices)
        token = Token(terminal, lexeme.value, lexeme.offset, lexeme.line, lexeme.column)
        try:
            tree: Tree[Token] | None = parser.feed_token(token)
        except UnexpectedToken:
            spellings = {name: spelling for spelling, name in _terminals().items()}
            expected = {spellings.get(name, name) for name in parser.accepts()}
            raise diagnose(lexeme, expected, history) from None
        if tree is not None:
            return tree
        history.append((lexeme, terminal))


def _terminal(lexeme: Lexeme, following: Lexeme, choices: Container[str]) -> str:
    """What the grammar should see, given the terminals that the parser has a move for."""
    if lexeme.ends_statement:
        return "$END"
    terminal = _terminals().get(lexeme.spelling)
    if terminal is None:
        return _TERMINAL_OF_KIND[lexeme.kind]
    if lexeme.kind == "word" and "NAME" in choices:
        is_meant = terminal in choices and _continues(lexeme, following)
        return terminal if is_meant else "NAME"
    return terminal


def _continues(keyword: Lexeme, following: Lexeme) -> bool:
    continuations = _CONTINUATIONS.get(keyword.spelling)
    if continuations is None or following.spelling in continuations:
        return True
    # Only a symbol or a keyword can follow a name. `HAS 3` is a mistake, best told as the phrase's.
    return not (following.ends_statement or following.spelling in _terminals())


class _NoLexer(Lexer):
    """Tokens are fed one by one, so Lark need not build a lexer of its own."""

    def __init__(self, _configuration: object) -> None:
        pass

    def lex(self, *_state: Any) -> Iterator[Token]:
        return iter(())


@cache
def _grammar() -> Lark:
    return Lark(
        files("cfgdb.cfql").joinpath("grammar.lark").read_text(encoding="utf-8"),
        start="statement",
        parser="lalr",
        lexer=_NoLexer,
        strict=True,
        propagate_positions=True,
    )


@cache
def _terminals() -> dict[str, str]:
    """Lark's name for each keyword and symbol of the grammar, by spelling."""
    return {terminal.pattern.value: terminal.name for terminal in _grammar().terminals}
