"""Runs statements in turn and prints their answers, for `cfgdb query` and the shell."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from cfgdb.cfql.lexer import Lexeme, scan, split
from cfgdb.clients.client import Client
from cfgdb.clients.display import progress_bar, report_failure, show_result
from cfgdb.errors import Error
from cfgdb.server.protocol import answer_body


def run_script(
    db: Client,
    script: str,
    collection: str | None,
    params: Mapping[str, Any] | None = None,
    as_json: bool = False,
) -> bool:
    """Whether every statement succeeded. None runs after a failure, as it may rely on that one."""
    for number, (statement, start) in enumerate(zip(split(script), _starts(script), strict=True)):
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
    return True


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
