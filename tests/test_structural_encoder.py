"""The structural encoder's kernels against plain message passing in torch-geometric."""

from random import Random

import numpy as np
import pytest
import torch
from torch_geometric.nn import MessagePassing

from cfgdb.control import Control
from cfgdb.formats.objects import to_graph
from cfgdb.graph import MoleculeOptions
from cfgdb.index.arrays import on_grid
from cfgdb.index.encoders import Sample
from cfgdb.index.encoders.signals import read_signals
from cfgdb.index.encoders.structural import StructuralEncoder
from cfgdb.index.options import IndexOptions
from cfgdb.settings import Settings
from tests.graphs import KINDS, random_graph


class RotatedSum(MessagePassing):
    def forward(self, arcs, points, turns):
        return self.propagate(arcs, points=points, turns=turns)

    def message(self, points_j, turns):
        return points_j * turns


def reference(structures, weights):
    signals = read_signals(structures, weights)
    arcs = torch.from_numpy(signals.arcs)
    turns = torch.from_numpy(np.exp(1j * signals.arc_angles[signals.arc_kinds]))
    depths = [torch.from_numpy(np.exp(1j * signals.node_angles))]
    damping = (4 / arcs[1].bincount(minlength=len(depths[0])).clamp(min=4).double()).sqrt()
    for mixer in torch.from_numpy(weights["mixers"]):
        heard = RotatedSum()(arcs, depths[-1], turns) * damping[:, None]
        read = torch.view_as_real(torch.cat([depths[-1], heard], dim=1)).flatten(1)
        depths.append(torch.exp(1j * (read @ mixer)))
    joined = torch.view_as_real(torch.cat(depths, dim=1)).flatten(1)
    return on_grid((joined / joined.norm(dim=1, keepdim=True)).numpy())


def fitted(objects, feature_width=0):
    sample = Sample([to_graph(g, MoleculeOptions(), Settings()) for g in objects], feature_width)
    return sample.structures, StructuralEncoder.fit(sample, IndexOptions(), "cpu", Control(None))


@pytest.mark.parametrize("kind", KINDS)
def test_embeddings_equal_the_references_alone_and_in_a_batch(kind):
    random = Random(0)
    objects = [random_graph(random, most_nodes=30, **KINDS[kind]) for _ in range(20)]
    structures, weights = fitted(objects, KINDS[kind].get("features", 0))
    encoder, expected = StructuralEncoder(weights), reference(structures, weights)
    assert np.array_equal(encoder.encode(structures).by_node, expected)
    assert np.array_equal(np.vstack([encoder.encode([s]).by_node for s in structures]), expected)


def test_equal_neighbourhoods_are_computed_once():
    structures, weights = fitted([{"smiles": "Cc1ccccc1"}, {"smiles": "c1ccccc1C"}])
    vectors, _ = StructuralEncoder(weights).encode(structures)
    assert len(vectors) == len(np.unique(vectors, axis=0)) == 4
