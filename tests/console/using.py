"""What a user does in the console, and some molecules to do it with."""

from itertools import product
from urllib.parse import urlencode

from playwright.sync_api import expect

CORES = ["c1ccccc1", "c1ccncc1", "C1CCCCC1", "C1CCOC1", "CCCC"]
TAILS = ["", "C", "CC", "OC"]
GROUPS = {"[N+](=O)[O-]": "toxic", "N": "safe"}
MOLECULES = [
    {"id": f"m{number}", "smiles": tail + core + group, "label": GROUPS[group]}
    | {"properties": {"dose": number / 2}}
    for number, (tail, core, group) in enumerate(product(TAILS, CORES, GROUPS))
]


def stock(client, graphs=MOLECULES, name="c"):
    client.query(f"CREATE COLLECTION {name}")
    client.query(f"INSERT INTO {name} $graphs", {"graphs": graphs})


def visit(page, view, collection="c", **settings):
    """Open an address, as from a link that someone sent."""
    fragment = f"#/{view}?{urlencode({'in': collection, **settings})}"
    if page.url == "about:blank":
        page.goto(f"/{fragment}")
    else:
        page.evaluate(
            "to => new Promise(done => { onhashchange = () => done(); location.hash = to })",
            fragment,
        )
    settle(page)


def settle(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    expect(page.locator(".progress")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def editor(page):
    return page.get_by_role("textbox", name="Statement")


def run(page, statement, params=""):
    page.get_by_label("Parameters").fill(params)
    editor(page).press("ControlOrMeta+a")
    page.keyboard.insert_text(statement)
    page.keyboard.press("ControlOrMeta+Enter")
    settle(page)


def download(page, name):
    """The name and the text of the file that a button saves."""
    with page.expect_download() as saving:
        press(page, name)
    return saving.value.suggested_filename, saving.value.path().read_bytes().decode("utf-8-sig")
