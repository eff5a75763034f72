"""How latency and memory grow: on real molecules, and on the paper's random graphs."""

import csv
import gzip
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import networkx as nx
import numpy as np

import cfgdb
from benchmarks.harness import print_row, sample, timed
from benchmarks.speed.apart import apart, in_turns
from benchmarks.speed.systems import SEARCH, TOP, Loaded

SIMILAR = f"SIMILAR TO $g LIMIT {TOP} RETURN id, distance"


def molecules(given: Namespace) -> None:
    """A random tenth of the molecules beside all of them, with queries from that tenth."""
    everything = sample(_library(given.data), 10**9, given.seed)
    sizes = {"tenth": len(everything) // 10, "all": len(everything)}
    with TemporaryDirectory() as folder, ExitStack() as stack:
        systems = {}
        for name, size in sizes.items():
            table = Path(folder) / f"{name}.csv"
            with table.open("w", newline="") as file:
                csv.writer(file).writerows([("id", "smiles"), *enumerate(everything[:size])])
            recipe = Loaded, Path(folder) / name, [table], None, given.encoder, SIMILAR
            systems[name] = stack.enter_context(apart(*recipe))
        first = "SELECT id, smiles FROM graphs LIMIT $n", {"n": given.queries}
        answers = in_turns(systems, dict.fromkeys(systems, systems["tenth"].call("query", *first)))

        print("\n### Real molecules\n")
        print_row("molecules", "median ms", "p99 ms", "load s", "open s", "MB", header=True)
        latency, memory = {}, {}
        for name, system in systems.items():
            times = [answer.ms for answer in answers[name]]
            seconds, _, memory[name] = system.call("costs")
            latency[name], opening = median(times), system.call("reopen")
            figures = latency[name], np.percentile(times, 99), seconds, opening
            print_row(f"{sizes[name]:,}", *(f"{x:.2f}" for x in figures), memory[name] // 10**6)
    each = (memory["all"] - memory["tenth"]) / (sizes["all"] - sizes["tenth"]) / 1000
    growth = latency["all"] / latency["tenth"]
    print(f"\nLatency grows {growth:.2f} times, and memory by {each:.1f} KB a molecule.")


def _library(data: Path) -> list[str]:
    smiles = []
    for path in [data / "molecules/HIV.csv", *sorted((data / "scale").glob("*.gz"))]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            if ".csv" in path.suffixes:
                smiles += (row["smiles"] for row in csv.DictReader(file))
            else:
                smiles += (line.split()[0] for line in file)
    return smiles


def exponents(given: Namespace) -> None:
    """Appendix C.3 of CF-GDB: log T = α + β_G log |G| + β_D log |D|, on Erdős–Rényi graphs."""
    random, counts = np.random.default_rng(given.seed), [1000, 2000, 4000, 8000, 16000]
    print("\n### Random graphs: mean ms\n")
    print_row("nodes", *(f"{count:,} graphs" for count in counts), header=True)
    points = []
    for nodes in given.nodes:
        with TemporaryDirectory() as folder, cfgdb.connect(folder) as db:
            db.query("CREATE COLLECTION graphs")
            queries = []
            for stored in range(1000, counts[-1] + 1, 1000):
                graphs = [_random_graph(nodes, random) for _ in range(1000)]
                objects = [_as_object(graph, number % 2) for number, graph in enumerate(graphs)]
                db.query("INSERT INTO graphs $graphs", {"graphs": objects})
                if not queries:
                    db.query("CREATE INDEX ON graphs WITH (encoder = $e)", {"e": given.encoder})
                    queries = [_as_object(_planted(graph, random), 1) for graph in graphs[:20:2]]
                    db.query(SEARCH, {"g": queries[0]})
                if stored in counts:
                    _, times = timed(lambda query: db.query(SEARCH, {"g": query}), queries)
                    points.append((nodes, stored, mean(times)))
        print_row(nodes, *(f"{ms:,.1f}" for _, _, ms in points[-len(counts) :]))
    logs = np.log(points)
    (_, size, count), *_ = np.linalg.lstsq(np.insert(logs[:, :2], 0, 1, axis=1), logs[:, 2])
    print(f"\nβ_G = {size:.2f} and β_D = {count:.2f}.")


def _random_graph(nodes: int, random: np.random.Generator) -> nx.Graph:
    density = random.uniform(3, 6) / (nodes - 1)
    return nx.fast_gnp_random_graph(nodes, density, int(random.integers(2**31)))


def _planted(graph: nx.Graph, random: np.random.Generator) -> nx.Graph:
    """A stored graph of the other outcome, with a cycle through ten of its nodes."""
    return nx.compose(graph, nx.cycle_graph(random.choice(len(graph), 10, replace=False).tolist()))


def _as_object(graph: nx.Graph, label: int) -> dict[str, object]:
    edges = [{"source": source, "target": target} for source, target in graph.edges]
    return {"label": label, "nodes": [{"id": node} for node in graph], "edges": edges}
