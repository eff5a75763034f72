"""The console's views, used as a chemist would."""

import re

from playwright.sync_api import expect

from tests.console.using import MOLECULES, editor, press, run, settle, stock, visit


def test_from_a_file_to_a_counterfactual_an_explanation_and_a_marked_error(page, tmp_path):
    rows = [f"{each['id']},{each['smiles']},{each['label']}" for each in MOLECULES]
    file = tmp_path / "nitro.csv"
    file.write_text("\n".join(["id,smiles,verdict", *rows, "broken,C(,safe"]))
    page.goto("/")
    expect(page.get_by_role("heading", level=1)).to_have_text("No collections yet")
    page.get_by_label("Drop a file").set_input_files(file)
    press(page, "verdict")
    expect(page.get_by_role("columnheader", name="label")).to_be_visible()
    press(page, "Load")
    expect(page.get_by_text("Loaded 40 graphs into nitro")).to_be_visible()
    expect(page.get_by_role("row").last).to_contain_text(re.compile(r"^41.*'C\('"))

    page.get_by_role("link", name="Open the gallery").click()
    page.get_by_role("link", name="m0", exact=True).click()
    nearest = page.locator(".pair").first
    expect(nearest.locator(".change")).to_have_text("[*][N+](=O)[O-] → [*]N")
    expect(nearest.get_by_role("img", name="beside m1")).to_be_visible()
    expect(page.locator(".strip")).to_contain_text("COUNTERFACTUAL OF GRAPH $id IN nitro")
    nearest.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Counterfactuals of m1")
    page.get_by_label("Your walk").get_by_role("link", name="m0").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Counterfactuals of m0")

    page.get_by_role("link", name="Explain its outcome").click()
    page.get_by_label("Most epochs").fill("3")
    # So short a training could end between two looks at it.
    midway = {"state": "running", "stage": "Training", "done": 1, "total": 3}
    page.route("**/v1/jobs/*", lambda route: route.fulfill(json=midway))
    press(page, "Train the explainer")
    expect(page.locator(".training .progress")).to_contain_text("1 of 3")
    page.unroute("**/v1/jobs/*")
    expect(page.get_by_text("Balanced accuracy")).to_be_visible()
    expect(page.get_by_role("img", name="m0 with its cause marked")).to_be_visible()
    expect(page.locator(".evidence .outcome").first).to_have_text(re.compile("toxic|safe"))
    expect(page.get_by_text("of the edits lie in a cause").first).to_be_visible()

    page.get_by_role("link", name="CFQL").click()
    run(page, "SELECT '𝛂', id\nFROM nitro WHERE id = '𝛃' LIMT 3")
    expect(page.locator(".cm-lintRange-error")).to_have_text("LIMT")
    expect(page.get_by_role("alert")).to_contain_text("line 2, column 27")


def test_the_gallery_pages_sorts_and_filters(page, client):
    stock(client)
    visit(page, "gallery")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".graph")).to_have_count(16)
    page.get_by_label("Order").select_option("dose DESC")
    expect(page.locator(".graph").first).to_contain_text("m39")
    page.get_by_label("Outcome").select_option(label="toxic")
    expect(page.get_by_label("Pages")).to_have_text("Page 1 of 1 · 20 graphs")
    page.get_by_label("Substructure").fill("n")
    page.get_by_label("Condition").fill("dose < 2 OR dose > 15")
    press(page, "Apply")
    expect(page.locator(".graph a")).to_have_text(["m32", "m2"])

    visit(page, "gallery", where="dose < 0")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    visit(page, "gallery", where="does < 0")
    expect(page.locator(".strip mark")).to_have_text("does")
    visit(page, "gallery", "gone")
    expect(page.get_by_role("alert")).to_contain_text("no collection “gone”")


def test_a_pasted_smiles_and_a_walk_need_only_the_keyboard(page, client):
    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab does not reach {target}")

    stock(client)
    visit(page, "gallery")
    tab_to(page.get_by_label("Paste a SMILES"))
    page.keyboard.type("Clc1ccccc1N\n")
    expect(page.locator(".pair .outcome")).to_have_text(["toxic"] * 5)
    tab_to(page.get_by_label("Wanted outcome"))
    page.keyboard.press("ArrowUp")
    expect(page.locator(".pair .outcome")).to_have_text(["safe"] * 5)
    expect(page.get_by_label("Wanted outcome")).to_be_focused()

    tab_to(page.locator(".zoom").first)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Counterfactuals of m")).to_be_focused()


def test_every_view_answers_and_fits_a_narrow_window(page, client):
    stock(client)
    page.set_viewport_size({"width": 360, "height": 700})
    for view, settings, expected in [
        ("", {}, "Not trained"),
        ("load", {}, "Drop a file"),
        ("counterfactuals", {"id": "m0", "on": "dose", "by": "15"}, "dose 15"),
        ("pairs", {}, "distance"),
        ("rules", {}, "label safe → toxic"),
        ("explain", {}, "no explainer yet"),
        ("query", {"query": "PROFILE SIMILAR TO GRAPH 'm0'"}, "Rerank"),
        ("concepts", {}, "Concept 0"),
    ]:
        visit(page, view, **settings)
        expect(page.locator("main")).to_contain_text(expected)
        assert page.get_by_role("alert").all_inner_texts() == []
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
    page.get_by_role("link", name="Concept 0", exact=True).click()
    expect(page.locator(".strip")).to_contain_text("HAS CONCEPT $concept")


def test_the_editor_completes_remembers_and_draws_a_profile(page, client):
    stock(client)
    visit(page, "query")
    page.get_by_label("Parameters").fill('{"least": 19}')
    editor(page).focus()
    for typed, offered in [("sel", "SELECT"), (" dos", "dose"), (" FROM ", "c")]:
        page.keyboard.type(typed)
        page.keyboard.press("Control+Space")
        page.get_by_role("listbox").get_by_role("option", name=offered).first.click()
    page.keyboard.type(" WHERE dose > $l")
    page.get_by_role("option", name="$least").click()
    press(page, "Run")
    expect(page.get_by_role("cell")).to_have_text(["19.5"])

    run(page, "PROFILE SELECT id FROM c WHERE dose < 2")
    expect(page.get_by_label("Operators").locator("li li li")).to_contain_text("Scan")
    page.reload()
    page.locator(".history button").last.click()
    expect(editor(page)).to_have_text("SELECT dose FROM c WHERE dose > $least")
    expect(page.get_by_label("Parameters")).to_have_value('{"least": 19}')

    run(page, "SHOW JOBS", "{least")
    expect(page.get_by_role("alert")).to_contain_text("The parameters are not JSON")


def test_a_statement_can_be_tried_again_stopped_and_left(page, client):
    stock(client)
    page.route("**/v1/query", lambda route: route.abort(), times=1)
    visit(page, "gallery")
    expect(page.get_by_role("alert")).to_contain_text("No answer came from the server")
    press(page, "Try again")
    settle(page)
    expect(page.locator(".graph")).to_have_count(24)

    def hold_pairs(route):
        if "PAIRS" not in route.request.post_data:
            route.continue_()

    page.route("**/v1/query", hold_pairs)
    page.get_by_role("link", name="Pairs").click()
    press(page, "Stop")
    expect(page.get_by_role("alert")).to_contain_text("You stopped the statement.")
    with page.expect_request(lambda request: "PAIRS" in (request.post_data or "")):
        press(page, "Try again")
    with page.expect_event("requestfailed", lambda request: "PAIRS" in request.post_data):
        page.get_by_role("link", name="all collections").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Collections")
