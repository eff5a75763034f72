"""The bodies that /docs describes. Answers are written straight to JSON, not through these."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from cfgdb.engine.jobs import State
from cfgdb.errors import Code
from cfgdb.formats.options import ReadOptions
from cfgdb.server.protocol import JSON, JSON_LINES


class QueryRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"query": "SHOW COLLECTIONS"}]}
    )

    query: str = Field(description="One CFQL statement.")
    params: dict[str, Any] | None = Field(default=None, description="The value of each `$name`.")
    collection: str | None = Field(default=None, description="For a statement without `IN`.")
    timeout: float | None = Field(
        default=None, gt=0, lt=1e9, description="Seconds after which the statement is stopped."
    )
    background: bool = Field(default=False, description="Answer 202 at once, with a job to poll.")
    read_only: bool = Field(default=False, description="Refuse what the read-only key may not run.")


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


class Job(BaseModel):
    id: str
    state: State
    statement: str
    stage: str | None = Field(description="What the job is doing, once it has said.")
    done: int
    total: int | None
    started: str = Field(json_schema_extra={"format": "date-time"})
    elapsed_ms: float
    error: Problem | None
    answer: QueryAnswer | LoadAnswer | None = Field(description="Of a background job that is done.")


Responses = dict[int | str, dict[str, Any]]

FAILURES: Responses = {"default": {"model": Failure, "description": "A failure"}}

IN_LINES: Responses = {
    200: {
        "description": "The answer. If `Accept` allows, lines of progress may come before it.",
        "content": {JSON_LINES: {"schema": {"type": "string"}}},
    },
}

AS_JOB = IN_LINES | {202: {"model": Job, "description": "The job has started in the background."}}


def raw(media_type: str) -> Responses:
    return {200: {"content": {media_type: {"schema": {"type": "string"}}}}}


def query_body() -> dict[str, Any]:
    return _request_body(JSON, QueryRequest.model_json_schema())


def upload_body(**other_fields: dict[str, str]) -> dict[str, Any]:
    file: dict[str, Any] = {"type": "string", "format": "binary"}
    fields = {"file": file, "background": {"type": "boolean", "default": False}, **other_fields}
    fields |= ReadOptions.model_json_schema()["properties"]
    schema = {"type": "object", "properties": fields, "required": ["file"]}
    return _request_body("multipart/form-data", schema)


def _request_body(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
