"""Do hits look alike? Atoms outside the largest substructure that a query and its hit share."""

from statistics import mean, median

from rdkit import Chem, DataStructs, RDLogger
from rdkit.Chem import rdFingerprintGenerator, rdFMCS

from benchmarks.harness import arguments, loaded, print_row, sample

_MCS_SECONDS = 2


def atoms_outside(query: str, hit: str) -> tuple[int, bool]:
    """Counted on both molecules, and whether the search for the substructure ran out of time."""
    pair = [Chem.MolFromSmiles(query), Chem.MolFromSmiles(hit)]
    common = rdFMCS.FindMCS(pair, timeout=_MCS_SECONDS)
    return sum(molecule.GetNumAtoms() - common.numAtoms for molecule in pair), common.canceled


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--queries", type=int, default=120)
    given = parser.parse_args()
    RDLogger.DisableLog("rdApp.warning")
    with loaded(given.data, "HIV") as db:
        actives = db.query("SELECT id, smiles FROM graphs WHERE label = 1 AND node_count <= 40")
        queries = sample(actives.rows, given.queries, given.seed)
        inactives = [row["smiles"] for row in db.query("SELECT smiles FROM graphs WHERE label = 0")]
        batch = {"g": [query["id"] for query in queries]}
        ours = [
            row["smiles"] for row in db.query("COUNTERFACTUAL OF $g LIMIT 1 RETURN smiles", batch)
        ]

    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048).GetFingerprint
    library = [morgan(Chem.MolFromSmiles(smiles)) for smiles in inactives]
    theirs = []
    for query in queries:
        scores = DataStructs.BulkTanimotoSimilarity(
            morgan(Chem.MolFromSmiles(query["smiles"])), library
        )
        theirs.append(inactives[scores.index(max(scores))])

    print_row("first hit by", "mean", "median", "searches out of time", header=True)
    means = []
    for name, hits in (("cfgdb", ours), ("Morgan/Tanimoto", theirs)):
        pairs = zip((query["smiles"] for query in queries), hits, strict=True)
        outside, late = zip(*(atoms_outside(*pair) for pair in pairs), strict=True)
        means.append(mean(outside))
        print_row(name, f"{means[-1]:.2f}", median(outside), sum(late))
    print(f"\nRatio of the means: {means[0] / means[1]:.2f}")


if __name__ == "__main__":
    main()
