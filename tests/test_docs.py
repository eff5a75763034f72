"""Every ```sql example in the documentation runs on the demo's data, in the order written."""

import re
from pathlib import Path

import pytest

import cfgdb
from cfgdb.cfql import split
from cfgdb.clients.demo import _read_series
from cfgdb.engine.fields import GRAPH_DETAILS, HIT_DETAILS
from cfgdb.engine.table import BUILT_IN
from cfgdb.graph import MoleculeOptions
from cfgdb.index.options import IndexOptions

ROOT = Path(__file__).parent.parent
MANUAL = ROOT / "docs" / "cfql.md"
# The parameters that examples may use.
PARAMS = {
    "g": {"smiles": "N#Cc1cc(S(=O)(=O)Nc2nccs2)ccc1Oc1ccccc1", "label": "inactive"},
    "ids": ["1520012", "1520011"],
    "rows": [{"id": "ethanol", "prediction": 0.9}],
    "graphs": [{"id": "ethanol", "smiles": "CCO", "label": 0}],
}


def examples(page):
    blocks = re.findall(r"^```sql\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [statement for block in blocks for statement in split(block)]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(page)]


@pytest.fixture
def demo(tmp_path):
    with cfgdb.connect(tmp_path) as db:
        db.query("CREATE COLLECTION chembl")
        db.query("INSERT INTO chembl $molecules", {"molecules": _read_series()})
        yield db


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_find_something(demo, page):
    for statement in examples(page):
        assert demo.query(statement, PARAMS).rows, statement


def test_the_manual_names_every_field_and_option():
    names = [*BUILT_IN, *GRAPH_DETAILS, *HIT_DETAILS]
    names += [*IndexOptions.model_fields, *MoleculeOptions.__annotations__]
    manual = MANUAL.read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in manual] == []
