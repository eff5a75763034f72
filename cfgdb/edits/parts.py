"""A part of a graph, in a line."""

from collections import Counter
from collections.abc import Sequence

from cfgdb.graph import Graph, MoleculeOptions, Structure

_RADIUS = 2
_KINDS_SHOWN, _IDS_SHOWN = 4, 12


def part(graph: Graph, nodes: Sequence[int], options: MoleculeOptions) -> str:
    """For a molecule, the SMILES of these atoms. Otherwise their ids."""
    ids = [str(graph.structure.node_ids[node]) for node in sorted(nodes)]
    more = f" and {len(ids) - _IDS_SHOWN:,} more" * (len(ids) > _IDS_SHOWN)
    listed = f"node{'s' * (len(ids) > 1)} {', '.join(ids[:_IDS_SHOWN])}{more}"
    return _smiles(graph, nodes, options) or listed


def neighbourhood(graph: Graph, node: int, options: MoleculeOptions) -> str:
    """For a molecule, the SMILES of the atoms within two bonds, with the centre marked `:1`."""
    atoms = _within(graph.structure, node)
    return _smiles(graph, atoms, options, centre=node) or _in_words(graph.structure, node)


def _smiles(
    graph: Graph, atoms: Sequence[int], options: MoleculeOptions, centre: int | None = None
) -> str | None:
    if graph.smiles is None:
        return None
    from rdkit import Chem  # RDKit is only for molecules.

    from cfgdb.formats.molecules import as_molecule

    if (parsed := as_molecule(graph, options)) is None:
        return None
    molecule = Chem.Mol(parsed)
    if centre is not None:
        molecule.GetAtomWithIdx(centre).SetAtomMapNum(1)
    return str(Chem.MolFragmentToSmiles(molecule, list(atoms)))


def _within(structure: Structure, node: int) -> list[int]:
    reached = {node}
    for _ in range(_RADIUS):
        reached.update(*[ends for ends in structure.ends.tolist() if not reached.isdisjoint(ends)])
    return sorted(reached)


def _in_words(structure: Structure, node: int) -> str:
    ends = structure.ends.tolist()
    degrees = Counter(end for edge in ends for end in set(edge))

    def named(position: int) -> str:
        label = structure.node_labels[position]
        return f"{'node' if label is None else repr(label)} of degree {degrees[position]}"

    kinds = Counter[str]()
    for (source, target), label in zip(ends, structure.edge_labels, strict=True):
        if node in (source, target):
            way = "from" if structure.directed and source != node else "to"
            other = "itself" if source == target else named(source + target - node)
            kinds[f"{'edge' if label is None else repr(label)} {way} {other}"] += 1
    shown = [f"{count} × {kind}" for kind, count in kinds.most_common(_KINDS_SHOWN)]
    rest = ["…"] * (len(kinds) > _KINDS_SHOWN)
    return f"{named(node)}: {', '.join(shown + rest) or 'no edges'}"
