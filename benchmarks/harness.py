"""What the benchmarks share: the data sets, a scratch database, timing and tables."""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import cfgdb

DATA_SETS = {
    "HIV": ("molecules/HIV.csv", "HIV_active"),
    "BBBP": ("molecules/BBBP.csv", "p_np"),
    "CHEMBL234_Ki": ("molecules/CHEMBL234_Ki.csv", None),
    "MUTAG": ("tu/MUTAG", None),
    **{
        name: (f"tu/{name}.zip", None)
        for name in ("AIDS", "ENZYMES", "IMDB-BINARY", "NCI1", "PROTEINS", "REDDIT-BINARY")
    },
}
"""Each set's path under the data folder, and its label column."""


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder with molecules/, scale/ and tu/")
    parser.add_argument("--seed", type=int, default=0, help="chooses the queries")
    return parser


@contextmanager
def loaded(data: Path, name: str) -> Iterator[cfgdb.Client]:
    """A scratch database whose one collection, `graphs`, holds a data set."""
    path, label = DATA_SETS[name]
    with tempfile.TemporaryDirectory() as folder, cfgdb.connect(folder) as db:
        db.load(data / path, collection="graphs", label=label)
        yield db


def sample(rows: Sequence[Any], count: int, seed: int) -> list[Any]:
    return random.Random(seed).sample(rows, min(count, len(rows)))


def timed(work: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[list[Any], list[float]]:
    """The result and the milliseconds of each call."""
    results, times = [], []
    for given in inputs:
        started = perf_counter()
        results.append(work(given))
        times.append((perf_counter() - started) * 1000)
    return results, times


def print_row(*cells: object, header: bool = False) -> None:
    """A line of a Markdown table, printed at once because runs are long."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")
