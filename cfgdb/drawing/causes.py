"""The marks of an explanation: its causal subgraph, its scores, and the edits in and out of it."""

from collections.abc import Collection, Iterable

from cfgdb.drawing.marks import Mark, Marks
from cfgdb.explainer.explanation import Explanation

# Okabe and Ito's orange, vermilion and blue.
UNCHANGED_CAUSE = Mark("#E69F00", name="cause")
CAUSAL_EDIT = Mark("#D55E00", "diamond", (2.0, 1.2), "causal edit")
OTHER_EDIT = Mark("#0072B2", "square", (0.8, 0.8), "other edit")

# The heat darkens as it rises, so it reads without colour too.
CAUSE = Mark("#C41E0A", name="cause")
HEAT = {
    0.75: Mark("#F08A00", name="high score"),
    0.5: Mark("#F5C431", name="medium"),
    0.25: Mark("#F7E9A6", name="low"),
}
"""The marks outside the subgraph, by the share of the best score that a part must exceed."""


def mark_cause(explanation: Explanation) -> Marks:
    def marked(scores: Iterable[float], inside: Collection[int]) -> dict[int, Mark]:
        best = max(scores, default=0.0)
        heat = {
            position: mark
            for share, mark in reversed(HEAT.items())
            for position, score in enumerate(scores)
            if score > share * best
        }
        return heat | dict.fromkeys(inside, CAUSE)

    return Marks(
        marked(explanation.node_scores, explanation.nodes),
        marked(explanation.edge_scores, explanation.edges),
    )


def mark_edited_cause(explanation: Explanation, nodes: set[int], edges: set[int]) -> Marks:
    """One side of a pair, given the positions of its edited nodes and edges."""

    def marked(edited: set[int], inside: Collection[int]) -> dict[int, Mark]:
        edits = {at: CAUSAL_EDIT if at in inside else OTHER_EDIT for at in edited}
        return dict.fromkeys(inside, UNCHANGED_CAUSE) | edits

    return Marks(marked(nodes, set(explanation.nodes)), marked(edges, set(explanation.edges)))
