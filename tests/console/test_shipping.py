"""How the console reaches a browser. These tests need none."""

import os
import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import httpx
from hatchling.builders.wheel import WheelBuilder

import cfgdb
from cfgdb.cfql.defaults import COMPUTED, EXPLAINED
from cfgdb.engine.table import BUILT_IN

ROOT = Path(__file__).parents[2]
CONSOLE = ROOT / "cfgdb" / "server" / "console"
FILES = sorted(path for path in CONSOLE.rglob("*") if path.is_file())


def test_the_wheel_holds_the_console(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        shipped = {ROOT / name for name in archive.namelist()}
    assert shipped >= {*FILES, CONSOLE / "vendor/codemirror.js", CONSOLE / "vendor/LICENSES.txt"}


def test_every_file_is_served_under_the_policy_and_nothing_else_is(server_url):
    # A link from another site leads to the page, but that site can read no data.
    headers = {"sec-fetch-site": "cross-site"}
    with httpx.Client(base_url=server_url, headers=headers, trust_env=False) as http:
        for path in ["/", *(f"/console/{file.relative_to(CONSOLE).as_posix()}" for file in FILES)]:
            policy = http.get(path).raise_for_status().headers["content-security-policy"]
            assert policy.startswith("default-src 'none'")
            assert "unsafe" not in policy
        assert http.get("/console/%2e%2e/pages.py").status_code == 404
        assert http.get("/console/%2e%2e/metrics").status_code == 404
        assert http.get("/metrics").status_code == 403


def test_the_editor_knows_every_keyword_and_field():
    source = (CONSOLE / "cfql" / "words.js").read_text("utf-8")
    lists = re.findall(r"const (\w+) = [^;]*?words\([`\"]([^`\"]*)", source)
    words = {name: set(text.split()) for name, text in lists}
    grammar = (ROOT / "cfgdb" / "cfql" / "grammar.lark").read_text("utf-8")
    assert words["KEYWORDS"] == set(re.findall(r'"([A-Z]+)"', grammar))
    assert words["STORED_FIELDS"] == set(BUILT_IN)
    assert words["COMPUTED_FIELDS"] == COMPUTED | EXPLAINED


def test_the_demo_serves_its_data_and_opens_a_browser(tmp_path):
    command = [sys.executable, "-m", "cfgdb", "demo", "--serve", "--port", "0", "--data", tmp_path]
    variables = os.environ | {"BROWSER": "echo Browsing %s"}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as demo:
        try:
            opened = next(line for line in demo.stdout if line.startswith("Browsing"))
            url, _, view = opened.split()[1].partition("/#/")
            assert view == "gallery?in=chembl"
            with cfgdb.connect(url) as client:
                [chembl] = client.query("SHOW COLLECTIONS")
            assert (chembl["graphs"], chembl["index_version"]) == (1017, 1)
        finally:
            demo.terminate()
