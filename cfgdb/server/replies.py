"""One shape for all failures."""

import json
from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from cfgdb.errors import Code, Error
from cfgdb.server.protocol import JSON, error_body

STATUSES: dict[Code, int] = {
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "already_exists": 409,
    "cancelled": 409,
    "limit_exceeded": 413,
    "deadline_exceeded": 422,
    "internal": 500,
    "incompatible_store": 500,
    "storage_error": 500,
    "closed": 503,
    "locked": 503,
    "overloaded": 503,
    "unreachable": 503,
}
"""Any other code is a 400. A deadline is neither 408 nor 504, which browsers and proxies retry."""

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def as_json(body: dict[str, Any]) -> bytes:
    """The standard encoder's ASCII escapes can carry whatever text a message quotes."""
    return json.dumps(body).encode()


def failure(
    error: Error, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or STATUSES.get(error.code, 400)
    return Response(as_json(error_body(error)), status, headers or HEADERS.get(status), JSON)


async def http_failure(request: Request, refusal: Exception) -> Response:
    """Restate one of the framework's refusals, such as an unknown route, in cfgdb's shape."""
    assert isinstance(refusal, HTTPException)
    if refusal.status_code in (404, 405):
        message = f"There is no {request.method} {request.scope['path']}. /docs lists the routes."
    else:
        message = refusal.detail
    error = Error("not_found" if refusal.status_code == 404 else "invalid_request", message)
    return failure(error, refusal.status_code, refusal.headers)
