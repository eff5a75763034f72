"""One data set: cfgdb, embedded and over HTTP, beside its peers."""

import shutil
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import DATA_SETS, print_row, sample
from benchmarks.speed import systems as kinds
from benchmarks.speed.apart import Apart, Timed, apart, in_turns
from tests.conftest import serving

OURS, HTTP, SCIPY, POT = "cfgdb", "cfgdb over HTTP", "SciPy scan", "POT funnel"
SLOW = POT, SCIPY


def compare(name: str, given: Namespace) -> None:
    path, label = DATA_SETS[name]
    path = given.data / path
    with TemporaryDirectory() as folder, ExitStack() as stack:
        scratch = Path(folder)

        def start(*recipe: object) -> Apart:
            return stack.enter_context(apart(*recipe))

        ours = start(kinds.Loaded, scratch / "db", [path], label, given.encoder, kinds.SEARCH)
        served = shutil.copytree(scratch / "db", scratch / "served")
        _, url = stack.enter_context(serving(served, CFGDB_LOG="none"))
        systems = {OURS: ours, HTTP: start(kinds.Client, url)}
        if path.suffix == ".csv":
            systems["FPSim2"] = start(kinds.FPSim2, path, scratch / "fingerprints.h5")
            systems["RDKit bulk Tanimoto"] = start(kinds.BulkTanimoto, path)
        systems |= {POT: start(kinds.PotFunnel, url), SCIPY: start(kinds.SciPyScan, url)}

        queries = _queries(ours, "WHERE label = 1" if name == "HIV" else "", given)
        some = slice(None, None, max(len(queries) // given.scans, 1))
        few = queries[some]
        answers = in_turns(systems, {each: few if each in SLOW else queries for each in systems})
        print(f"\n### {name}: {len(queries)} queries, of which POT and SciPy get {len(few)}\n")
        _print_table(systems, answers, queries, some)
        _print_agreement(systems[SCIPY], answers | {OURS: answers[OURS][some]}, few)
        _print_inserts(ours, queries)


def _queries(ours: Apart, where: str, given: Namespace) -> list[kinds.Query]:
    """As a user would send them, so that parsing and encoding are part of the time."""
    ids = [row["id"] for row in ours.call("query", f"SELECT id FROM graphs {where}")]
    chosen = {"ids": sample(ids, given.queries, given.seed)}
    rows = ours.call("query", "SELECT graph FROM graphs WHERE id IN $ids", chosen)
    graphs = sample([row["graph"] for row in rows], len(rows), given.seed)
    return [{k: g[k] for k in ("id", "label", "smiles")} if "smiles" in g else g for g in graphs]


def _print_table(
    systems: dict[str, Apart],
    answers: dict[str, list[Timed]],
    queries: list[kinds.Query],
    some: slice,
) -> None:
    columns = "median ms", "× cfgdb", "p99 ms", "batch, queries/s", "load s", "load CPU s", "MB"
    print_row("system", *columns, header=True)
    for name, system in systems.items():
        times = [answer.ms for answer in answers[name]]
        is_slow = name in SLOW
        ours = median(answer.ms for answer in (answers[OURS][some] if is_slow else answers[OURS]))
        batch = None if is_slow else len(queries) * 1000 / system.each("batch", [[queries]])[0].ms
        seconds, cpu, memory = system.call("costs")
        figures = [
            (median(times), ",.2f"),
            (median(times) / ours, ",.2f"),
            (np.percentile(times, 99), ",.1f"),
            (batch, ",.0f"),
            (seconds, ".1f"),
            (cpu, ".1f"),
            (memory and memory / 1e6, ",.0f"),
        ]
        print_row(name, *("" if value is None else format(value, how) for value, how in figures))


def _print_agreement(scan: Apart, answers: dict[str, list[Timed]], few: list[kinds.Query]) -> None:
    error = 0.0
    for query, ours, theirs in zip(few, answers[OURS], answers[SCIPY], strict=True):
        true = scan.call("distances", query, ours.result)
        for (found, _), (wanted, _), own in zip(ours.result, theirs.result, true, strict=True):
            error = max(error, abs(found - wanted), abs(found - own))
    recall = mean(
        len({hit for _, hit in ours.result} & {hit for _, hit in funnel.result}) / kinds.TOP
        for ours, funnel in zip(answers[OURS], answers[POT], strict=True)
    )
    print(
        f"\nLargest difference from SciPy: {error:.0e}. The funnel finds {recall:.0%} of the hits."
    )


def _print_inserts(ours: Apart, queries: list[kinds.Query]) -> None:
    after, warm = [], []
    for number, row in enumerate(ours.call("query", "SELECT graph FROM graphs LIMIT 50")):
        graph, query = row["graph"] | {"id": f"new {number}"}, queries[number % len(queries)]
        graph.pop("smiles", None)
        graph["nodes"][0]["label"] = graph["id"]  # So that the dictionary grows too.
        after.append(ours.call("after_insert", graph, query))
        warm.append(ours.each("search", [[query]])[0].ms)
    ms, ratio = median(after), median(after) / median(warm)
    print(f"A search after an insert takes {ms:.2f} ms, {ratio:.2f} times its repetition.")
