"""The default encoder: message passing with fixed random weights, which needs no training."""

import math
from collections.abc import Sequence

import numpy as np

from cfgdb.control import Control
from cfgdb.graph import Structure
from cfgdb.index.arrays import Positions, Reals, kernel, on_grid
from cfgdb.index.encoders import Embeddings, Sample, Weights, chunks
from cfgdb.index.encoders.signals import ANGLES, fit_signals, read_signals
from cfgdb.index.options import IndexOptions

_DEPTH = 2
_STATE = 2 * ANGLES

_HUB_DEGREE = 4
"""Past this degree messages are damped by its root, so a hub with one more neighbour stays near."""

# Where neighbourhoods seldom recur, as in proteins, sharp embeddings put all nodes far apart.
# Matching two then costs more than deleting one, and the smallest graph is everyone's nearest. So a
# fit softens the weights until a typical node has a near one in another graph of a trial sample.
_NEAR, _SOFTENING, _MOST_SOFTENINGS = 0.05, 0.8, 7
_SOFTENED = ("mixers", "feature_angles", "weight_angles")
_TRIAL_GRAPHS, _TRIAL_NODES, _PROBES = 32, 10_000, 256


class StructuralEncoder:
    """A node's embedding joins its states at depths 0, 1 and 2, each a vector of unit length.

    A state is ANGLES points on the unit circle. A neighbour's state is rotated by the angles of
    the edge that it arrives on, which binds the two: a double bond to O and a single bond to N do
    not add up to a single bond to O and a double bond to N.
    """

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._mixers = weights["mixers"].copy()  # A read-only array would need its own kernel.

    @classmethod
    def fit(
        cls,
        sample: Sample,
        options: IndexOptions,
        device: str,
        control: Control,
    ) -> Weights:
        random = np.random.default_rng(options.seed)
        # A mixer reads a node's own state, then its neighbours'. A state has length √ANGLES, so
        # one more neighbour turns each of the next angles by about a radian.
        mixers = random.normal(size=(_DEPTH, 4 * ANGLES, ANGLES)) / np.sqrt(ANGLES)
        weights = {"mixers": mixers, **fit_signals(sample, random)}
        sizes = np.cumsum([structure.node_count for structure in sample.structures])
        trial = sample.structures[: max(int(sizes.searchsorted(_TRIAL_NODES)), _TRIAL_GRAPHS)]
        for _ in range(_MOST_SOFTENINGS if len(trial) >= _TRIAL_GRAPHS else 0):
            control.check()
            if cls(weights)._typical_gap(trial) <= _NEAR:
                break
            weights |= {name: weights[name] * _SOFTENING for name in _SOFTENED}
        return weights

    def _typical_gap(self, structures: Sequence[Structure]) -> float:
        """The median squared distance from a node to the nearest in any other graph."""
        nodes = np.concatenate([self.encode(chunk).by_node for chunk in chunks(structures)])
        owners = np.repeat(np.arange(len(structures)), [each.node_count for each in structures])
        probes = slice(None, None, max(len(nodes) // _PROBES, 1))
        squares = np.square(nodes).sum(axis=1)
        distances = squares[probes, None] + squares - 2 * nodes[probes] @ nodes.T
        distances[owners[probes, None] == owners] = np.inf
        return float(np.quantile(distances.min(axis=1), 0.5, method="lower"))

    def encode(self, structures: Sequence[Structure]) -> Embeddings:
        """Neighbourhoods repeat, so nodes are kept in groups, and each group has one state."""
        signals = read_signals(structures, self._weights)
        arcs, kinds, groups = signals.arcs, signals.arc_kinds, signals.node_kinds
        states, rotations = _on_circle(signals.kind_angles), _on_circle(signals.arc_angles)
        for mixer in self._mixers:
            messages = groups[arcs[0]] * len(rotations) + kinds
            order = messages.argsort()
            finer, members = _split(groups, len(states), arcs[1], messages, order)
            states = _deepen(states, groups, members, arcs, kinds, order, rotations, mixer)
            groups = finer
        return Embeddings(on_grid(states / (ANGLES * (_DEPTH + 1)) ** 0.5), groups)


def _on_circle(angles: Reals) -> Reals:
    """The cosine and the sine of each angle, side by side."""
    points: Reals = np.exp(1j * angles).view(np.float64)
    return points


@kernel
def _split(
    groups: Positions, count: int, receivers: Positions, messages: Positions, order: Positions
) -> tuple[Positions, Positions]:
    """Split `count` groups by the messages that nodes receive: new groups, and a member of each.

    Equal messages are adjacent in `order`. The nodes of a group that receive one move on together,
    so two nodes end in one group exactly when they began in one and received the same multiset.
    """
    most = count + len(order)
    split_by, successors = np.empty(most, np.int64), np.empty(most, np.int64)
    numbers = np.empty(most, np.int64)
    for group in range(most):
        split_by[group] = numbers[group] = -1
    finer, members = np.empty(len(groups), np.int64), np.empty(len(groups), np.int64)
    for node in range(len(groups)):
        finer[node] = groups[node]
    for arc in order:
        group = finer[receivers[arc]]
        if split_by[group] != messages[arc]:
            split_by[group], successors[group] = messages[arc], count
            count += 1
        finer[receivers[arc]] = successors[group]
    count = 0
    for node in range(len(groups)):
        if numbers[finer[node]] < 0:
            numbers[finer[node]], members[count] = count, node
            count += 1
        finer[node] = numbers[finer[node]]
    return finer, members[:count]


@kernel
def _deepen(
    states: Reals,
    groups: Positions,
    members: Positions,
    arcs: Positions,
    kinds: Positions,
    order: Positions,
    rotations: Reals,
    mixer: Reals,
) -> Reals:
    """For each of the nodes `members`, its group's row of `states` followed by its next state."""
    width = states.shape[1]
    last = width - _STATE
    deeper = np.empty((len(members), width + _STATE), np.float64)
    heard = deeper[:, width:]  # The sum of the messages, until the next state takes its place.
    rows, degrees = np.empty(len(groups), np.int64), np.empty(len(members), np.int64)
    for node in range(len(groups)):
        rows[node] = -1
    for row in range(len(members)):
        rows[members[row]], degrees[row] = row, 0
        for axis in range(width):
            deeper[row, axis] = states[groups[members[row]], axis]
        for axis in range(_STATE):
            heard[row, axis] = 0

    for arc in order:
        row = rows[arcs[1, arc]]
        if row >= 0:
            degrees[row] += 1
            state, turn = states[groups[arcs[0, arc]], last:], rotations[kinds[arc]]
            for x in range(0, _STATE, 2):
                heard[row, x] += state[x] * turn[x] - state[x + 1] * turn[x + 1]
                heard[row, x + 1] += state[x] * turn[x + 1] + state[x + 1] * turn[x]

    angles = np.empty(ANGLES, np.float64)
    for row in range(len(members)):
        damping = math.sqrt(_HUB_DEGREE / degrees[row]) if degrees[row] > _HUB_DEGREE else 1.0
        for angle in range(ANGLES):
            angles[angle] = 0
        for axis in range(2 * _STATE):
            value = deeper[row, last + axis] * (1.0 if axis < _STATE else damping)
            for angle in range(mixer.shape[1]):
                angles[angle] += value * mixer[axis, angle]
        for angle in range(ANGLES):
            deeper[row, width + 2 * angle] = math.cos(angles[angle])
            deeper[row, width + 2 * angle + 1] = math.sin(angles[angle])
    return deeper
