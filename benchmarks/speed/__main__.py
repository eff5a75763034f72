"""Exact search beside FPSim2, RDKit, a SciPy scan and the paper's funnel, and how it scales."""

from benchmarks.harness import DATA_SETS, arguments
from benchmarks.speed import peers, scale

GROWTH = {"molecules": scale.molecules, "exponents": scale.exponents}


def main() -> None:
    parser = arguments(__doc__)
    parts = ["HIV", "NCI1", "ENZYMES", "REDDIT-BINARY", *GROWTH]
    parser.add_argument("--parts", nargs="+", default=parts, choices=[*DATA_SETS, *GROWTH])
    parser.add_argument("--encoder", default="structural", choices=["structural", "gcn"])
    parser.add_argument("--queries", type=int, default=400)
    parser.add_argument("--scans", type=int, default=20, help="how many POT and SciPy get")
    parser.add_argument("--nodes", nargs="+", type=int, default=[16, 32, 64, 128])
    given = parser.parse_args()
    for part in given.parts:
        if part in GROWTH:
            GROWTH[part](given)
        else:
            peers.compare(part, given)


if __name__ == "__main__":
    main()
