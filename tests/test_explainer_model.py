import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import safetensors.numpy
import torch

from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.explainer.explanation import Example
from cfgdb.explainer.losses import generalised, unbiasedness
from cfgdb.explainer.model import Explainer
from cfgdb.explainer.options import ExplainerOptions
from cfgdb.explainer.sampling import draw, partition
from cfgdb.explainer.subgraph import grow
from cfgdb.explainer.symmetry import Colouring
from cfgdb.explainer.training import train
from cfgdb.explainer.validation import figures
from cfgdb.formats.objects import to_graph
from cfgdb.graph import MoleculeOptions
from cfgdb.settings import Settings
from tests.graphs import random_graph

GROUPS = {"nitro": "[N+](=O)[O-]", "acid": "C(=O)O", "thiourea": "NC(=S)N"}
LINKS = ["C", "CC", "C(C)", "C(F)", "C(Cl)", "C=C", "c1ccc(cc1)", "C1CC1"]


def read(source):
    return to_graph(source, MoleculeOptions(), Settings()).structure


def molecule(smiles):
    return read({"smiles": smiles})


def planted(seed, count):
    """Random chains that end in a group, whose name is the class."""
    rng = random.Random(seed)
    names = rng.choices(list(GROUPS), weights=[1, 4, 2], k=count)
    return [
        Example(key, molecule("C" + "".join(rng.choices(LINKS, k=4)) + GROUPS[name]), name)
        for key, name in enumerate(names, 1000)
    ]


def fit(examples, width=0, control=None, **options):
    return train(examples, width, ExplainerOptions(**options), "cpu", control or Control())


def explain(explainer, structure, usable=True):
    return explainer.explain([structure], [np.full(len(explainer.members), usable)])[0]


def fields(explanation):
    return {
        name: value.tolist() if isinstance(value, np.ndarray) else value
        for name in explanation.__slots__
        for value in [getattr(explanation, name)]
    }


def renumbered(structure, seed):
    """Nodes and edges in another order. The nodes keep their ids."""
    rng = np.random.default_rng(seed)
    nodes, edges = rng.permutation(structure.node_count), rng.permutation(structure.edge_count)
    ends = np.argsort(nodes)[structure.ends[edges]].astype(np.int32)
    return replace(
        structure,
        node_ids=tuple(structure.node_ids[node] for node in nodes),
        node_labels=tuple(structure.node_labels[node] for node in nodes),
        features=structure.features[nodes],
        ends=ends if structure.directed else rng.permuted(ends, axis=1),
        edge_labels=tuple(structure.edge_labels[edge] for edge in edges),
        weights=tuple(structure.weights[edge] for edge in edges),
    )


def marked(structure, nodes):
    graph = nx.Graph(structure.ends.tolist())
    for node, label in enumerate(structure.node_labels):
        graph.add_node(node, kind=(label, node in nodes))
    return graph


def alike(first, second):
    return nx.is_isomorphic(first, second, node_match=dict.__eq__)


@pytest.fixture(scope="module")
def examples():
    return planted(0, 150)


@pytest.fixture(scope="module")
def trained(examples):
    return fit(examples, epochs=6)


@pytest.fixture(scope="module")
def explainer(trained):
    return trained[0]


def test_the_figures_describe_the_held_out_graphs(trained):
    explainer, reported = trained
    assert json.loads(json.dumps(reported, allow_nan=False)) == {
        "accuracy": 1.0,
        "balanced_accuracy": 1.0,
        "auc": 1.0,
        "epochs": 6,
        "size": explainer.size,
        "trained_on": 135,
        "held_out": 15,
    }
    assert 3 <= explainer.size <= 5


def test_the_planted_group_is_found_in_new_graphs(explainer, examples):
    stored = {example.key: example.target for example in examples}
    for _, structure, name in planted(1, 20):
        found = explain(explainer, structure)
        group_starts = structure.node_count - molecule(GROUPS[name]).node_count
        assert found.prediction == name
        assert found.probability == max(found.probabilities.values())
        assert sum(found.probabilities.values()) == pytest.approx(1)
        assert found.node_scores.argmax() >= group_starts
        assert (found.node_scores.min(), found.node_scores.max()) == (0, 1)
        assert len(found.edge_scores) == structure.edge_count
        assert nx.is_connected(nx.Graph(structure.ends[found.edges].tolist()))
        assert set(structure.ends[found.edges].flat) == set(found.nodes)
        assert found.probability_alone > found.probability_without
        assert [stored[key] for key, _ in found.evidence] == [name] * 5
        similarities = [similarity for _, similarity in found.evidence]
        assert similarities == sorted(similarities, reverse=True)
        assert 0.4 < similarities[-1] <= 1


def test_an_explanation_is_the_same_in_a_batch_in_threads_and_after_storage(explainer):
    structures = [example.structure for example in planted(2, 6)]
    alone = [fields(explain(explainer, structure)) for structure in structures]
    restored = Explainer.from_bytes(explainer.to_bytes())
    usable = [np.ones(len(restored.members), bool)] * 6
    assert (restored.members, restored.options) == (explainer.members, explainer.options)
    assert [fields(found) for found in restored.explain(structures, usable)] == alone
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda s: fields(explain(explainer, s)), structures)) == alone


@pytest.mark.parametrize(
    "smiles", ["CC(F)CC(=O)O", "c1ccc2ccccc2c1", "OC(=O)c1cc(C(=O)O)cc(C(=O)O)c1", "C1CCCCCCC1.O"]
)
def test_renumbering_changes_nothing_but_symmetric_choices(explainer, smiles):
    structure = molecule(smiles)
    first = explain(explainer, structure)
    for seed in range(4):
        other = renumbered(structure, seed)
        second = explain(explainer, other)
        assert second.node_scores.tolist() == first.node_scores[list(other.node_ids)].tolist()
        assert alike(marked(structure, first.nodes), marked(other, second.nodes))
        for name in ("probabilities", "evidence", "probability_alone", "probability_without"):
            assert getattr(second, name) == getattr(first, name)


def test_random_weights_change_the_explanation(explainer):
    arrays, rng = safetensors.numpy.load(explainer.to_bytes()), np.random.default_rng(0)
    for name, array in arrays.items():
        if name.startswith("network/") and array.ndim == 2:
            arrays[name] = rng.normal(0, array.std(), array.shape).astype(array.dtype)
    scrambled = Explainer.from_bytes(safetensors.numpy.save(arrays))
    structures = [example.structure for example in planted(3, 10)]
    assert sum(explain(scrambled, s).nodes != explain(explainer, s).nodes for s in structures) >= 5


def test_a_stored_copy_of_the_query_has_no_way_in(explainer, examples):
    key = explainer.members[0][0]
    copy = renumbered(next(e.structure for e in examples if e.key == key), 0)
    others = np.array([member != key for member, _ in explainer.members])
    offered = explain(explainer, copy)
    assert key not in dict(offered.evidence)
    assert fields(offered) == fields(explainer.explain([copy], [others])[0])


def test_unusable_members_are_never_cited(explainer):
    structure = molecule("CCCCC(F)C(=O)O")
    cited = dict(explain(explainer, structure).evidence)
    usable = np.array([key not in cited for key, _ in explainer.members])
    assert not cited.keys() & dict(explainer.explain([structure], [usable])[0].evidence).keys()
    unaided = explain(explainer, structure, usable=False)
    assert (unaided.prediction, unaided.evidence) == ("acid", [])
    assert unaided.node_scores.argmax() >= 6


def test_one_node_with_an_unseen_label_is_its_own_subgraph(explainer):
    found = explain(explainer, molecule("[U]"))
    assert (found.nodes, found.edges, found.node_scores.tolist()) == ([0], [], [1])
    assert (found.probability_alone, found.probability_without) == (found.probability, 1 / 3)


def test_a_large_graph_is_explained(explainer):
    acid = to_graph({"smiles": "CCCC(F)C(=O)O"}, MoleculeOptions(), Settings()).to_object()
    starts = range(0, 3000, 8)
    nodes = [node | {"id": start + node["id"]} for start in starts for node in acid["nodes"]]
    edges = [
        edge | {end: start + edge[end] for end in ("source", "target")}
        for start in starts
        for edge in acid["edges"]
    ]
    found = explain(explainer, read({"nodes": nodes, "edges": edges}))
    assert found.node_scores.tolist() == found.node_scores[:8].tolist() * 375
    assert len(found.nodes) == explainer.size


def test_features_that_training_never_saw_are_refused(explainer):
    with pytest.raises(Error, match="have 1 features, but the explainer was trained on 0"):
        explain(explainer, read({"nodes": [{"id": 0, "features": [1.0]}]}))


def test_the_seed_alone_decides_the_model(examples):
    def stored(seed, global_seed):
        with torch.random.fork_rng():
            torch.manual_seed(global_seed)
            return fit(examples[:20], epochs=1, size=3, seed=seed)[0].to_bytes()

    assert stored(0, 1) == stored(0, 2) != stored(1, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"encoder": "gcn"},
        {"retriever": False},
        {"causal": False},
        {"disentanglement": 0, "contrastive": 0},
    ],
)
def test_each_variant_learns(examples, options):
    explainer, reported = fit(examples[:40], epochs=4, size=3, **options)
    found = explain(Explainer.from_bytes(explainer.to_bytes()), molecule("CCCCCC(=O)O"))
    assert (reported["accuracy"], found.prediction, len(found.nodes)) == (1, "acid", 3)
    assert bool(found.evidence) == options.get("retriever", True)


@pytest.mark.parametrize("signal", ["feature", "label", "weight", "direction"])
def test_every_input_is_read(signal):
    def star(leaves, side):
        feature = [side if signal == "feature" else 0]
        nodes = [{"id": node, "features": feature} for node in range(leaves + 1)]
        edge = {"label": {"label": side}, "weight": {"weight": 1 + side}}.get(signal, {})
        ends = ("target", "source") if signal == "direction" and side else ("source", "target")
        edges = [{ends[0]: 0, ends[1]: leaf, **edge} for leaf in range(1, leaves + 1)]
        return read({"nodes": nodes, "edges": edges, "directed": True})

    stars = [Example(key, star(2 + key // 2, key % 2), key % 2) for key in range(12)]
    explainer, _ = fit(stars, width=1, epochs=4, size=2)
    assert [explain(explainer, star(4, side)).prediction for side in (0, 1)] == [0, 1]


@pytest.mark.parametrize(
    "kind",
    [
        {"most_nodes": 1, "labelled": False},
        {"features": 2, "weights": True, "directed": True, "self_loops": True, "connected": False},
    ],
)
def test_odd_graphs_with_nothing_to_learn_are_still_explained(kind):
    rng = random.Random(0)
    targets = [True, "b", 2.5] * 3 + ["once"]
    odd = [Example(key, read(random_graph(rng, **kind)), t) for key, t in enumerate(targets)]
    explainer, reported = fit(odd, kind.get("features", 0), epochs=1)
    assert (reported["trained_on"], reported["held_out"]) == (7, 3)
    assert json.dumps(Explainer.from_bytes(explainer.to_bytes()).classes) == (
        '[true, 2.5, "b", "once"]'
    )
    for _, structure, _ in odd:
        found = explain(explainer, structure)
        assert found.node_scores.max() == 1
        assert sum(found.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([], "at least 8 graphs"),
        ([0, 1] * 3, "Graphs with a value: 6"),
        ([0] * 20 + [1], "twice or more: 1"),
        ([number / 7 for number in range(40)], "quantity with 40 different values"),
    ],
)
def test_what_cannot_be_learnt_is_refused(targets, message):
    with pytest.raises(Error, match=message):
        fit([Example(key, molecule("CO"), target) for key, target in enumerate(targets)])


def test_training_stops_early():
    same = [Example(key, molecule("CO"), key % 2) for key in range(8)]
    assert fit(same, epochs=1000, size=1)[1]["epochs"] < 30


def test_training_reports_progress_and_can_be_cancelled(examples):
    reports = []

    def progress(*report):
        reports.append(report)
        if report[1] == 2:
            control.cancel()

    control = Control(progress)
    with pytest.raises(Error, match="cancelled"):
        fit(examples[:12], control=control, epochs=5)
    assert reports[-2:] == [("Training the explainer", 1, 5), ("Training the explainer", 2, 5)]


def test_a_subgraph_has_a_second_piece_only_for_a_second_cause():
    path = molecule("CCCCCCC")

    def grown(*scores):
        return grow(path, np.array(scores), 4, Colouring(path))

    assert grown(1, 0.9, 0.6, 0.5, 0.1, 0.7, 0.8) == [0, 1, 2, 3]
    assert grown(1, 0.9, 0.1, 0.0, 0.1, 0.7, 0.8) == [0, 1, 6, 5]
    assert grown(1, 0.9, 0.0, 0.0, 0.0, 0.0, 0.0) == [0, 1]


def test_fingerprints_tell_graphs_apart_but_not_numberings():
    rng = random.Random(1)
    for _ in range(20):
        graph = read(random_graph(rng, features=1, weights=True, directed=True, self_loops=True))
        assert Colouring(graph).fingerprint == Colouring(renumbered(graph, 0)).fingerprint
    near = ["CCO", "COC", "CC=O", "CCN", "Cc1ccccc1C", "Cc1cccc(C)c1", "Cc1ccc(C)cc1"]
    assert len({Colouring(molecule(smiles)).fingerprint for smiles in near}) == len(near)


def test_a_rare_class_is_held_out_in_proportion_and_drawn_more_often():
    targets, rng = np.repeat([0, 1], [320, 20]), np.random.default_rng(0)
    training, held_out = partition(targets, np.ones(340, int), rng)
    assert sorted([*training, *held_out]) == list(range(340))
    assert np.bincount(targets[held_out]).tolist() == [32, 2]
    assert np.bincount(targets[draw(targets, 1000, rng)]) == pytest.approx([800, 200], abs=8)


def test_the_losses_and_figures_follow_their_formulas():
    assert generalised(-torch.tensor(0.25).log()) == pytest.approx((1 - 0.25**0.7) / 0.7)
    weight = unbiasedness(torch.tensor(1.0, requires_grad=True), torch.tensor(3.0))
    assert (weight.item(), weight.requires_grad) == (0.75, False)
    ones = np.array([0.1, 0.2, 0.7, 0.6])
    assert figures(np.stack([1 - ones, ones], axis=1), np.array([0, 0, 0, 1])) == pytest.approx(
        {"accuracy": 3 / 4, "balanced_accuracy": 5 / 6, "auc": 2 / 3}
    )
