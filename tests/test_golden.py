"""The scripts in golden/ hold statements, each followed by its answer on lines that start `-->`.

Blank lines separate statements. A comment `-- $name = <JSON>` gives the statement a parameter, and
`$molecules` is golden/molecules.jsonl. To rewrite the answers, and then review them:

    UPDATE_GOLDEN=1 pytest tests/test_golden.py && git diff tests/golden
"""

import json
import os
import re
from pathlib import Path

import pytest

import cfgdb
from cfgdb.cfql import split

GOLDEN = Path(__file__).parent / "golden"
MOLECULES = [json.loads(line) for line in (GOLDEN / "molecules.jsonl").read_text().splitlines()]
PARAMETER = re.compile(r"^-- \$(\w+) = (.*)$", re.MULTILINE)
ANSWER = "-->"


def cell(value):
    if not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    return re.sub(r"device (cpu|cuda)$", "device auto", value)  # CFGDB_DEVICE shows in plans.


def table(result):
    lines = [result.columns, *([cell(row[name]) for name in result.columns] for row in result)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [" | ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def answer(db, statement, params):
    try:
        result = db.query(statement, params)
    except cfgdb.Error as error:
        return [f"{error.code}: {error}"]
    return table(result) + [f"note: {note}" for note in result.stats["notes"]]


def replayed(db, block):
    lines = [line for line in block.splitlines() if not line.startswith(ANSWER)]
    params = {name: json.loads(value) for name, value in PARAMETER.findall(block)}
    for statement in split("\n".join(lines)):
        answered = answer(db, statement, {"molecules": MOLECULES} | params)
        lines += [f"{ANSWER} {line}" for line in answered]
    return "\n".join(lines)


@pytest.mark.parametrize("script", sorted(GOLDEN.glob("*.cfql")), ids=lambda path: path.stem)
def test_script_gives_its_answers(db, script):
    blocks = script.read_text("utf-8").split("\n\n")
    actual = "\n\n".join(replayed(db, block) for block in blocks) + "\n"
    if os.environ.get("UPDATE_GOLDEN"):
        script.write_text(actual, "utf-8")
    assert actual == script.read_text("utf-8")
