"""What `TRAIN EXPLAINER … WITH (…)` can set."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class ExplainerOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    target: str = "label"
    """The field to predict."""
    encoder: Literal["gin", "gcn"] = "gin"
    seed: int = Field(default=0, ge=0, lt=2**31)
    epochs: int = Field(default=36, ge=1, le=1000)
    """The most. Training stops sooner once the held-out graphs no longer gain."""
    size: int | None = Field(default=None, ge=1, le=1000)
    """The most nodes in a causal subgraph. None chooses it on the held-out graphs."""
    retriever: bool = True
    """Without it, nodes are scored by class activation and there is no evidence."""
    causal: bool = True
    """Without the causal module, the encoder's own head gives the prediction."""
    disentanglement: float = Field(default=1.0, ge=0, le=100)
    """λ₁ of Eq. 13."""
    contrastive: float = Field(default=1.0, ge=0, le=100)
    """λ₂ of Eq. 13."""
