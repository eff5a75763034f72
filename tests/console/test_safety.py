"""Users' text stays text, an address never writes, and the key stays out of addresses."""

import csv
import json
from io import StringIO
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from cfgdb.cfql import quote_name
from tests.conftest import serving
from tests.console.using import MOLECULES, download, editor, press, run, settle, stock, visit

SCRIPT = "<script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(1)>'
NAME = f"../`'{IMAGE}#?&"
FIELD = f"`-- {SCRIPT}"
ODD = [
    each
    | {
        "id": f"'{IMAGE}{each['id']}",
        "label": {"toxic": SCRIPT, "safe": IMAGE}[each["label"]],
        "properties": {FIELD: number, "picture": "<svg onload=alert(1)/>"},
    }
    for number, each in enumerate(MOLECULES[:12])
]
KEY = "s3cret-ключ"


def assert_only_text(page):
    assert page.get_by_role("alert").all_inner_texts() == []
    assert (
        page.locator("body :is(script, svg, [onerror], img:not(.picture, .brand *))").count() == 0
    )


def test_markup_shows_as_text_in_every_view(page, client):
    stock(client, ODD, quote_name(NAME))
    client.query(f"TRAIN EXPLAINER ON {quote_name(NAME)} WITH (epochs = 1, size = 3)")
    first = ODD[0]["id"]
    for view, settings, expected in [
        ("", {}, [NAME, FIELD, SCRIPT, IMAGE]),
        ("gallery", {"order": f"{quote_name(FIELD)} DESC"}, [first, SCRIPT]),
        ("pairs", {"on": FIELD, "by": 1}, [FIELD, IMAGE]),
        ("counterfactuals", {"id": first, "on": "picture", "find": "similar"}, ["<svg onload"]),
        ("rules", {}, [SCRIPT]),
        ("concepts", {}, [SCRIPT]),
        ("explain", {"id": first}, [first, SCRIPT]),
        ("counterfactuals", {"id": first}, [first, FIELD, "<svg onload"]),
    ]:
        visit(page, view, NAME, **settings)
        for text in expected:
            expect(page.locator("main")).to_contain_text(text)
        settle(page)
        assert_only_text(page)

    source = page.locator(".pair img").first.get_attribute("src")
    picture = ElementTree.fromstring(unquote(source.partition(",")[2]))
    assert any(text.startswith("'\"><img src=x") for text in picture.itertext())
    assert picture.find(".//{*}img") is None


def test_every_example_runs_whatever_the_names(page, client):
    stock(client, ODD, quote_name(NAME))
    visit(page, "query", NAME)
    examples = page.locator(".menu:not(.history) button").all()
    assert len(examples) == 10
    for example in examples:
        example.click()
        settle(page)
        assert_only_text(page)


def test_only_the_servers_pictures_are_shown_as_pictures(page, client):
    stock(client, ODD)
    visit(page, "query", query="SELECT properties.picture AS picture, picture AS x FROM c LIMIT 1")
    stored, drawn = page.get_by_role("cell").all()
    expect(stored).to_have_text("<svg onload=alert(1)/>")
    expect(drawn.get_by_role("img")).to_be_visible()


def test_a_files_name_and_cells_stay_text(page):
    content = f"smiles,{SCRIPT}\nCCO,<b>\n{SCRIPT},1\n".encode()
    visit(page, "load")
    page.get_by_label("Drop a file").set_input_files(
        {"name": "<img src=x onerror=alert(1)>.csv", "mimeType": "text/csv", "buffer": content}
    )
    press(page, SCRIPT)
    expect(page.get_by_role("cell", name="<b>")).to_be_visible()
    assert_only_text(page)
    press(page, "Load")
    expect(page.get_by_text("Loaded 1 graph into <img src=x")).to_be_visible()
    expect(page.get_by_role("cell").last).to_contain_text(SCRIPT)
    assert_only_text(page)


def test_downloads_hold_no_formula_and_lose_no_digit(page, client):
    properties = {"=name": " @SUM(1)", "shift": -1.5, "long": 2**62 + 1, "note": 'a,"b"\nc'}
    stock(client, [{"id": "=1+1", "smiles": "C", "properties": properties}], quote_name(NAME))
    outputs = "id, `=name`, shift, long, note, label, picture"
    visit(page, "query", NAME, query=f"SELECT {outputs} FROM {quote_name(NAME)}")
    name, text = download(page, "CSV")
    assert name == "img-src-x-onerror-alert-1-query.csv"
    assert list(csv.reader(StringIO(text, newline=""))) == [
        ["id", "'=name", "shift", "long", "note", "label"],
        ["'=1+1", "' @SUM(1)", "-1.5", str(2**62 + 1), 'a,"b"\nc', ""],
    ]
    [row] = json.loads(download(page, "JSON")[1])["rows"]
    assert row.items() >= {"id": "=1+1", **properties}.items()


def test_an_address_never_writes(page, client):
    stock(client)
    for statement in ["DROP COLLECTION c", "-- SELECT\nPROFILE DELETE FROM c WHERE id = 'm0'"]:
        visit(page, "query", query=statement)
        expect(page.get_by_role("alert")).to_contain_text("press Run")
    assert client.query("SELECT count(*) AS n FROM c")[0]["n"] == 40
    press(page, "Run")
    settle(page)
    assert client.query("SELECT count(*) AS n FROM c")[0]["n"] == 39

    run(page, "UPDATE c SET dose = dose + $step", '{"step": 1}')
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("press Run")
    expect(editor(page)).to_have_text("UPDATE c SET dose = dose + $step")
    assert client.query("SELECT dose FROM c WHERE id = 'm2'")[0]["dose"] == 2


class TestWithAKey:
    @pytest.fixture
    def url(self, tmp_path):
        with serving(tmp_path, CFGDB_API_KEY=KEY) as (_, url):
            yield url

    def test_the_key_is_asked_for_and_sent_only_in_a_header(self, page):
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        page.goto("/")
        page.get_by_label("API key", exact=True).fill("wrong")
        press(page, "Unlock")
        expect(page.get_by_role("alert")).to_have_text("The server refused that key.")
        page.get_by_label("API key", exact=True).fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_label("Drop a file").set_input_files(
            {"name": "a.csv", "mimeType": "text/csv", "buffer": b"smiles\nCCO\n"}
        )
        expect(page.get_by_role("cell", name="CCO")).to_be_visible()
        assert "s3cret" not in str([*addresses, page.url, page.context.storage_state()])
        press(page, "Lock")
        expect(page.get_by_role("dialog")).to_be_visible()
