"""What `CREATE INDEX … WITH (…)` can set."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

Penalty = Annotated[float, Field(ge=0, le=1e6)]


class Penalties(NamedTuple):
    """The prices of one term of Δ. `substitute` multiplies a squared Euclidean distance."""

    substitute: float
    delete: float
    insert: float


class IndexOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)

    encoder: Literal["structural", "gcn"] = "structural"
    concepts: int = Field(default=64, ge=1, le=1024)
    seed: int = Field(default=0, ge=0, lt=2**31)
    epochs: int = Field(default=20, ge=1, le=1000)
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
