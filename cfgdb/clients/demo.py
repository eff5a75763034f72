"""A first look at cfgdb, on a real series of analogues that ships inside RDKit."""

import csv
import shlex
import shutil
import sys
import webbrowser
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from threading import Thread
from typing import Any

from cfgdb.clients.client import Client, connect
from cfgdb.clients.display import progress_bar, say, show_result
from cfgdb.clients.report import Section, write_page
from cfgdb.clients.scripts import with_pictures
from cfgdb.errors import Error

ASSAY = "CHEMBL2321810"
ACTIVE_FROM = 7
MOLECULE, MOST_ACTIVE = "1520012", "1519813"
REPORT = "report.html"

TOUR = [
    (
        "Start from one inactive molecule.",
        f"SELECT id, label, activity, smiles FROM chembl WHERE id = '{MOLECULE}'",
    ),
    (
        "Which real molecules are most like it, but active, and what differs?",
        f"COUNTERFACTUAL OF GRAPH '{MOLECULE}' IN chembl LIMIT 3",
    ),
    (
        "Which are most like it, but differ in measured activity by 2 or more?",
        f"COUNTERFACTUAL OF GRAPH '{MOLECULE}' IN chembl ON activity BY 2 LIMIT 3",
    ),
    (
        "A molecule that is not stored has no outcome, so WHERE says which is wanted.",
        "COUNTERFACTUAL OF SMILES 'N#Cc1cc(S(=O)(=O)Nc2nccs2)ccc1Oc1ccccc1' IN chembl "
        "WHERE label = 'active' LIMIT 3",
    ),
    (
        "Where are the activity cliffs of the whole series?",
        "COUNTERFACTUAL PAIRS IN chembl ON activity BY 2 LIMIT 3",
    ),
    (
        "Which changes move the activity again and again?",
        "COUNTERFACTUAL RULES IN chembl ON activity BY 1 LIMIT 5",
    ),
    (
        "Train a network on the series, to ask which part of a molecule causes its outcome.",
        "TRAIN EXPLAINER ON chembl",
    ),
    (
        "Which part makes the most active molecule active?",
        f"EXPLAIN GRAPH '{MOST_ACTIVE}' IN chembl",
    ),
    (
        "Do its nearest inactive molecules differ from it in that part, or elsewhere?",
        f"EXPLAIN COUNTERFACTUAL OF GRAPH '{MOST_ACTIVE}' IN chembl LIMIT 3 "
        "RETURN id, prediction, change, overlap, picture",
    ),
]


def run_demo(folder: Path) -> None:
    sections = []
    with connect(folder) as db:
        _load_series(db, folder)
        for question, statement in TOUR:
            say()
            say(question, "bold")
            say(statement, "cyan")
            say()
            with progress_bar() as progress:
                result = db.query(with_pictures(statement), progress=progress)
            show_result(replace(result, columns=[c for c in result.columns if c != "picture"]))
            sections.append(Section(with_pictures(statement), result, question))
    write_page(folder / REPORT, sections)
    say()
    say(f"To see these answers drawn, open {(folder / REPORT).resolve().as_uri()}", "bold")
    _suggest_commands(shlex.quote(str(folder)))


def serve_demo(folder: Path, port: int) -> None:
    from cfgdb.server.serve import serve

    with connect(folder) as db:
        # Loading again would replace the graphs that a trained explainer cites.
        if not any(
            row["name"] == "chembl" and row["graphs"] for row in db.query("SHOW COLLECTIONS")
        ):
            _load_series(db, folder)
        say("Preparing the first search. On a new machine, that compiles for about 30 s.", "dim")
        with progress_bar() as progress:
            db.query("SIMILAR TO SMILES 'c1ccccc1' IN chembl", progress=progress)
    serve(folder, "127.0.0.1", port, on_ready=_open_console)


def _open_console(url: str) -> None:
    gallery = f"{url}/#/gallery?in=chembl"
    say(f"Opening {gallery} in a browser. Ctrl-C stops the server.", "bold")
    # Some browsers keep their caller waiting until they close.
    Thread(target=webbrowser.open, args=[gallery], daemon=True).start()


def _load_series(db: Client, folder: Path) -> None:
    molecules = _read_series()
    active = sum(molecule["label"] == "active" for molecule in molecules)
    say(f"Loading {len(molecules):,} molecules into {folder}, as the collection chembl.")
    say(f"They are ChEMBL's assay {ASSAY} (CC BY-SA), as shipped in RDKit's Contrib.", "dim")
    say(
        f"The {active} with a measured activity of {ACTIVE_FROM} or more are labelled active.",
        "dim",
    )
    with progress_bar() as progress:
        db.query("CREATE COLLECTION IF NOT EXISTS chembl")
        db.query("UPSERT INTO chembl $molecules", {"molecules": molecules}, progress=progress)


def _read_series() -> list[dict[str, Any]]:
    data = files("rdkit") / "Contrib" / "FreeWilson" / "data"
    try:
        structures = (data / f"{ASSAY}.smi").read_text().splitlines()
        measurements = (data / f"{ASSAY}_act.csv").read_text().splitlines()
    except OSError:
        raise Error(
            "not_found", f"The demo reads {data}, which this RDKit lacks. PyPI's rdkit has it."
        ) from None
    activity = {row["Name"]: float(row["Act"]) for row in csv.DictReader(measurements)}
    return [
        {
            "id": name,
            "smiles": smiles,
            "label": "active" if activity[name] >= ACTIVE_FROM else "inactive",
            "properties": {"activity": activity[name]},
        }
        for smiles, name in map(str.split, structures)
    ]


def _suggest_commands(folder: str) -> None:
    cfgdb = _program()
    search = f"COUNTERFACTUAL OF GRAPH '{MOLECULE}' IN chembl"
    say()
    say("Try next:", "bold")
    for purpose, arguments in [
        ("Narrow a search", f'query --db {folder} "{search} WHERE node_count < 32"'),
        ("See how it runs", f'query --db {folder} "PROFILE {search}"'),
        ("Type statements, each ended by ;", f"shell --db {folder}"),
        ("Explore it in the web console, at http://127.0.0.1:8470", f"serve --data {folder}"),
        ("See how to load a file of your own", "load --help"),
    ]:
        say(f"  # {purpose}", "dim")
        say(f"  {cfgdb} {arguments}", "cyan")


def _program() -> str:
    """What the user types to run this installation, whose environment may not be activated."""
    started = Path(sys.argv[0])
    if started.stem != "cfgdb":
        return f"{shlex.quote(sys.executable)} -m cfgdb"
    on_path = shutil.which("cfgdb")
    if on_path and Path(on_path).resolve() == started.resolve():
        return "cfgdb"
    return shlex.quote(sys.argv[0])
