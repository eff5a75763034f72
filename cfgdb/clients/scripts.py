"""Runs statements in turn and prints their answers, for `cfgdb query` and the shell."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from cfgdb.cfql import parse, syntax, unparse
from cfgdb.cfql.defaults import default_outputs
from cfgdb.cfql.lexer import Lexeme, scan, split
from cfgdb.clients.client import Client
from cfgdb.clients.display import progress_bar, report_failure, say, show_result
from cfgdb.clients.report import Section, write_page
from cfgdb.errors import Error
from cfgdb.server.protocol import answer_body
from cfgdb.settings import Settings


def run_script(
    db: Client,
    script: str,
    collection: str | None,
    params: Mapping[str, Any] | None = None,
    as_json: bool = False,
    report: Path | None = None,
) -> bool:
    """Whether every statement succeeded. None runs after a failure, as it may rely on that one.

    The page at `report` is written only if they all succeed.
    """
    sections = []
    for number, (statement, start) in enumerate(zip(split(script), _starts(script), strict=True)):
        if report:
            statement = with_pictures(statement)
        try:
            with progress_bar() as progress:
                result = db.query(statement, params, collection=collection, progress=progress)
        except Error as error:
            report_failure(_within_script(error, start), as_json, script)
            return False
        if as_json:
            print(json.dumps(answer_body(result)), flush=True)
        else:
            show_result(result, after_another=number > 0)
        if report:
            sections.append(Section(statement, result))
    if report:
        write_page(report, sections)
        say(f"Wrote {report}", "dim", stderr=True)
    return True


def with_pictures(statement: str) -> str:
    """A search that does not say what to return, made to return pictures too.

    The clause goes at the end, so that an error's position still points at what was typed.
    """
    try:
        tree = parse(statement, Settings())
    except Error:
        return statement  # The database will say what is wrong, under its own limits.
    if not isinstance(tree, syntax.Search | syntax.Pairs | syntax.Explain) or tree.outputs:
        return statement
    may_be_batch = not isinstance(tree, syntax.Pairs) and isinstance(tree.source, syntax.Parameter)
    fields = (unparse(output.expression) for output in default_outputs(tree, may_be_batch))
    return f"{statement} RETURN {', '.join(fields)}, picture"


def _starts(script: str) -> Iterator[Lexeme]:
    for is_gap, lexemes in groupby(scan(script), key=lambda lexeme: lexeme.ends_statement):
        if not is_gap:
            yield next(lexemes)


def _within_script(error: Error, start: Lexeme) -> Error:
    """The error, with its position counted from the script's start instead of the statement's."""
    if error.line is None or error.column is None:
        return error
    column = error.column + (start.column - 1 if error.line == 1 else 0)
    return Error(error.code, error.message, error.line + start.line - 1, column)
