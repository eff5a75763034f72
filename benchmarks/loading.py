"""Does every public file read with its published counts, and does reading scale with size?

Both go through the readers alone: nothing is stored.
"""

import json
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from time import process_time
from typing import NamedTuple

from benchmarks.harness import arguments, print_row
from cfgdb.formats.files import ReadOptions, read
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Rejection
from cfgdb.settings import Settings

MAX_SLOWDOWN = 12
MAX_GROWTH_MB = 5


class Expected(NamedTuple):
    path: str
    records: int
    rejected: int = 0
    mean_nodes: float | None = None
    label: str | None = None
    labels: str | None = None


FILES = [
    Expected("tu/MUTAG", 188, mean_nodes=17.9),
    Expected("tu/NCI1.zip", 4110, mean_nodes=29.9),
    Expected("tu/AIDS.zip", 2000, mean_nodes=15.7),
    Expected("tu/PROTEINS.zip", 1113, mean_nodes=39.1),
    Expected("tu/ENZYMES.zip", 600, mean_nodes=32.6),
    Expected("tu/REDDIT-BINARY.zip", 2000, mean_nodes=429.6),
    Expected("tu/IMDB-BINARY.zip", 1000, mean_nodes=19.8),
    Expected("tu/Mutagenicity.zip", 4337, mean_nodes=30.3),
    Expected("tu/BA-2Motifs.zip", 1000, mean_nodes=25),
    Expected("formats/solubility.train.sdf", 1025, label="SOL_classification"),
    Expected("formats/bzr.sdf", 163, label="ACTIVITY"),
    Expected("formats/first_5K.smi", 4999, 8),
    Expected("formats/gml", 10),
    Expected("formats/graphml", 10),
    Expected("formats/mutag_graph.txt", 188, labels="formats/mutag_label.txt"),
    Expected("formats/chemical_graph.txt", 340),
    Expected("formats/force.json", 1),
    Expected("molecules/HIV.csv", 41127, 7, label="HIV_active"),
    Expected("molecules/BBBP.csv", 2050, 11, label="p_np"),
    Expected("molecules/Ames.csv", 6512, label="Activity"),
    Expected("molecules/benzene_smiles.csv", 12000, label="label"),
    Expected("molecules/shared_set_cyp.csv", 9432, label="p450-cyp3a4 Activity Outcome"),
    Expected("molecules/CHEMBL234_Ki.csv", 3657, label="y [pEC50/pKi]"),
    Expected("scale/muv.csv.gz", 93087),
    Expected("scale/znp.50k.smi.gz", 50000, 1),  # ZINC12660006 has a pentavalent carbon.
    Expected("scale/zinc.smi.gz", 29445),
]


def check_counts(data: Path) -> bool:
    print_row("file", "graphs", "rejected", "labelled", "CPU s", "as published", header=True)
    return all([check_file(data, expected) for expected in FILES])  # noqa: C419 (print every row)


def check_file(data: Path, expected: Expected) -> bool:
    labels = (data / expected.labels).read_text() if expected.labels else None
    options = ReadOptions(label=expected.label, labels=labels)
    rejected = labelled = nodes = 0
    ids: set[str | int] = set()  # A load would reject a repeated id, so it must not count.
    started = process_time()
    with read(data / expected.path, options, MoleculeOptions(), Settings()) as source:
        for record in source.records:
            if isinstance(record, Rejection):
                rejected += 1
                continue
            position, graph = record
            ids.add(graph.id or position)
            labelled += graph.label is not None
            nodes += graph.structure.node_count
    agrees = (len(ids) + rejected, rejected) == (expected.records, expected.rejected)
    agrees &= expected.mean_nodes in (None, round(nodes / max(len(ids), 1), 1))
    counts = (f"{count:,}" for count in (len(ids), rejected, labelled))
    print_row(expected.path, *counts, f"{process_time() - started:.1f}", "yes" if agrees else "NO")
    return agrees


def csv_records(data: Path) -> tuple[str, list[str]]:
    header, *rows = (data / "molecules/Ames.csv").read_text().splitlines(keepends=True)
    return header, rows[:500]


def sdf_records(data: Path) -> tuple[str, list[str]]:
    blocks = (data / "formats/solubility.train.sdf").read_text().split("$$$$\n")
    return "", [f"{block}$$$$\n" for block in blocks[:1000:2]]


def jsonl_records(data: Path) -> tuple[str, list[str]]:
    with read(data / "tu/MUTAG", ReadOptions(), MoleculeOptions(), Settings()) as source:
        graphs = [record[1] for record in source.records if not isinstance(record, Rejection)]
    return "", [json.dumps(graph.to_object()) + "\n" for graph in graphs]


SAMPLES: dict[str, Callable[[Path], tuple[str, list[str]]]] = {
    "csv": csv_records,
    "sdf": sdf_records,
    "jsonl": jsonl_records,
}


def seconds_to_read(path: Path) -> float:
    started = process_time()
    with read(path, ReadOptions(), MoleculeOptions(), Settings()) as source:
        for _ in source.records:
            pass
    return process_time() - started


def cost(warm_up: Path, path: Path, readings: int) -> tuple[float, float]:
    """Mean CPU seconds, without the imports, and peak resident megabytes after one reading."""
    seconds_to_read(warm_up)
    seconds = [seconds_to_read(path)]
    status = Path("/proc/self/status").read_text()  # `getrusage` would count the parent's peak.
    seconds += [seconds_to_read(path) for _ in range(readings - 1)]
    return mean(seconds), int(status.partition("VmHWM:")[2].split()[0]) / 1024


def costs(data: Path, suffix: str, sizes: tuple[int, int]) -> Iterator[tuple[float, float, float]]:
    """Each size's megabytes on disk and its cost, in a process of its own."""
    header, records = SAMPLES[suffix](data)
    with tempfile.TemporaryDirectory() as folder:
        warm_up, *paths = (Path(folder, f"{size}.{suffix}") for size in (10, *sizes))
        for path in warm_up, *paths:
            with path.open("w") as file:
                file.write(header)
                file.writelines(islice(cycle(records), int(path.stem)))
        for path, size in zip(paths, sizes, strict=True):
            readings = max(sizes) // size  # Timed for as long, both sizes meet as much noise.
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                yield (
                    path.stat().st_size / 2**20,
                    *pool.submit(cost, warm_up, path, readings).result(),
                )


def check_scaling(data: Path, records: int) -> bool:
    print_row("format", "records", "file MB", "CPU s", "slower", "peak MB", header=True)
    sizes, passed = (records, 10 * records), True
    for suffix in SAMPLES:
        megabytes, seconds, peaks = zip(*costs(data, suffix, sizes), strict=True)
        slowdown = seconds[1] / seconds[0]
        passed &= slowdown <= MAX_SLOWDOWN and peaks[1] - peaks[0] <= MAX_GROWTH_MB
        print_row(
            suffix,
            "{:,} → {:,}".format(*sizes),
            "{:.1f} → {:.1f}".format(*megabytes),
            "{:.2f} → {:.2f}".format(*seconds),
            f"{slowdown:.1f}×",
            "{:.1f} → {:.1f}".format(*peaks),
        )
    return passed


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--records", type=int, default=2000, help="in the smaller of two files")
    parser.add_argument("--only", choices=["counts", "scaling"])
    given = parser.parse_args()
    counts = given.only == "scaling" or check_counts(given.data)
    print()
    scaling = given.only == "counts" or check_scaling(given.data, given.records)
    raise SystemExit(not (counts and scaling))


if __name__ == "__main__":
    main()
