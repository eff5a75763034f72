"""The marks of an explanation: its causal subgraph, its scores, and the edits in and out of it."""

from collections.abc import Collection, Iterable

from cfgdb.drawing.marks import Mark, Marks
from cfgdb.explainer.explanation import Explanation

# Okabe and Ito's vermilion, orange and blue.
CAUSE = Mark("#D55E00", name="cause")
RUNNER_UP = Mark("#F2CF80", "square", (0.8, 0.8), "also scores")
UNCHANGED_CAUSE = Mark("#E69F00", name="cause")
CAUSAL_EDIT = Mark("#D55E00", "diamond", (2.0, 1.2), "causal edit")
OTHER_EDIT = Mark("#0072B2", "square", (0.8, 0.8), "other edit")

_HIGH = 0.7
"""The share of the best score from which a part outside the subgraph is marked too."""


def mark_cause(explanation: Explanation) -> Marks:
    def marked(scores: Iterable[float], inside: Collection[int]) -> dict[int, Mark]:
        least = _HIGH * max(scores, default=0.0)
        high = (position for position, score in enumerate(scores) if score > least)
        return dict.fromkeys(high, RUNNER_UP) | dict.fromkeys(inside, CAUSE)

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
