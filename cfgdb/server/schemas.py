"""The bodies that /docs describes. Answers are written straight to JSON, not through these."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from cfgdb.engine.jobs import State
from cfgdb.errors import Code
from cfgdb.formats.options import ReadOptions
from cfgdb.server.protocol import JSON, JSON_LINES
from cfgdb.server.replies import HEADERS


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

_FAILURES = {
    400: "The request, its statement or its data is at fault.",
    401: "The API key is missing or wrong.",
    403: "The key is read-only, or a keyless server does not trust the page or host name.",
    404: "There is no such collection, graph or job.",
    409: "A name is taken, or the work was cancelled.",
    413: "A limit in the settings was passed.",
    415: "The content type is wrong.",
    422: "The statement was stopped at its deadline.",
    500: "The disk failed, or cfgdb did.",
    503: "The server is overloaded or stopping. Nothing was done.",
}


def failures(*statuses: int) -> Responses:
    return {
        status: {"model": Failure, "description": _FAILURES[status]}
        | _headers(HEADERS.get(status, {}))
        for status in statuses
    }


def _headers(names: Iterable[str]) -> dict[str, Any]:
    described = {name: {"required": True, "schema": {"type": "string"}} for name in names}
    return {"headers": described} if described else {}


GUARDED = failures(401, 403, 413, 500)

IN_LINES: Responses = {
    200: {
        "description": "The answer. If `Accept` allows, lines of progress may come before it.",
        "content": {JSON_LINES: {"schema": {"type": "string"}}},
    },
}

_STARTED = {"model": Job, "description": "The job has started in the background."}

AS_JOB = IN_LINES | {202: _STARTED | _headers(["Location"])} | failures(400, 404, 409, 415, 503)


def raw(media_type: str) -> Responses:
    return {200: {"content": {media_type: {"schema": {"type": "string"}}}}}


def in_path(name: str) -> dict[str, Any]:
    """Declared by hand, or FastAPI would list a 422 of its own that is never sent."""
    schema = {"type": "string"}
    return {"parameters": [{"name": name, "in": "path", "required": True, "schema": schema}]}


def query_body() -> dict[str, Any]:
    return _request_body(JSON, QueryRequest.model_json_schema())


def upload_body(**other_fields: dict[str, str]) -> dict[str, Any]:
    file: dict[str, Any] = {"type": "string", "format": "binary"}
    fields = {"file": file, "background": {"type": "boolean", "default": False}, **other_fields}
    for name, field in ReadOptions.model_json_schema()["properties"].items():
        # A form cannot say null: the field is left out instead.
        fields[name] = field.get("anyOf", [field])[0] | {"description": field["description"]}
    schema = {
        "type": "object",
        "properties": fields,
        "required": ["file"],
        "additionalProperties": False,
    }
    return _request_body("multipart/form-data", schema)


def _request_body(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
