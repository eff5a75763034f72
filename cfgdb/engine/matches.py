"""SELECT's picture, with the nodes marked that WHERE asked every graph to have."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cfgdb.cfql import syntax
from cfgdb.drawing import draw_matches
from cfgdb.engine.fields import Detail
from cfgdb.engine.frames import Frame
from cfgdb.engine.parameters import Parameters
from cfgdb.graph import Graph, MoleculeOptions


def marked_picture(terms: Sequence[syntax.Expression], parameters: Parameters) -> Detail:
    """`terms` are the conditions that WHERE joins with AND."""
    concepts = [
        parameters.count(term.concept, "HAS CONCEPT")
        for term in terms
        if isinstance(term, syntax.HasConcept)
    ]
    patterns = [
        parameters.text(term.pattern, "CONTAINS SMARTS")
        for term in terms
        if isinstance(term, syntax.ContainsSmarts)
    ]
    return Detail(partial(_pictures, concepts, patterns), is_picture=True)


def _pictures(concepts: Sequence[int], patterns: Sequence[str], frame: Frame) -> list[str]:
    collection, options = frame.collection, frame.collection.descriptor.molecules
    pictures = []
    for row in frame.rows:
        frame.control.check()
        graph = frame.view.graph(collection, row)
        nodes = {atom for pattern in patterns for atom in _atoms(graph, pattern, options)}
        if concepts:
            own = collection.fitted_index.concepts[frame.view.node_entries(collection, row)]
            nodes.update(np.flatnonzero(np.isin(own, concepts)).tolist())
        pictures.append(draw_matches(graph, nodes, options))
    return pictures


def _atoms(graph: Graph, pattern: str, options: MoleculeOptions) -> list[int]:
    """The pattern is valid, since the graph has passed it."""
    from rdkit import Chem  # RDKit is only for molecules.

    from cfgdb.formats.molecules import as_molecule

    if (molecule := as_molecule(graph, options)) is None:
        return []
    matches = molecule.GetSubstructMatches(Chem.MolFromSmarts(pattern.strip()))
    return [atom for match in matches for atom in match]
