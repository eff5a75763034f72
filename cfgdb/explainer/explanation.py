"""What an explainer learns from, and what it answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cfgdb.graph import Structure, Value


class Example(NamedTuple):
    key: int
    """The stored graph's row key, by which evidence cites it."""
    structure: Structure
    target: Value
    """Never None."""


class Evidence(NamedTuple):
    key: int
    similarity: float
    """How well the stored graph matches the causal subgraph's nodes, from 0 to 1."""


@dataclass(frozen=True, slots=True, eq=False)
class Explanation:
    prediction: Value
    probability: float
    probabilities: dict[Value, float]
    """Of every class."""
    node_scores: NDArray[np.float64]
    """One per node position, from 0 to 1."""
    edge_scores: NDArray[np.float64]
    """One per edge of the structure, from 0 to 1."""
    nodes: list[int]
    """The causal subgraph's node positions, in ascending order."""
    edges: list[int]
    """The positions of all the edges between those nodes."""
    evidence: list[Evidence]
    """Best first."""
    probability_alone: float
    """Of the predicted class, given only the subgraph."""
    probability_without: float
    """Of the predicted class, given the other nodes. If there are none, it is that of a guess."""
