"""From the body of `POST /v1/query` to a statement that is ready to run."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from cfgdb.cfql import only_reads, parse, syntax
from cfgdb.engine.parameters import check_batches
from cfgdb.errors import Error
from cfgdb.server.protocol import Query, checked_query, first_problem
from cfgdb.server.schemas import QueryRequest
from cfgdb.settings import Settings

_LARGE_BODY_BYTES = 2**20
_PREVIEWED_SHARE = 8


class Asked(NamedTuple):
    query: Query
    statement: syntax.Statement
    background: bool


async def received(chunks: AsyncIterator[bytes], settings: Settings) -> bytearray:
    """A body, refused as soon as it holds more values than it would be safe to parse."""
    body, values = bytearray(), 0
    async for chunk in chunks:
        # Every value but the outermost follows one of these, and takes far more memory than text.
        values += sum(map(chunk.count, (b",", b"[", b"{")))
        settings.enforce("max_json_values", values, "or more JSON values in the request")
        body += chunk
    return body


def decode(body: bytearray, settings: Settings) -> Asked:
    """Each check comes before the step whose cost it bounds."""
    if len(body) > _LARGE_BODY_BYTES:
        _check_start(body[: len(body) // _PREVIEWED_SHARE], settings)
    try:
        fields = from_json(body)
    except ValueError as invalid:
        raise Error("invalid_request", f"Invalid JSON: {invalid}.") from None
    if not isinstance(fields, dict):
        raise Error("invalid_request", 'The body must be a JSON object, as in {"query": "…"}.')
    try:
        asked = QueryRequest.model_validate(fields)
    except ValidationError as invalid:
        raise Error("invalid_request", first_problem(invalid)) from None
    check_batches(asked.params or {}, settings)
    query = checked_query(asked.query, asked.params, asked.collection, asked.timeout)
    statement = parse(query.query, settings)
    if asked.read_only and not only_reads(statement):
        raise Error(
            "forbidden", "The request is read_only, and this statement does more than read."
        )
    return Asked(query, statement, asked.background)


def _check_start(start: bytearray, settings: Settings) -> None:
    """Parsing takes seconds and ten times the body's memory, and stalls all other threads. A list
    that is far past its limit shows that in its first part already."""
    try:
        fields = from_json(start, allow_partial=True)
    except ValueError:
        return
    params = fields.get("params") if isinstance(fields, dict) else None
    for name, value in params.items() if isinstance(params, dict) else ():
        items, place = value if isinstance(value, list) else [value], f"${name[:100]}"
        settings.enforce("max_batch", len(items), f"or more items in {place}")
        for item in items:
            for part in ("nodes", "edges") if isinstance(item, dict) else ():
                if isinstance(listed := item.get(part), list):
                    what = f"or more {part} in a graph of {place}"
                    settings.enforce(f"max_{part}", len(listed), what)
