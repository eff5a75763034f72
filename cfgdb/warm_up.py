"""Run each kind of statement once, so that its kernels are compiled before a user waits."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

import numpy as np

import cfgdb
from cfgdb.edits.search import align
from cfgdb.formats.objects import to_graph
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings

MODULES = ["cfgdb.clients.cli", "cfgdb.server.app", "cfgdb.explainer.training"]
MOLECULES = [
    {"smiles": f"{group}c1ccc({other})cc1", "label": number % 2}
    for number, group in enumerate(["C", "N", "O", "CO", "CC(=O)", "FC(F)(F)"])
    for other in ["F", "Cl", "C#N", "C2CC2", "OCC"]
]
SEARCHES = [
    "CREATE COLLECTION c",
    "INSERT INTO c $all",
    "COUNTERFACTUAL OF $one LIMIT 3 RETURN concept_edits",
    "COUNTERFACTUAL OF $one USING scan RETURN id",
    "COUNTERFACTUAL OF $one USING funnel RETURN id",
    "COUNTERFACTUAL OF $all LIMIT 1 RETURN id",
    "COUNTERFACTUAL PAIRS RETURN id",
]
DIFFERENCES = ["COUNTERFACTUAL OF $one RETURN change, edits, picture", "COUNTERFACTUAL RULES"]
PARAMS = {"all": MOLECULES, "one": MOLECULES[0]}


def compile_edits() -> None:
    """Half of all the compiling, and it needs no index, so it can have a core of its own."""
    pair = "C1CC1.C1CC1", "C1CCCCC1"  # Alike around every atom, so that every stage has to run.
    query, hit = (to_graph({"smiles": each}, MoleculeOptions(), Settings()) for each in pair)
    align(query, hit, np.zeros((6, 6), np.float32), {})


def main() -> None:
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as other_core,
        tempfile.TemporaryDirectory() as folder,
        cfgdb.connect(folder) as db,
    ):
        edits = other_core.submit(compile_edits)
        for module in MODULES:
            import_module(module)
        for statement in SEARCHES:
            db.query(statement, PARAMS)
        edits.result()
        for statement in DIFFERENCES:
            db.query(statement, PARAMS)


if __name__ == "__main__":
    main()
