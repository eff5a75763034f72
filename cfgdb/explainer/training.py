"""Training an explainer."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from cfgdb.control import Control
from cfgdb.explainer.batch import Batch, Inputs, node_width
from cfgdb.explainer.explanation import Example
from cfgdb.explainer.inference import Scored, classify, score
from cfgdb.explainer.losses import causal_loss
from cfgdb.explainer.model import Explainer, Header
from cfgdb.explainer.network import Network, initialise, measuring
from cfgdb.explainer.options import ExplainerOptions
from cfgdb.explainer.retrieval import build_bank
from cfgdb.explainer.sampling import classes_of, draw, interleaved, partition
from cfgdb.explainer.symmetry import Colouring
from cfgdb.explainer.validation import brier_score, choose_size, figures
from cfgdb.graph import Value
from cfgdb.index.arrays import Positions, Reals
from cfgdb.index.device import choose_device
from cfgdb.index.threads import one_thread

_LEARNING_RATE, _WEIGHT_DECAY = 2e-3, 0.05
_BATCH_GRAPHS, _BATCH_NODES = 64, 4096
_FEWEST_STEPS, _MOST_STEPS = 12, 54
"""In an epoch, whatever the collection's size."""

_AVERAGED_STEPS = 100
"""The model that is kept is a moving average of the weights over about this many steps."""

_CAUSAL_EVERY = 4
"""A step that retrieves and trains the branches costs more than two that do not."""

_PATIENCE, _LEAST_GAIN = 12, 1e-3

_MOST_MEMBERS, _MOST_MEMBER_NODES = 384, 60_000
_STEP_MEMBERS = 64
"""How much of the bank training retrieves from at a time."""

_SIZING_GRAPHS, _SIZING_NODES = 48, 3000


@one_thread(torch.get_num_threads, torch.set_num_threads)
def train(
    examples: Sequence[Example],
    feature_width: int,
    options: ExplainerOptions,
    device: str,
    control: Control,
) -> tuple[Explainer, dict[str, Any]]:
    """The explainer, and its figures on the graphs that were held out."""
    trainer = Trainer(examples, feature_width, options, choose_device(device), control)
    epochs = trainer.fit()
    explainer, probabilities = trainer.finish()
    return explainer, figures(probabilities, trainer.targets[trainer.held_out]) | {
        "epochs": epochs,
        "size": explainer.size,
        "trained_on": len(trainer.training),
        "held_out": len(trainer.held_out),
    }


class Trainer:
    def __init__(
        self,
        examples: Sequence[Example],
        feature_width: int,
        options: ExplainerOptions,
        device: torch.device,
        control: Control,
    ) -> None:
        self.options, self.device, self.control = options, device, control
        self.random = np.random.default_rng(options.seed)
        self.classes: list[Value] = classes_of(examples, options.target)
        numbers = {value: number for number, value in enumerate(self.classes)}
        targets = np.array([numbers[example.target] for example in examples])
        sizes = np.array([e.structure.node_count + e.structure.edge_count for e in examples])
        training, held_out = partition(targets, sizes, self.random)

        used = np.concatenate([training, held_out])
        self.examples, self.targets = [examples[position] for position in used], targets[used]
        self.training, self.held_out = np.split(np.arange(len(used)), [len(training)])
        structures = [example.structure for example in self.examples]
        control.report("Reading the graphs", 0, len(structures))
        self.signals = Inputs.fit(structures[: len(training)], feature_width, options.seed)
        self.inputs = Inputs(structures, self.signals, device=device)
        self.candidates = self._balanced(self.training, _MOST_MEMBERS, _MOST_MEMBER_NODES)
        fitting = int(_BATCH_NODES / self.inputs.node_counts.mean())
        self.batch_size = min(max(fitting, 16), _BATCH_GRAPHS, len(training))
        self.typical = self._draw(4 * self.batch_size)

        self.network = Network(options.encoder, node_width(self.signals), len(self.classes))
        initialise(self.network, options.seed)
        self.averaged = deepcopy(self.network.to(device)).eval()
        self.optimiser = torch.optim.AdamW(
            self.network.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True
        )
        self.steps = 0
        self._refresh()

    def fit(self) -> int:
        """Leave the best epoch's weights in `averaged`, and return the number of epochs run."""
        steps = np.clip(len(self.training) // self.batch_size, _FEWEST_STEPS, _MOST_STEPS)
        best_error, best_epoch, best = np.inf, 0, deepcopy(self.averaged.state_dict())
        for epoch in range(1, self.options.epochs + 1):
            for graphs in np.split(self._draw(steps * self.batch_size), steps):
                self.control.check()
                self._step(graphs)
            self._refresh()
            error = brier_score(self._validate(_STEP_MEMBERS), self.targets[self.held_out])
            self.control.report("Training the explainer", epoch, self.options.epochs)
            if error < best_error - _LEAST_GAIN:
                best_error, best_epoch, best = error, epoch, deepcopy(self.averaged.state_dict())
            elif epoch - best_epoch >= _PATIENCE:
                break
        self.averaged.load_state_dict(best)
        self._refresh_bank()
        return epoch

    def finish(self) -> tuple[Explainer, Reals]:
        """The explainer, and its probabilities for the held-out graphs."""
        members = [self.examples[position] for position in self.members]
        header = Header(
            self.options,
            self.classes,
            self.options.size or 1,
            [int(member.key) for member in members],
            [Colouring(member.structure).fingerprint for member in members],
        )
        network, bank = (
            {name: tensor.cpu().numpy() for name, tensor in part.items()}
            for part in (self.averaged.state_dict(), self.bank._asdict())
        )
        explainer = Explainer(header, self.signals, network, bank)
        if self.options.size is None:
            graphs = self._balanced(self.held_out, _SIZING_GRAPHS, _SIZING_NODES)
            structures = [self.examples[position].structure for position in graphs]
            explainer = explainer.with_size(choose_size(explainer, structures, self.control))
        return explainer, self._validate(len(members))

    def _step(self, graphs: Positions) -> None:
        batch, targets = self.inputs.batch(graphs), self._tensor(self.targets[graphs])
        hidden = self.network.encoder.embed(batch)[-1]
        logits = self.network.encoder.classify(hidden, batch)
        loss = functional.cross_entropy(logits, targets)
        if self.options.causal and self.steps % _CAUSAL_EVERY == 0:
            scores = self._score(graphs, batch, _STEP_MEMBERS).scores
            embeddings = self.network.split(hidden, batch, scores)
            swap = self._tensor(self.random.permutation(len(graphs)))
            loss = loss + causal_loss(self.network, logits, embeddings, targets, swap, self.options)
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        self.optimiser.step()
        self.steps += 1
        self._average()

    @torch.no_grad()
    def _average(self) -> None:
        # The window starts short, so that the random initial weights are soon forgotten.
        rate = max(1 / _AVERAGED_STEPS, 5 / (self.steps + 4))
        for kept, current in zip(
            self.averaged.parameters(), self.network.parameters(), strict=True
        ):
            kept.lerp_(current, rate)

    @torch.no_grad()
    def _refresh(self) -> None:
        """Bring what depends on the averaged weights up to date with them."""
        batch = self.inputs.batch(self.typical)
        with measuring(self.averaged.encoder):
            self.averaged.encoder(batch)
        self._refresh_bank()
        if self.options.causal:
            scored = self._score(self.typical, batch, _STEP_MEMBERS)
            with measuring(self.averaged):
                self.averaged.split(scored.hidden, batch, scored.scores)

    @torch.no_grad()
    def _refresh_bank(self) -> None:
        batch = self.inputs.batch(self.candidates)
        targets = self._tensor(self.targets[self.candidates])
        depths = self.averaged.encoder.embed(batch)
        correct = self.averaged.encoder.classify(depths[-1], batch).argmax(1) == targets
        admitted = correct & self.options.retriever
        self.bank = build_bank(depths, batch, targets).select(admitted)
        self.members: Positions = self.candidates[admitted.cpu().numpy()]

    @torch.no_grad()
    def _validate(self, member_count: int) -> Reals:
        probabilities = []
        for start in range(0, len(self.held_out), self.batch_size):
            self.control.check()
            graphs = self.held_out[start : start + self.batch_size]
            batch = self.inputs.batch(graphs)
            scored = self._score(graphs, batch, member_count)
            probabilities.append(classify(self.averaged, batch, scored, self.options.causal))
        return torch.cat(probabilities).double().cpu().numpy()

    @torch.no_grad()
    def _score(self, graphs: Positions, batch: Batch, member_count: int) -> Scored:
        """Retrieve from a random part of the bank. No graph retrieves itself."""
        some = self.random.permutation(len(self.members))[:member_count]
        usable = self._tensor(graphs[:, None] != self.members[some])
        return score(self.averaged, self.bank.select(self._tensor(some)), batch, usable)

    def _draw(self, count: int) -> Positions:
        return self.training[draw(self.targets[self.training], count, self.random)]

    def _balanced(self, graphs: Positions, most_graphs: int, most_nodes: int) -> Positions:
        """Some of the graphs, from each class alike."""
        order = graphs[interleaved(self.targets[graphs], self.random)][:most_graphs]
        fitting = np.count_nonzero(self.inputs.node_counts[order].cumsum() <= most_nodes)
        return order[: max(fitting, 2 * len(self.classes))]

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)
