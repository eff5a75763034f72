"""Run each kind of statement once, so that an image holds their compiled kernels and bytecode."""

import tempfile

import cfgdb
import cfgdb.clients.cli
import cfgdb.explainer.training
import cfgdb.server.app
import cfgdb.server.serve

MOLECULES = [
    {"smiles": f"{group}c1ccc({other})cc1", "label": number % 2}
    for number, group in enumerate(["C", "N", "O", "CO", "CC(=O)", "FC(F)(F)"])
    for other in ["F", "Cl", "C#N", "C2CC2", "OCC"]
]
STATEMENTS = [
    "CREATE COLLECTION c",
    "INSERT INTO c $all",
    "COUNTERFACTUAL OF $one LIMIT 3 RETURN change, edits, concept_edits, picture",
    "COUNTERFACTUAL OF $one USING scan",
    "COUNTERFACTUAL OF $one USING funnel",
    "COUNTERFACTUAL OF $all LIMIT 1",
    "COUNTERFACTUAL PAIRS",
    "COUNTERFACTUAL RULES",
]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, cfgdb.connect(folder) as db:
        for statement in STATEMENTS:
            db.query(statement, {"all": MOLECULES, "one": MOLECULES[0]})
