"""Check and time the GPU's search on a card, or rehearse that on the CPU."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.gpu.bare import do_without_what_is_missing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", nargs="?", type=Path, help="any that loads; default: made-up graphs"
    )
    parser.add_argument("--label", help="the file's label column")
    parser.add_argument("--rehearse", action="store_true", help="small, in Triton's interpreter")
    parser.add_argument(
        "--graphs", type=int, help="default 41,000 or the whole file; 400 to rehearse"
    )
    parser.add_argument("--queries", type=int, help="default 1,000; 20 to rehearse")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()

    # Both are read on import.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["TRITON_INTERPRET"] = str(int(given.rehearse))
    missing = do_without_what_is_missing()
    if missing and given.file:
        parser.error(f"Reading a file needs {', '.join(missing)}.")

    import torch

    from benchmarks.gpu import data, measurements
    from benchmarks.harness import sample

    if not given.rehearse and not torch.cuda.is_available():
        parser.error("torch finds no GPU. --rehearse runs on the CPU.")
    device = torch.device("cpu" if given.rehearse else "cuda")
    count = given.graphs or (400 if given.rehearse else None)
    if given.file:
        graphs = data.read(given.file, given.label)
        graphs = sample(graphs, count or len(graphs), given.seed)
    else:
        graphs = data.made_up(count or 41_000, given.seed)
    queries = given.queries or (20 if given.rehearse else 1000)

    run = measurements.Run(graphs, queries, device, given.seed)
    run.check_cost_table()
    run.compare_sinkhorns()
    run.compare_searches()
    if missing:
        print(f"\nWhole statements were not run, for want of {', '.join(missing)}.")
    else:
        run.compare_statements()
    if run.failed:
        sys.exit(f"\nFailed: {'; '.join(run.failed)}.")
    print("\nEvery check passed.")


if __name__ == "__main__":
    main()
