"""The objective of the causal module (Eq. 9 to 13)."""

import torch
from torch import Tensor
from torch.nn import functional

from cfgdb.explainer.network import Network
from cfgdb.explainer.options import ExplainerOptions

_Q = 0.7
"""Appendix B.3."""


def causal_loss(
    network: Network,
    guesses: Tensor,
    embeddings: tuple[Tensor, Tensor],
    targets: Tensor,
    permutation: Tensor,
    options: ExplainerOptions,
) -> Tensor:
    """Eq. 13, from the encoder's logits, and the causal and trivial embeddings of a batch."""
    causal, trivial = embeddings

    def errors(order: Tensor | slice) -> tuple[Tensor, Tensor]:
        """Each head's cross entropy. A head reads both embeddings, but trains only its own."""
        by_causal = network.causal.head(torch.cat([causal, trivial[order].detach()], dim=1))
        by_trivial = network.trivial.head(torch.cat([causal.detach(), trivial[order]], dim=1))
        return (
            functional.cross_entropy(guesses.detach() + by_causal, targets, reduction="none"),
            functional.cross_entropy(by_trivial, targets[order], reduction="none"),
        )

    supervised, shortcut = errors(slice(None))
    swapped, swapped_shortcut = errors(permutation)
    weight = unbiasedness(supervised, shortcut)
    disentanglement = weight * supervised + generalised(shortcut)
    contrastive = weight * swapped + generalised(swapped_shortcut)
    return (
        supervised + options.disentanglement * disentanglement + options.contrastive * contrastive
    ).mean()


def generalised(cross_entropy: Tensor) -> Tensor:
    """Eq. 9: (1 − p^q) / q, where the cross entropy is −log p."""
    return (1 - (-_Q * cross_entropy).exp()) / _Q


def unbiasedness(causal_error: Tensor, trivial_error: Tensor) -> Tensor:
    """Eq. 10, turned so that the graphs on which the shortcut fails weigh most."""
    return (trivial_error / (causal_error + trivial_error + 1e-8)).detach()
