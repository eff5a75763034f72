"""What `CREATE INDEX … WITH (…)` can set."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

Penalty = Annotated[float, Field(ge=0, le=1e6)]


class Penalties(NamedTuple):
    """The prices of one term of Δ. `substitute` multiplies a squared Euclidean distance."""

    substitute: float
    delete: float
    insert: float


PENALTY_NAMES = [f"{term}_{price}" for term in ("node", "factor") for price in Penalties._fields]


class IndexOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    encoder: Literal["structural", "gcn"] = "structural"
    concepts: int = Field(default=64, ge=1, le=1024)
    seed: int = Field(default=0, ge=0, lt=2**31)
    epochs: int = Field(default=20, ge=1, le=1000)
    penalties: Literal["paper", "fitted"] = "paper"
    node_substitute: Penalty = 1.0
    node_delete: Penalty = 0.5
    node_insert: Penalty = 0.5
    factor_substitute: Penalty = 2.0
    factor_delete: Penalty = 0.5
    factor_insert: Penalty = 0.5

    @property
    def node_penalties(self) -> Penalties:
        return Penalties(self.node_substitute, self.node_delete, self.node_insert)

    @property
    def factor_penalties(self) -> Penalties:
        return Penalties(self.factor_substitute, self.factor_delete, self.factor_insert)

    def to_stored(self) -> dict[str, Any]:
        """Without the penalties that are left to the fit, so that a refit can tell them apart."""
        return self.model_dump(exclude=self._left_to_fit())

    def with_fitted(self, penalties: Iterable[float]) -> Self:
        """Take penalties, in the order of PENALTY_NAMES, for those that the user did not give."""
        fitted = dict(zip(PENALTY_NAMES, penalties, strict=True))
        return self.model_copy(update={name: fitted[name] for name in self._left_to_fit()})

    def _left_to_fit(self) -> set[str]:
        return set(PENALTY_NAMES) - self.model_fields_set if self.penalties == "fitted" else set()
