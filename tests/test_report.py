"""Results as HTML, and the statements that a report runs."""

from base64 import b64decode
from html.parser import HTMLParser

import pytest

from cfgdb import Result
from cfgdb.clients.cells import lines
from cfgdb.clients.report import Section, page
from cfgdb.clients.scripts import with_pictures

MARKUP = "<svg onload=alert(1)>&"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pictures, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            encoded = dict(attributes)["src"].removeprefix("data:image/svg+xml;base64,")
            self.pictures.append(b64decode(encoded).decode())

    def handle_data(self, text):
        self.texts.append(text)


def test_only_the_engines_pictures_are_drawn():
    row = {"drawn": "<svg>→</svg>", "picture": MARKUP, MARKUP: [MARKUP]}
    result = Result(list(row), [row], {"pictures": ["drawn"], "notes": [MARKUP]})
    for html, copies in (result._repr_html_(), 4), (page([Section(MARKUP, result, MARKUP)]), 6):
        shown = Page(html)
        assert shown.pictures == ["<svg>→</svg>"]
        assert not shown.tags & {"svg", "script"}
        assert sum(MARKUP in text for text in shown.texts) == copies
    assert "drawn=<picture>, picture='<svg" in repr(result)


def test_a_notebook_shows_the_first_rows_and_a_page_all():
    result = Result(["id"], [{"id": f"m{number}"} for number in range(60)], {})
    texts = Page(result._repr_html_()).texts
    assert ("m49" in texts, "m50" in texts) == (True, False)
    assert "60 rows; the first 50 are shown" in texts
    assert "m59" in Page(page([Section("", result)])).texts


@pytest.mark.parametrize("columns", [[], ["id"]])
def test_an_empty_result(columns):
    assert "0 rows" in Page(Result(columns, [], {})._repr_html_()).texts


def test_edits_read_as_lines():
    edits = [
        {"op": "delete_edge", "source": 1, "target": "b"},
        {"op": "add_node", "id": 3, "label": "O"},
        {"op": "set_weight", "source": 1, "target": 2, "old_weight": 1.0, "weight": 2.5},
    ]
    assert lines(edits) == ["delete edge 1–b", "add node 3 (O)", "set weight 1–2 (1.0 → 2.5)"]


@pytest.mark.parametrize(
    ("statement", "fields"),
    [
        ("SIMILAR TO SMILES 'C'", "id, label"),
        ("COUNTERFACTUAL OF $g ON `p Ki` LIMIT 2", "query, id, `p Ki`"),
        ("COUNTERFACTUAL OF GRAPH 'a' ON change", "id, properties.change"),
        ("COUNTERFACTUAL PAIRS", "query, query.label, id, label"),
    ],
)
def test_a_search_without_return_gets_pictures(statement, fields):
    assert with_pictures(statement) == f"{statement} RETURN {fields}, distance, change, picture"


@pytest.mark.parametrize(
    "statement", ["SIMILAR TO $g RETURN id", "PLAN SIMILAR TO $g", "COUNTERFACTUAL RULES", "SELEC"]
)
def test_other_statements_are_left_alone(statement):
    assert with_pictures(statement) == statement
