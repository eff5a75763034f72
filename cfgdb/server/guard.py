"""What every request passes through: the key, the size limit, and one shape for all failures."""

import json
import logging
from collections.abc import Mapping
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cfgdb.errors import Code, Error
from cfgdb.server.protocol import error_body, unexpected
from cfgdb.settings import Settings

OPEN_PATHS = frozenset({"/health", "/docs", "/openapi.json"})
"""These hold no data, and a browser must reach /docs before it can be given the key."""

STATUSES: dict[Code, int] = {
    "unauthorized": 401,
    "not_found": 404,
    "already_exists": 409,
    "cancelled": 409,
    "limit_exceeded": 413,
    "internal": 500,
    "incompatible_store": 500,
    "storage_error": 500,
    "closed": 503,
    "locked": 503,
    "unreachable": 503,
}
"""Any other code is a 400."""

log = logging.getLogger("uvicorn.error")


class Guard:
    """Plain ASGI middleware. FastAPI's own body limit is not used, as it answers in plain text."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        try:
            if scope["path"] not in OPEN_PATHS:
                self._authorize(headers)
            await self._app(scope, self._limited(receive, headers), send)
        except ClientDisconnect:
            await failure(Error("cancelled", "The request was cut short."))(scope, receive, send)
        except Error as error:
            await failure(error)(scope, receive, send)
        except Exception as fault:
            log.exception("A request failed unexpectedly.")
            await failure(unexpected(fault))(scope, receive, send)

    def _authorize(self, headers: Headers) -> None:
        if self._settings.api_key is None:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Error(
                "unauthorized",
                "This server needs an API key: send 'Authorization: Bearer <key>', "
                "or set CFGDB_API_KEY for cfgdb's own clients.",
            )
        key = self._settings.api_key.get_secret_value()
        # Starlette decodes headers as Latin-1, so this recovers the bytes that were sent.
        if not compare_digest(token.strip().encode("latin-1"), key.strip().encode()):
            raise Error("unauthorized", "The API key is wrong.")

    def _limited(self, receive: Receive, headers: Headers) -> Receive:
        def enforce(size: int) -> None:
            self._settings.enforce("max_body_bytes", size, "bytes in the request")

        enforce(int(headers.get("content-length", 0)))
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            enforce(received)
            return message

        return counted


def failure(
    error: Error, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    if error.code == "unauthorized":
        headers = {"WWW-Authenticate": "Bearer"}
    # The standard encoder's ASCII escapes can carry whatever text a message quotes.
    body = json.dumps(error_body(error))
    return Response(body, status or STATUSES.get(error.code, 400), headers, "application/json")


async def http_failure(request: Request, refusal: Exception) -> Response:
    """Restate one of the framework's refusals, such as an unknown route, in cfgdb's shape."""
    assert isinstance(refusal, HTTPException)
    if refusal.status_code in (404, 405):
        message = f"There is no {request.method} {request.scope['path']}. /docs lists the routes."
    else:
        message = refusal.detail
    error = Error("not_found" if refusal.status_code == 404 else "invalid_request", message)
    return failure(error, refusal.status_code, refusal.headers)
