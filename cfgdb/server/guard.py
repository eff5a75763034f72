"""What every request passes through: access, the size limit, the log and the last resort."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cfgdb.errors import Error, as_error
from cfgdb.server.access import Access, Headers
from cfgdb.server.monitor import Monitor
from cfgdb.server.pages import is_console
from cfgdb.server.replies import failure, http_failure
from cfgdb.settings import Settings

OPEN_PATHS = frozenset({"/health", "/docs", "/openapi.json"})
"""These hold no data, and a browser must reach /docs before it can be given the key."""

Endpoint = Callable[[Request], Awaitable[Response]]

log = logging.getLogger("uvicorn.error")


class Guard:
    """Plain ASGI middleware. FastAPI's own body limit is not used, as it answers in plain text.

    `shortcuts` are endpoints, by method and path, that are called without going through FastAPI's
    routing and dependencies, which take longer than a quick statement does.
    """

    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        monitor: Monitor,
        shortcuts: Mapping[tuple[str, str], Endpoint],
    ) -> None:
        self._app = app
        self._settings = settings
        self._access = Access(settings)
        self._monitor = monitor
        self._shortcuts = shortcuts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = perf_counter(), 0

        async def noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        shortcut = self._shortcuts.get((scope["method"], scope["path"]))
        refusal = await self._serve(scope, receive, noted, shortcut)
        if refusal and not status:
            await refusal(scope, receive, noted)
        route = scope["path"] if shortcut else getattr(scope.get("route"), "path_format", "other")
        self._monitor.request_ended(scope, route, status, perf_counter() - started)

    async def _serve(
        self, scope: Scope, receive: Receive, send: Send, shortcut: Endpoint | None
    ) -> Response | None:
        """Answer the request, or else give the failure to answer it with."""
        headers = dict(scope["headers"])
        try:
            if scope["path"] not in OPEN_PATHS and not is_console(scope["path"]):
                scope["auth"] = self._access.role(headers)
            receive = self._limited(receive, headers)
            app = await shortcut(Request(scope, receive)) if shortcut else self._app
            await app(scope, receive, send)
        except ClientDisconnect:
            return failure(Error("cancelled", "The request was cut short."))
        except HTTPException as refusal:
            return await http_failure(Request(scope), refusal)
        except Error as error:
            return failure(error)
        except Exception as fault:
            log.exception("A request failed unexpectedly.")
            return failure(as_error(fault))
        return None

    def _limited(self, receive: Receive, headers: Headers) -> Receive:
        def enforce(size: int) -> None:
            self._settings.enforce("max_body_bytes", size, "bytes in the request")

        if b"content-length" in headers:
            enforce(int(headers[b"content-length"]))
            return receive
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            enforce(received)
            return message

        return counted
