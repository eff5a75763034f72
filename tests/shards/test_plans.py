"""The single node's golden scripts, and what PLAN and PROFILE show of shards."""

import re

import pytest

from tests.test_golden import GOLDEN, replayed


def operators(block):
    """A plan's lines without their layout."""
    return [re.sub(r"[ └├│]+", " ", line) for line in block.splitlines()]


@pytest.mark.parametrize("script", sorted(GOLDEN.glob("*.cfql")), ids=lambda path: path.stem)
def test_golden_script(db, script):
    """A plan is the single node's with Scatter and Gather in it. All else is the same."""
    for block in script.read_text("utf-8").strip().split("\n\n"):
        actual = replayed(db, block)
        if "\nPLAN " not in f"\n{block}":
            assert actual == block
            continue
        added = [line for line in operators(actual) if re.match("--> (Scatter|Gather) ", line)]
        assert "on 3 shards" in added[-1] or "every shard" in added[-1]
        assert [line for line in operators(actual) if line not in added] == operators(block)


def test_profile_adds_up_the_shards(db):
    replayed(db, "CREATE COLLECTION m; INSERT INTO m $molecules;")
    for statement, expected in {
        "SELECT id FROM m WHERE label = 1 LIMIT 2": {"Scan": 7, "Filter": 3, "Gather": 2},
        "COUNTERFACTUAL OF GRAPH 'phenol' LIMIT 1": {"LabelBuckets": 3, "Gather": 1},
        "DELETE FROM m WHERE label = 0": {"Scan": 7, "Filter": 3},
    }.items():
        profile = db.query(f"PROFILE {statement}")
        rows = {row["operator"].lstrip(" └├│"): row["rows"] for row in profile}
        assert expected.items() <= rows.items()
