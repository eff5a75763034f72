"""The `cfgdb` command, called in this process to spare each test the import of torch."""

import io
import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import cfgdb
from cfgdb.clients.cli import build_parser, main
from cfgdb.clients.shell import run_shell
from tests.test_report import Page

CSV = "name,smiles,active\nethanol,CCO,1\nbroken,C(,0\npropanol,CCCO,0\n"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in a folder with set.csv, and give its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    Path("set.csv").write_text(CSV)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return main(arguments), *capsys.readouterr()

    return run


@pytest.fixture
def loaded(run, monkeypatch):
    monkeypatch.setenv("CFGDB_DB", "db")
    run("load", "set.csv", "--collection", "c", "--label", "active", "--id", "name")


def test_load_reports_each_rejection(run):
    status, out, _ = run("load", "set.csv", "--db", "db", "--label", "active")
    assert status == 0
    assert out.startswith("Loaded 2 graphs into set, and rejected 1 record.\n  record 2: ")

    report = json.loads(run("load", "set.csv", "--db", "db", "--collection", "d", "--json")[1])
    assert (report["collection"], report["loaded"]) == ("d", 2)
    assert report["rejected"][0]["position"] == 2


def test_a_dry_run_shows_a_table_and_leaves_no_database(run):
    status, out, _ = run("load", "set.csv", "--db", "db", "--id", "name", "--dry-run")
    lines = out.splitlines()
    assert status == 0
    assert set(lines[0].split()) == {"id", "label", "smiles", "node_count", "edge_count", "active"}
    assert lines[2].split() == ["ethanol", "CCO", "3", "2", "1"]
    assert "Would load 2 graphs into set, and reject 1 record." in lines
    assert not Path("db").exists()


def test_set_then_export(run, loaded):
    Path("p.csv").write_text("key,p\nethanol,-0.5\nwater,1\n")
    status, out, err = run("set", "p.csv", "--collection", "c", "--id", "key")
    assert (status, out) == (0, "Updated 1 graph, and found no graph for 1 id.\n")
    assert "'water'" in err
    status, out, _ = run("export", "out.csv", "--collection", "c", "--where", "p < 0")
    assert (status, out) == (0, "Exported 1 graph to out.csv.\n")
    assert Path("out.csv").read_text() == "id,smiles,label,p\nethanol,CCO,1,-0.5\n"
    assert run("set", "p.csv", "--collection", "c", "--id", "p")[0] == 1


def test_a_table(run, loaded):
    status, out, err = run("query", "SELECT id, node_count FROM c ORDER BY id")
    assert status == 0
    assert out.splitlines() == [
        "id        node_count",
        "────────────────────",
        "ethanol            3",
        "propanol           4",
    ]
    assert err.startswith("2 rows in ")


def test_decimal_points_line_up(run, loaded):
    run("query", "UPDATE c SET x = 1.5; UPDATE c SET x = 12.125 WHERE label = 0")
    lines = run("query", "SELECT x FROM c ORDER BY x")[1].splitlines()
    assert lines[2:] == [" 1.500", "12.125"]


def test_a_wide_row_is_shown_vertically(run, loaded):
    run("query", "CREATE INDEX ON c")
    lines = run("query", "SHOW INDEX ON c")[1].splitlines()
    assert ["node_delete", "0.5"] in [line.split() for line in lines]


def test_a_plan_keeps_its_indentation(run, loaded):
    statement = "PLAN COUNTERFACTUAL OF GRAPH 'ethanol'"
    rows = json.loads(run("query", statement, "--json")[1])["rows"]
    lines = run("query", statement)[1].splitlines()[2:]
    assert all(row["operator"] in line for row, line in zip(rows, lines, strict=True))


def test_stored_text_is_never_markup_or_an_escape_sequence(run, loaded):
    text = json.dumps("[bold]:smile:[/x]\x1b[2J\x9b\n")
    run("query", "UPDATE c SET note = $text", "--param", f"text={text}")
    out = run("query", "SELECT note FROM c LIMIT 1")[1]
    assert out.splitlines()[2:] == [r"[bold]:smile:[/x]\x1b[2J\x9b\n"]


def test_json_has_the_shape_of_an_http_answer(run, loaded):
    statement = "COUNTERFACTUAL OF $g WHERE label != 1 RETURN id, distance"
    arguments = ["--param", 'g={"smiles": "CCCO"}', "--collection", "c", "--json"]
    answer = json.loads(run("query", statement, *arguments)[1])
    assert list(answer) == ["columns", "rows", "stats"]
    assert answer["rows"] == [{"id": "propanol", "distance": 0}]


def test_a_report_has_pictures_and_the_terminal_a_placeholder(run, loaded):
    run("query", "UPDATE c SET picture = '<svg onload=alert(1)>'")
    script = "COUNTERFACTUAL OF GRAPH 'ethanol'; SELECT properties.picture AS picture FROM c"
    status, out, err = run("query", script, "--html", "report.html")
    assert (status, err.splitlines()[-1]) == (0, "Wrote report.html")
    assert out.splitlines()[2].endswith("  <picture>")

    report = Page(Path("report.html").read_text("utf-8"))
    assert ["propanol · label 0" in picture for picture in report.pictures] == [True]
    assert report.texts.count("<svg onload=alert(1)>") == 2


def test_a_failure_writes_no_report(run, loaded):
    status, _, err = run("query", "SIMILAR TO GRAPH 'nobody'", "--html", "report.html")
    assert (status, Path("report.html").exists()) == (1, False)
    assert "RETURN" not in err
    with pytest.raises(SystemExit):
        run("query", "DROP COLLECTION c", "--html", "missing/report.html")
    assert run("query", "SELECT id FROM c")[0] == 0


@pytest.mark.parametrize("command", [["query"], ["query", "--file", "script.cfql"], ["shell"]])
def test_a_script_stops_at_its_first_error_and_points_at_it(run, loaded, command):
    script = (
        "-- SELECT id FROM c WHERE = 1\n"
        "SELECT id FROM c WHERE id != ';' AND label = 1; SELECT id FROM c WHERE = 1;\n"
        "DROP COLLECTION c;"
    )
    Path("script.cfql").write_text(script)
    status, out, err = run(*command, stdin=script)
    assert (status, out.splitlines()[2:]) == (1, ["ethanol"])
    *_, message, line, caret = err.splitlines()
    assert message.startswith("error: line 2, column 72: ")
    assert line[caret.index("^") :] == "= 1;"
    assert run("query", "SELECT id FROM c")[0] == 0


def test_a_json_error_goes_to_stdout(run, loaded):
    status, out, err = run("query", "SELEC", "--json")
    error = json.loads(out)["error"]
    assert (status, err) == (1, "")
    assert (error["code"], error["line"], error["column"]) == ("syntax_error", 1, 1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["query", "SHOW COLLECTIONS"], "There is no database in 'typo'."),
        (["shell"], "There is no database in 'typo'."),
        (["load", "missing.csv"], "Cannot read 'missing.csv': No such file or directory."),
        (["query", "--file", "missing.cfql"], "Cannot read 'missing.cfql'"),
        (["query", " ; "], "There is no statement to run."),
    ],
)
def test_a_mistake_creates_no_database(run, command, message):
    status, out, err = run(*command, "--db", "typo")
    assert (status, out) == (1, "")
    assert err.startswith(f"error: {message}")
    assert not Path("typo").exists()


def test_a_busy_port_is_one_line(run):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        status, _, err = run("serve", "--data", "db", "--port", str(port))
    assert status == 1
    assert err == f"error: Cannot listen on 127.0.0.1:{port}: Address already in use.\n"


def test_a_locked_folder_is_one_line(run):
    with cfgdb.connect("db"):
        status, _, err = run("serve", "--data", "db", "--port", "0")
    assert (status, err.count("\n")) == (1, 1)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_quiet(server_url, flags):
    command = [sys.executable, "-m", "cfgdb", "query", "CREATE COLLECTION c", "--db", server_url]
    with subprocess.Popen(command + flags, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


def test_the_shell_outlives_errors_and_ctrl_c_and_remembers(loaded, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    with (
        cfgdb.connect("db") as db,
        create_pipe_input() as keys,
        create_app_session(keys, DummyOutput()),
    ):
        keys.send_text("SELEC;\rDROP COLLECTION c\x03SELECT id FROM c\rWHERE label = 1;\rexit\r")
        run_shell(db, None)
    out, err = capsys.readouterr()
    assert out.splitlines()[-1] == "ethanol"
    assert "  SELEC;\n  ^\n" in err
    assert "+SELECT id FROM c\n+WHERE label = 1;\n" in (tmp_path / ".cfgdb_history").read_text()


def test_the_demo_can_be_run_again_and_its_suggestions_work(run):
    for _ in range(2):
        status, out, _ = run("demo", "--data", "my demo")
        assert status == 0
    assert out.startswith("Loading 1,017 molecules")
    assert "CC BY-SA" in out
    searches, _, explanations = out.partition("TRAIN EXPLAINER")
    assert sum(line.split()[1:2] == ["active"] for line in searches.splitlines()) == 6
    assert ["prediction", "active"] in map(str.split, explanations.splitlines())
    assert "[*]c1cccs1 → [*]c1nccs1" in out
    report = Path("my demo", "report.html").resolve()
    assert report.as_uri() in out
    assert len(Page(report.read_text("utf-8")).pictures) == 16

    suggestions = out.partition("Try next:\n")[2].splitlines()
    commands = [words[3:] for line in suggestions if (words := shlex.split(line, comments=True))]
    assert [words[0] for words in commands] == ["query", "query", "shell", "serve", "load"]
    for words in commands[:3]:
        status, out, _ = run(*words, stdin="SHOW COLLECTIONS;")
        assert status == 0
        assert out


def test_every_command_and_flag_is_documented():
    page = (Path(__file__).parent.parent / "docs" / "cli.md").read_text()
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        section = page.partition(f"## `cfgdb {name}`")[2].partition("\n## ")[0]
        flags = set(command._option_string_actions) - {"-h", "--help"}
        assert {flag for flag in flags if f"`{flag}" not in section} == set(), name
