"""Cuts CFQL text into lexemes, and a script into statements. It knows no keywords."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from cfgdb.errors import Error

# Any letter of any script, with its combining marks, which `\w` leaves out. The class is generous:
# `Lexeme.check` holds a word to Unicode's rule for identifiers.
_LETTER = r"(?: [A-Za-z_] | [^\x00-\x7f\s\ufeff] )"
_PATTERN = re.compile(
    rf"""
      (?P<blank>     [\s\ufeff]+ | --[^\r\n]* )
    | (?P<number>    (?: [0-9]+ (?:\.[0-9]*)? | \.[0-9]+ ) (?: [eE][+-]?[0-9]+ )? (?![\w.]) )
    | (?P<malformed> \.?[0-9][\w.]* )
    | (?P<word>      {_LETTER} (?: {_LETTER} | [0-9] )* )
    | (?P<parameter> \$ (?: {_LETTER} | [0-9] )+ )
    | (?P<text>      (?: '[^']*' )+ )
    | (?P<quoted>    (?: `[^`]*` )+ )
    | (?P<unclosed>  ['`] .* )
    | (?P<symbol>    <> | [<>!=]= | [-+*/%=<>(),.;] )
    | (?P<stray>     "[^"\n]*" | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_CURLY_QUOTES = "‘’‚“”„"
_QUOTING = "Put text in single quotes ('CCO'), and an odd name in backticks (`my field`)."


class Lexeme(NamedTuple):
    """A piece of source. Its `kind` is the name of a group in the pattern above, or "end"."""

    kind: str
    source: str
    offset: int
    line: int
    column: int

    @property
    def value(self) -> str:
        """The source without its quotes, escapes or dollar sign; a symbol in its usual form."""
        if self.kind == "symbol":
            return self.spelling
        if self.kind in ("text", "quoted"):
            quote = self.source[0]
            return self.source[1:-1].replace(quote * 2, quote)
        return self.source.removeprefix("$")

    @property
    def spelling(self) -> str:
        """The keyword or symbol that this could be, as the grammar writes it; else ""."""
        if self.kind == "symbol":
            return {"<>": "!=", "==": "="}.get(self.source, self.source)
        return self.source.upper() if self.kind == "word" and self.source.isascii() else ""

    @property
    def ends_statement(self) -> bool:
        return self.kind == "end" or self.source == ";"

    def error(self, message: str, shift: int = 0) -> Error:
        return Error("syntax_error", message, self.line, self.column + shift)

    def check(self) -> None:
        """Raise if this could be part of no statement."""
        match self.kind:
            case "stray":
                raise self.error(_explain_character(self.source[0]))
            case "malformed":
                raise self.error(
                    f"{excerpt(self.source)!r} is not a number. "
                    "A name that starts with a digit goes in backticks."
                )
            case "unclosed":
                what = "text" if self.source[0] == "'" else "name"
                raise self.error(f"This {what} has no closing {self.source[0]}.")
            case "quoted" if not self.value:
                raise self.error("A name cannot be empty.")
            case "word" | "parameter" if not self.source.isascii():
                for shift, character in enumerate(self.source):
                    as_name = f"_{character}" if shift else character.replace("$", "_")
                    if not as_name.isidentifier():
                        raise self.error(_explain_character(character), shift)


def scan(text: str) -> Iterator[Lexeme]:
    """The lexemes of any text, without blanks or comments, and then one of the kind "end"."""
    line, line_start = 1, 0
    end = Lexeme("end", "", 0, 1, 1)
    for match in _PATTERN.finditer(text):
        source, offset = match.group(), match.start()
        lexeme = Lexeme(str(match.lastgroup), source, offset, line, offset - line_start + 1)
        if "\n" in source:
            line += source.count("\n")
            line_start = offset + source.rindex("\n") + 1
        if lexeme.kind != "blank":
            yield lexeme
            # What is missing at the end belongs right after the last lexeme, not after a comment.
            end = Lexeme("end", "", match.end(), line, match.end() - line_start + 1)
    yield end


def split(script: str) -> list[str]:
    """The statements of a script, without their semicolons or the comments between them."""
    statements = []
    for is_gap, run in groupby(scan(script), key=lambda lexeme: lexeme.ends_statement):
        if not is_gap:
            lexemes = list(run)
            first, last = lexemes[0], lexemes[-1]
            statements.append(script[first.offset : last.offset + len(last.source)])
    return statements


def is_complete(script: str) -> bool:
    """Whether a script ends with a semicolon that is outside any text, name or comment."""
    *lexemes, _end = scan(script)
    return bool(lexemes) and lexemes[-1].source == ";"


def check_characters(text: str) -> None:
    """Refuse NUL and lone surrogates even inside quotes: UTF-8 and C libraries cannot take them."""
    if found := _UNSTORABLE.search(text):
        offset = found.start()
        raise Error(
            "syntax_error",
            f"A statement cannot hold the character U+{ord(found.group()):04X}.",
            text.count("\n", 0, offset) + 1,
            offset - text.rfind("\n", 0, offset),
        )


def excerpt(source: str) -> str:
    """As much of some source as a message should repeat."""
    return source if len(source) <= 40 else f"{source[:40]}…"


def _explain_character(character: str) -> str:
    if character == '"':
        return f"CFQL has no double quotes. {_QUOTING}"
    if character in _CURLY_QUOTES:
        return f"{character} is a curly quote. {_QUOTING}"
    if character == "$":
        return "A parameter needs a name, as in $g."
    return f"Unexpected character {character!r}. {_QUOTING}"
