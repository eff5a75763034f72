"""A trained explainer, and its stored form."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from cfgdb.errors import Error
from cfgdb.explainer.batch import Inputs, node_width
from cfgdb.explainer.explanation import Evidence, Explanation
from cfgdb.explainer.inference import DECIMALS, Scored, classify, score
from cfgdb.explainer.network import Network, fold_norms
from cfgdb.explainer.options import ExplainerOptions
from cfgdb.explainer.retrieval import THRESHOLD, Bank
from cfgdb.explainer.subgraph import edges_among, grow, induced
from cfgdb.explainer.symmetry import Colouring
from cfgdb.graph import Structure, Value
from cfgdb.index.arrays import Flag, Reals
from cfgdb.index.encoders import Weights
from cfgdb.index.threads import one_thread

_MOST_EVIDENCE = 5


@dataclass(frozen=True, slots=True)
class Header:
    """The part of an explainer that is stored as JSON."""

    options: ExplainerOptions
    classes: list[Value]
    size: int
    keys: list[int]
    """Each member's row key."""
    fingerprints: list[int]


class Explainer:
    """Never changes once made, so threads can share it. It computes on the CPU, in float64."""

    def __init__(self, header: Header, signals: Weights, network: Weights, bank: Weights) -> None:
        self._header = header
        self._parts = {"signals": signals, "network": network, "bank": bank}
        self._signals = signals
        self._network = Network(header.options.encoder, node_width(signals), len(header.classes))
        self._network.load_state_dict({name: torch.tensor(network[name]) for name in network})
        fold_norms(self._network.double().eval())
        self._bank = Bank(
            torch.tensor(bank["projection"]).double(),
            torch.tensor(bank["vectors"]).double(),
            torch.tensor(bank["classes"]),
        )
        self._fingerprints = np.array(header.fingerprints, np.int64)
        self.options, self.classes, self.size = header.options, header.classes, header.size
        self.members: Sequence[tuple[int, Value]] = [
            (key, header.classes[number])
            for key, number in zip(header.keys, bank["classes"], strict=True)
        ]
        """Each bank graph's key, and the class that it was stored with."""

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        arrays = safetensors.numpy.load(stored)
        fields = json.loads(arrays.pop("header").tobytes())
        parts: dict[str, Weights] = {}
        for path, array in arrays.items():
            part, name = path.split("/")
            parts.setdefault(part, {})[name] = array
        return cls(Header(**fields | {"options": ExplainerOptions(**fields["options"])}), **parts)

    def to_bytes(self) -> bytes:
        header = json.dumps(asdict(self._header) | {"options": self.options.model_dump()})
        arrays = {
            f"{part}/{name}": np.array(array, order="C")
            for part, named in self._parts.items()
            for name, array in named.items()
        }
        return safetensors.numpy.save(arrays | {"header": np.frombuffer(header.encode(), np.uint8)})

    def with_size(self, size: int) -> Self:
        return type(self)(replace(self._header, size=size), **self._parts)

    @torch.inference_mode()
    @one_thread(torch.get_num_threads, torch.set_num_threads)
    def explain(self, structures: Sequence[Structure], usable: Sequence[Flag]) -> list[Explanation]:
        """`usable` has a mask over `members` for each graph. Copies of a graph never count."""
        return [self._explain(*query) for query in zip(structures, usable, strict=True)]

    @torch.inference_mode()
    @one_thread(torch.get_num_threads, torch.set_num_threads)
    def fidelities(self, structure: Structure, sizes: Sequence[int]) -> Reals:
        """For a subgraph of each size, `probability_alone` less `probability_without`."""
        colouring = Colouring(structure)
        usable = self._fingerprints != colouring.fingerprint
        scored, (probabilities,) = self._run([structure], usable)
        order = grow(structure, _rounded(scored.scores), max(sizes), colouring)
        masks = [np.isin(np.arange(structure.node_count), order[:size]) for size in sizes]
        alone, without = self._ablate(structure, masks, usable, int(probabilities.argmax()))
        return alone - without

    def _explain(self, structure: Structure, usable: Flag) -> Explanation:
        colouring = Colouring(structure)
        usable = usable & (self._fingerprints != colouring.fingerprint)
        scored, (probabilities,) = self._run([structure], usable)
        predicted, scores = int(probabilities.argmax()), _rounded(scored.scores)
        nodes = sorted(grow(structure, scores, self.size, colouring))
        kept = np.isin(np.arange(structure.node_count), nodes)
        alone, without = self._ablate(structure, [kept], usable, predicted)
        return Explanation(
            prediction=self.classes[predicted],
            probability=float(probabilities[predicted]),
            probabilities=dict(zip(self.classes, probabilities.tolist(), strict=True)),
            node_scores=scores,
            edge_scores=scores[structure.ends].min(axis=1),
            nodes=nodes,
            edges=edges_among(structure, kept).tolist(),
            evidence=self._evidence(scored.matches[nodes], usable, predicted),
            probability_alone=alone.item(),
            probability_without=without.item(),
        )

    def _run(self, structures: Sequence[Structure], usable: Flag) -> tuple[Scored, Reals]:
        width = len(self._signals["feature_mean"])
        if (given := structures[0].features.shape[1]) not in (0, width):
            raise Error(
                "invalid_graph",
                f"The graph's nodes have {given} features, but the explainer was trained on "
                f"{width}. Run TRAIN EXPLAINER again.",
            )
        batch = Inputs(structures, self._signals, torch.float64).batch()
        masks = torch.from_numpy(usable).expand(len(structures), -1)
        scored = score(self._network, self._bank, batch, masks)
        return scored, _rounded(classify(self._network, batch, scored, self.options.causal))

    def _ablate(
        self, structure: Structure, masks: Sequence[Flag], usable: Flag, predicted: int
    ) -> tuple[Reals, Reals]:
        """The predicted class's probability given each mask's nodes, and given the other nodes."""
        sides = np.concatenate([masks, np.logical_not(masks)])
        present = sides.any(axis=1)
        probabilities = np.full(len(sides), 1 / len(self.classes))
        pieces = [induced(structure, side) for side in sides[present]]
        probabilities[present] = self._run(pieces, usable)[1][:, predicted]
        return probabilities[: len(masks)], probabilities[len(masks) :]

    def _evidence(self, matches: Tensor, usable: Flag, predicted: int) -> list[Evidence]:
        similarities = _rounded(matches.mean(0))
        agreeing = self._bank.classes.numpy() == predicted
        found = np.flatnonzero(usable & agreeing & (similarities > THRESHOLD))
        best = found[np.argsort(-similarities[found], kind="stable")[:_MOST_EVIDENCE]]
        return [Evidence(self._header.keys[member], float(similarities[member])) for member in best]


def _rounded(values: Tensor) -> Reals:
    return values.numpy().round(DECIMALS)
