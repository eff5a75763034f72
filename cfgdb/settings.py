"""The table of settings. The setting `name` is read from the variable `CFGDB_NAME`."""

import os
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError

from cfgdb.errors import Error


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="Where torch computes."
    )

    api_key: SecretStr | None = Field(default=None, description="The server's admin key.")
    read_key: SecretStr | None = Field(default=None, description="The server's read-only key.")
    allow_no_key: bool = Field(default=False, description="Serve beyond loopback without a key.")
    allowed_hosts: str = Field(default="", description="A keyless server's names, with commas.")

    timeout_seconds: float = Field(default=300, gt=0, description="One query's deadline.")
    drain_seconds: float = Field(default=30, ge=0, le=86_400, description="Wait at shutdown.")
    slow_seconds: float = Field(default=1, ge=0, description="A job this long is logged.")
    log: Literal["all", "slow", "none"] = Field(default="slow", description="What is logged.")
    kept_jobs: PositiveInt = Field(default=100, description="Finished jobs to remember.")
    kept_answer_bytes: PositiveInt = Field(default=256 * 2**20, description="Their answers.")

    max_jobs: PositiveInt = Field(default=64, le=1000, description="Jobs at once in a server.")
    max_body_bytes: PositiveInt = Field(
        default=256 * 2**20, description="One HTTP request or upload."
    )
    max_json_values: PositiveInt = Field(default=20_000_000, description="Values in one request.")
    max_batch: PositiveInt = Field(default=1_000_000, description="Items in one list parameter.")
    max_result_rows: PositiveInt = Field(default=2_000_000, description="Rows in one answer.")
    max_result_cells: PositiveInt = Field(default=50_000_000, description="Rows times columns.")
    max_unpacked_bytes: PositiveInt = Field(default=4 * 2**30, description="An archive's contents.")
    max_statement_chars: PositiveInt = Field(default=100_000, description="One CFQL statement.")
    max_nesting: PositiveInt = Field(default=50, le=100, description="Depth of an expression.")
    max_nodes: PositiveInt = Field(default=10_000, description="Nodes in one graph.")
    max_edges: PositiveInt = Field(default=200_000, description="Edges in one graph.")
    max_features: PositiveInt = Field(default=4096, description="Numeric features of one node.")
    max_pairs: PositiveInt = Field(default=250_000, description="Pairs that one statement finds.")

    @classmethod
    def from_environment(cls) -> Self:
        given = {name: os.environ.get(variable(name)) for name in cls.model_fields}
        try:
            return cls.model_validate({name: text for name, text in given.items() if text})
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            name = variable(str(problem["loc"][0]))
            raise Error("invalid_option", f"{name}: {problem['msg']}.") from None

    @property
    def has_key(self) -> bool:
        return bool(self.api_key or self.read_key)

    def enforce(self, limit: str, amount: int, what: str) -> None:
        """Refuse an amount past a limit: `enforce("max_nodes", 20_000, "nodes in graph 'a'")`."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise Error(
                "limit_exceeded",
                f"{amount:,} {what}: the limit is {allowed:,} ({variable(limit)}).",
            )


def variable(setting: str) -> str:
    return f"CFGDB_{setting.upper()}"
