"""The bodies that /docs describes. Answers are written straight to JSON, not through these."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from cfgdb.errors import Code
from cfgdb.formats.options import ReadOptions


class QueryRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"query": "SHOW COLLECTIONS"}]}
    )

    query: str = Field(description="One CFQL statement.")
    params: dict[str, Any] | None = Field(default=None, description="The value of each `$name`.")
    collection: str | None = Field(default=None, description="For a statement without `IN`.")


class QueryAnswer(BaseModel):
    columns: list[str]
    rows: list[dict[str, Any]] = Field(description="Each keyed by `columns`.")
    stats: dict[str, Any] = Field(description="`elapsed_ms`, `notes`, and how a search was run.")


class RejectedRecord(BaseModel):
    position: int = Field(description="Counts the file's records from 1.")
    reason: str


class LoadAnswer(BaseModel):
    collection: str
    loaded: int
    rejected: list[RejectedRecord]
    notes: list[str]
    preview: list[dict[str, Any]] = Field(description="After a dry run, the first few graphs.")


class Health(BaseModel):
    status: str
    version: str


class Problem(BaseModel):
    code: Code
    message: str
    line: int | None
    column: int | None


class Failure(BaseModel):
    error: Problem


def query_body() -> dict[str, Any]:
    return _request_body("application/json", QueryRequest.model_json_schema())


def upload_body(**other_fields: dict[str, str]) -> dict[str, Any]:
    file = {"type": "string", "format": "binary"}
    fields = {"file": file, **other_fields, **ReadOptions.model_json_schema()["properties"]}
    schema = {"type": "object", "properties": fields, "required": ["file"]}
    return _request_body("multipart/form-data", schema)


def _request_body(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
