"""COUNTERFACTUAL PAIRS: beside brute force, on conflicting duplicates, and on activity cliffs."""

import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import combinations
from pathlib import Path
from time import perf_counter

from rdkit import Chem, RDLogger

from benchmarks.harness import arguments, loaded, print_row
from tests.oracle import Oracle

POTENCY = "`y [pEC50/pKi]`"


def brute_force(data: Path) -> None:
    with loaded(data, "MUTAG") as db:
        oracle = Oracle(db, "graphs")
        labels = {row["id"]: row["label"] for row in db.query("SELECT id, label FROM graphs")}
        ids = (
            pair for pair in combinations(sorted(labels), 2) if len({*map(labels.get, pair)}) > 1
        )
        wanted = sorted((round(oracle.distance(a, b), 4), a, b) for a, b in ids)
        for limit in (10, 1000, len(wanted)):
            found = db.query(f"COUNTERFACTUAL PAIRS LIMIT {limit} RETURN distance, query, id")
            same = sum(
                tuple(r.values()) == pair for r, pair in zip(found, wanted[:limit], strict=True)
            )
            print(f"MUTAG: {same:,} of the closest {limit:,} pairs are those of brute force")


def duplicates(data: Path) -> None:
    with loaded(data, "BBBP") as db:
        groups = defaultdict(list)
        for row in db.query("SELECT id, label, smiles FROM graphs"):
            groups[Chem.CanonSmiles(row["smiles"])].append(row)
        conflicts = {
            frozenset((a["id"], b["id"]))
            for group in groups.values()
            for a, b in combinations(group, 2)
            if a["label"] != b["label"]
        }
        pairs = db.query("COUNTERFACTUAL PAIRS WITHIN 0 RETURN query, id")
        found = {frozenset(row.values()) for row in pairs}
        print(
            f"BBBP: {len(conflicts & found)} of {len(conflicts)} conflicting duplicates, ", end=""
        )
        print(f"among {len(found)} pairs at distance 0\n")


def cliffs(data: Path) -> None:
    started = perf_counter()
    with loaded(data, "CHEMBL234_Ki") as db:
        db.query("CREATE INDEX ON graphs")
        preparation = perf_counter() - started
        molecules = db.query("SELECT id, smiles, cliff_mol FROM graphs").rows
        flagged = {row["id"] for row in molecules if row["cliff_mol"]}
        columns = "pairs", "molecules", f"of {len(flagged):,} flagged", "seconds"
        print_row("step", *columns, header=True)
        print_row("cfgdb load and index", "", "", "", f"{preparation:.1f}")
        for within in (4, 6, 8, 10):
            pairs = db.query(
                f"COUNTERFACTUAL PAIRS ON {POTENCY} BY 1 WITHIN {within} RETURN query, id"
            )
            found = {graph_id for row in pairs for graph_id in row.values()}
            counts = (f"{len(each):,}" for each in (pairs, found, found & flagged))
            print_row(f"`WITHIN {within}`", *counts, f"{pairs.stats['elapsed_ms'] / 1000:.1f}")

    with tempfile.TemporaryDirectory() as folder:
        lines = (f"{row['smiles']} {row['id']}\n" for row in molecules)
        Path(folder, "all.smi").write_text("".join(lines))
        for step in ("fragment all.smi -j 1 -o all.fragdb", "index all.fragdb -o all.mmpdb"):
            started = perf_counter()
            command = [str(Path(sys.executable).with_name("mmpdb")), "--quiet", *step.split()]
            subprocess.run(command, cwd=folder, check=True)
            print_row(f"mmpdb {step.split()[0]}", "", "", "", f"{perf_counter() - started:.1f}")


if __name__ == "__main__":
    given = arguments(__doc__).parse_args()
    RDLogger.DisableLog("rdApp.warning")
    for benchmark in (brute_force, duplicates, cliffs):
        benchmark(given.data)
