"""Plant edits that flip a classifier, and see which searches find the edited graph."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np

import cfgdb
from benchmarks.harness import arguments, print_row, timed
from benchmarks.planted import baselines, searches
from benchmarks.planted.datasets import DOMAINS, load
from benchmarks.planted.editing import Editor
from benchmarks.planted.network import Network
from benchmarks.planted.planting import EDIT_COUNTS, Case, Pool, plant
from benchmarks.planted.scoring import Factors, Ranking, Search, factors_of, first, score
from cfgdb.index import scans
from cfgdb.index.options import PENALTY_NAMES
from cfgdb.index.snapshot import Index

_CLASSIFIER_WIDTH, _EMBEDDING_WIDTH = 32, 128
_MOST_EPOCHS, _ENCODER_GRAPHS = 20, 20_000
"""The paper's encoder trains until it has seen about this many graphs."""


def prepare(data: Path, name: str, queries: int, seed: int) -> tuple[Pool, Network]:
    """The pool, and the baseline's GCN: it learns from predictions, and sees no planted graph."""
    random = Random(seed)
    graphs, classes = load(data, name, seed)
    labels = 1 + max(max(graph.nodes) for graph in graphs)
    order = random.sample(range(len(graphs)), len(graphs))
    test, train = order[: len(order) // 5], order[len(order) // 5 :]
    classifier = Network.trained(
        [graphs[at] for at in train], [classes[at] for at in train], labels, _CLASSIFIER_WIDTH, seed
    )
    predictions = classifier.scores(graphs).argmax(axis=1)
    accuracy = np.mean(predictions[test] == np.array(classes)[test])
    pool = plant(graphs, classifier, Editor(graphs, DOMAINS[name], random), queries, random)
    counts = " and ".join(str(np.sum(pool.edits == edits)) for edits in EDIT_COUNTS)
    print(f"\n{name}: {len(graphs):,} graphs, held-out accuracy {accuracy:.2f}, {counts} planted\n")
    return pool, Network.trained(graphs, predictions.tolist(), labels, _EMBEDDING_WIDTH, seed + 1)


def methods(
    db: cfgdb.Client, pool: Pool, index: Index, network: Network
) -> Iterator[tuple[str, Search]]:
    """Each is good until the next is asked for, which may replace the index."""
    yield "`exact`", searches.exact(db, pool)
    yield "`funnel`", searches.funnel(db, pool)
    yield "CDI only", searches.one_index(db, pool, index, scans.scan_cdi)
    yield "CSI only", searches.one_index(db, pool, index, scans.scan_csi)
    epochs = min(_MOST_EPOCHS, max(1, round(_ENCODER_GRAPHS / len(pool.graphs))))
    db.query("CREATE INDEX ON graphs WITH (encoder = 'gcn', epochs = $n)", {"n": epochs})
    yield "`exact`, `gcn` encoder", searches.exact(db, pool)
    db.query("CREATE INDEX ON graphs WITH (penalties = 'fitted')")
    yield "`exact`, fitted penalties", searches.exact(db, pool)
    yield "GCN embeddings", baselines.embedding_search(pool, network)
    ged = baselines.BipartiteGed(pool)
    yield "bipartite GED, edit path", ged.by_edit_path
    yield "bipartite GED, assignment", ged.by_assignment
    yield "chance", baselines.chance(pool)


def measure(
    search: Search, cases: Sequence[Case], factors: Sequence[Factors]
) -> tuple[list[Ranking], list[str]]:
    """The rankings, and the table's cells: Recall@1, MRR, F1 and the mean milliseconds."""
    if not cases:
        return [], ["–"] * 4
    search(cases[0].query, cases[0].edits)  # Loading compiled kernels is no part of a query.
    rankings, times = timed(lambda case: search(case.query, case.edits), cases)
    scores = [score(*outcome, factors) for outcome in zip(cases, rankings, strict=True)]
    return rankings, [*(f"{mean:.2f}" for mean in np.mean(scores, axis=0)), f"{fmean(times):.1f}"]


def describe_misses(db: cfgdb.Client, cases: Sequence[Case], rankings: Sequence[Ranking]) -> str:
    """A first hit that needs no more edits than the planted graph is as good a counterfactual."""
    rivals = [
        (case, [hit for hit in first(ranking) if hit != case.planted])
        for case, ranking in zip(cases, rankings, strict=True)
    ]
    as_near = [
        all(searches.edit_count(db, case.query, hit) <= case.edits for hit in hits)
        for case, hits in rivals
        if hits
    ]
    return f"{len(as_near)} lost or tied, {sum(as_near)} of them to graphs no more edits away"


def evaluate(pool: Pool, network: Network, folder: Path) -> None:
    index = searches.store(pool, folder)
    factors = [factors_of(index, row) for row in range(len(pool.graphs))]
    experiments = [[case for case in pool.cases if case.edits == edits] for edits in EDIT_COUNTS]
    columns = [(f"{edits}-edit R@1", "MRR", "F1", "ms") for edits in EDIT_COUNTS]
    print_row("method", *(cell for cells in columns for cell in cells), header=True)
    rankings = {}
    with cfgdb.connect(folder) as db:
        for name, search in methods(db, pool, index, network):
            rankings[name], rows = zip(
                *(measure(search, cases, factors) for cases in experiments), strict=True
            )
            print_row(name, *(cell for cells in rows for cell in cells))
        print()
        for edits, cases, found in zip(EDIT_COUNTS, experiments, rankings["`exact`"], strict=True):
            print(f"`exact`, {edits}-edit pairs: {describe_misses(db, cases, found)}")
        (shown,) = db.query("SHOW INDEX ON graphs")
        print("Fitted:", ", ".join(f"{name} {shown[name]:.3f}" for name in PENALTY_NAMES))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", default=list(DOMAINS), choices=DOMAINS)
    parser.add_argument("--queries", type=int, default=100)
    given = parser.parse_args()
    for name in given.sets:
        with tempfile.TemporaryDirectory() as folder:
            evaluate(*prepare(given.data, name, given.queries, given.seed), Path(folder))
    print("\nPEMS-BAY was not run: the data has its roads, but no speeds.")


if __name__ == "__main__":
    main()
