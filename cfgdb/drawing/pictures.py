"""Chooses how a graph or a pair is drawn, and captions it."""

import json
from collections.abc import Mapping, Sequence, Set

from cfgdb.drawing import causes, networks
from cfgdb.drawing.figure import Panels, figure
from cfgdb.drawing.marks import ADDED, CHANGED, DELETED, Mark, Marks, mark_differences, mark_matches
from cfgdb.edits.alignment import Alignment
from cfgdb.explainer.explanation import Explanation
from cfgdb.graph import Graph, MoleculeOptions

MAX_DRAWN_ATOMS = 300
"""RDKit takes seconds to lay out larger molecules, and their letters are too small to read."""

_MAX_ID_CHARS = 28


def draw_pair(alignment: Alignment, options: MoleculeOptions) -> str:
    """The query and the hit side by side, with what they share in the same place."""
    return _pair(alignment, mark_differences(alignment), (DELETED, ADDED, CHANGED), options)


def draw_explained_pair(
    alignment: Alignment, query: Explanation, hit: Explanation, options: MoleculeOptions
) -> str:
    nodes, edges = alignment.nodes, alignment.edges
    marks = (
        causes.mark_edited_cause(query, nodes.in_query, edges.in_query),
        causes.mark_edited_cause(hit, nodes.in_hit, edges.in_hit),
    )
    legend = causes.UNCHANGED_CAUSE, causes.CAUSAL_EDIT, causes.OTHER_EDIT
    return _pair(alignment, marks, legend, options)


def draw_explanation(graph: Graph, explanation: Explanation, options: MoleculeOptions) -> str:
    marks = causes.mark_cause(explanation)
    legend = [mark for mark in (causes.CAUSE, *causes.HEAT.values()) if mark in marks.used]
    return draw_graph(graph, options, marks, legend)


def draw_matches(graph: Graph, nodes: Set[int], options: MoleculeOptions) -> str:
    return draw_graph(graph, options, mark_matches(graph.structure, nodes))


def _pair(
    alignment: Alignment, marks: Sequence[Marks], legend: Sequence[Mark], options: MoleculeOptions
) -> str:
    panels = _panels([alignment.query, alignment.hit], marks, alignment.partners, options)
    captions = [_caption(alignment.query, "query"), _caption(alignment.hit, "hit")]
    used = marks[0].used | marks[1].used
    return figure(panels, captions, [mark for mark in legend if mark in used])


def draw_graph(
    graph: Graph, options: MoleculeOptions, marks: Marks | None = None, legend: Sequence[Mark] = ()
) -> str:
    """One graph, with any marks that the caller has chosen for it."""
    panels = _panels([graph], [marks or Marks()], {}, options)
    return figure(panels, [_caption(graph, "graph")], legend)


def _panels(
    graphs: Sequence[Graph],
    marks: Sequence[Marks],
    partners: Mapping[int, int],
    options: MoleculeOptions,
) -> Panels:
    structures = [graph.structure for graph in graphs]
    if all(graph.smiles and graph.structure.node_count <= MAX_DRAWN_ATOMS for graph in graphs):
        # RDKit is slow to import, and graphs that are not molecules never need it.
        from cfgdb.drawing import molecules
        from cfgdb.formats.molecules import as_molecule

        parsed = [as_molecule(graph, options) for graph in graphs]
        if all(molecule is not None for molecule in parsed):
            return molecules.draw(parsed, structures, marks, partners)
    return networks.draw(structures, marks, partners)


def _caption(graph: Graph, role: str) -> str:
    name = role if graph.id is None else graph.id
    if graph.label is None:
        return name
    if len(name) > _MAX_ID_CHARS:
        name = f"{name[: _MAX_ID_CHARS - 1]}…"
    label = graph.label if isinstance(graph.label, str) else f"label {json.dumps(graph.label)}"
    return f"{name} · {label}"
