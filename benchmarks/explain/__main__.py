"""Measure EXPLAIN as the RC-GNN paper does, beside a plain GIN and its post-hoc explainers."""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from benchmarks.explain import datasets
from benchmarks.explain.experiment import Row, ablate, compare
from benchmarks.harness import print_row

_THREE_SEEDS = ("Mutagenicity", "Benzene", "BA-3Motif")
_ABLATED = ("Mutagenicity", "Ames")
_DECIMALS = {
    **dict.fromkeys(("Accuracy", "AUC", "ACC-AUC", "Recall@5", "Precision@5"), 3),
    **dict.fromkeys(("Training s", "One graph ms"), 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.explain", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with molecules/ and tu/")
    parser.add_argument("--sets", nargs="*", choices=datasets.NAMES, default=datasets.NAMES)
    parser.add_argument(
        "--ablations", nargs="*", choices=datasets.NAMES, default=_ABLATED, help="sets for Table 7"
    )
    parser.add_argument(
        "--seeds", nargs="+", type=int, help="default: 0 1 2 for the first three sets, else 0"
    )
    parser.add_argument("--graphs", type=int, default=200, help="the most to explain for a seed")
    args = parser.parse_args()
    if args.graphs < 1:
        parser.error("--graphs must be at least 1")
    if not (args.data / "molecules").is_dir():
        parser.error(f"{args.data} has no folder molecules/")

    # PGExplainer's training returns float(loss).
    warnings.filterwarnings("ignore", "Converting a tensor with requires_grad")
    torch.set_num_threads(1)
    for name in args.sets:
        seeds = args.seeds or ((0, 1, 2) if name in _THREE_SEEDS else (0,))
        _print_table(name, compare, name, seeds, args)
    for name in args.ablations:
        _print_table(f"{name}: ablations", ablate, name, args.seeds or (0,), args)


def _print_table(
    title: str,
    experiment: Callable[[datasets.Split, int, int], Iterator[Row]],
    name: str,
    seeds: Sequence[int],
    args: argparse.Namespace,
) -> None:
    print(f"\n## {title}\n")
    print_row("Seed", "Method", *_DECIMALS, "Note", header=True)
    by_method = defaultdict(list)
    for seed in seeds:
        for row in experiment(datasets.load(args.data, name, seed), seed, args.graphs):
            by_method[row.method].append(row)
            print_row(seed, row.method, *_cells([row]), row.note)
    if len(seeds) > 1:
        for method, rows in by_method.items():
            print_row("mean", method, *_cells(rows), "")


def _cells(rows: Sequence[Row]) -> Iterator[str]:
    """Each column's mean, with its standard error when there are several seeds."""
    for column, decimals in _DECIMALS.items():
        values = [row.figures[column] for row in rows if column in row.figures]
        parts = [np.mean(values)] if values else []
        if len(values) > 1:
            parts.append(np.std(values, ddof=1) / np.sqrt(len(values)))
        yield " ± ".join(f"{part:.{decimals}f}" for part in parts)


if __name__ == "__main__":
    main()
