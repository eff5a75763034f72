"""The default encoder: message passing with fixed random weights, which needs no training."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from cfgdb.control import Control
from cfgdb.graph import Structure
from cfgdb.index.arrays import Reals
from cfgdb.index.encoders import Sample, Weights, chunks
from cfgdb.index.encoders.signals import ANGLES, fit_signals, read_signals
from cfgdb.index.options import IndexOptions
from cfgdb.index.threads import one_thread

_DEPTH = 2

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
        self._mixers = torch.tensor(weights["mixers"])
        self._neighbours = _RotatedSum()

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

    @one_thread(torch.get_num_threads, torch.set_num_threads)
    def _typical_gap(self, structures: Sequence[Structure]) -> float:
        """The median squared distance from a node to the nearest in any other graph."""
        nodes = torch.from_numpy(np.concatenate([self.encode(each) for each in chunks(structures)]))
        owners = torch.arange(len(structures)).repeat_interleave(
            torch.tensor([structure.node_count for structure in structures])
        )
        probes = slice(None, None, max(len(nodes) // _PROBES, 1))
        distances = torch.cdist(nodes[probes], nodes).square()
        distances[owners[probes, None] == owners] = torch.inf
        return float(distances.amin(dim=1).median())

    @torch.inference_mode()
    @one_thread(torch.get_num_threads, torch.set_num_threads)
    def encode(self, structures: Sequence[Structure]) -> Reals:
        signals = read_signals(structures, self._weights)
        degrees = np.bincount(signals.arcs[1], minlength=len(signals.node_angles))
        damping = torch.from_numpy(np.sqrt(_HUB_DEGREE / np.maximum(degrees, _HUB_DEGREE))[:, None])
        rotations = torch.from_numpy(np.exp(1j * signals.arc_angles)[signals.arc_kinds])
        arcs = torch.from_numpy(signals.arcs)

        states = [_on_circle(torch.from_numpy(signals.node_angles))]
        for mixer in self._mixers:
            heard = self._neighbours(states[-1], arcs, rotations) * damping
            states.append(_on_circle(torch.cat([states[-1], heard], dim=1) @ mixer))
        embeddings: Reals = torch.cat(states, dim=1).numpy() / np.sqrt(ANGLES * len(states))
        return embeddings


class _RotatedSum(MessagePassing):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(aggr="sum")

    def forward(self, state: Tensor, arcs: Tensor, rotations: Tensor) -> Tensor:
        heard: Tensor = self.propagate(arcs, state=state, rotations=rotations)
        return heard

    def message(self, state_j: Tensor, rotations: Tensor) -> Tensor:
        points = torch.view_as_complex(state_j.view(-1, ANGLES, 2))
        return torch.view_as_real(points * rotations).flatten(1)


def _on_circle(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin()], dim=2).flatten(1)
