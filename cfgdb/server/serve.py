"""Runs the application under uvicorn."""

import logging
import socket
import sys
from asyncio import create_task, to_thread, wait
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn

from cfgdb.errors import Error
from cfgdb.settings import Settings, variable

if TYPE_CHECKING:
    from cfgdb.engine.database import Database

KEEP_ALIVE_SECONDS = 75
"""Longer than clients keep an idle connection, or one could send on it just as it closes."""

SENDING_SECONDS = 10
"""At shutdown, how long clients get to take their answers once every job has ended."""


def serve(
    folder: Path,
    host: str,
    port: int,
    on_ready: Callable[[str], None] | None = None,
    shards: tuple[str, int] | None = None,
) -> None:
    """Serve the database in `folder` until SIGINT or SIGTERM. Port 0 takes any free port.

    `on_ready` is given the server's URL, once a request to it would be answered. `shards` is
    the address of a Ray cluster, and the number of shards that the database has there.
    """
    settings = Settings.from_environment()
    _check_keys(settings)
    with _listen(host, port, may_expose=settings.has_key or settings.allow_no_key) as listener:
        # These take seconds to import, so a busy port is found out first.
        from cfgdb.server.app import create_app
        from cfgdb.server.monitor import log

        bound, port = listener.getsockname()[:2]
        url = _url(host, bound, port)
        settings = settings.model_copy(update={"allowed_hosts": f"{settings.allowed_hosts},{host}"})
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        with _opened(folder, settings, url, shards) as database:
            config = uvicorn.Config(
                create_app(database, settings),
                log_level="warning",
                access_log=False,
                ws="none",
                server_header=False,
                timeout_graceful_shutdown=SENDING_SECONDS,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
            )
            if not settings.has_key and not ip_address(bound).is_loopback:
                print(
                    "warning: anyone who can reach this port can read and change the data. "
                    "Set CFGDB_API_KEY.",
                    file=sys.stderr,
                )
            print(f"Serving {folder} at {url}", flush=True)
            if on_ready:
                on_ready(url)
            _Server(config, database.jobs.close, settings.drain_seconds).run([listener])


@contextmanager
def _opened(
    folder: Path, settings: Settings, url: str, shards: tuple[str, int] | None
) -> Iterator["Database"]:
    if shards is None:
        from cfgdb.engine.database import Database

        with closing(Database(folder, settings, url)) as database:
            yield database
        return
    from cfgdb.server.shards.coordinator import Coordinator
    from cfgdb.server.shards.on_ray import attached

    address, count = shards
    with (
        attached(address, settings) as ray,
        closing(Coordinator(folder, settings, url, transport=ray, count=count)) as database,
    ):
        yield database


class _Server(uvicorn.Server):
    """Drains while it still listens, so that jobs can be polled and new work is told to retry."""

    def __init__(
        self, config: uvicorn.Config, drain: Callable[[float], None], patience: float
    ) -> None:
        super().__init__(config)
        self._drain, self._patience = drain, patience

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        drained = create_task(to_thread(self._drain, self._patience))
        while not (drained.done() or self.force_exit):  # A second Ctrl-C sets this.
            await wait([drained], timeout=0.1)
        await to_thread(self._drain, 0)
        await super().shutdown(sockets)


def _check_keys(settings: Settings) -> None:
    keys = [key.get_secret_value().strip() for key in (settings.api_key, settings.read_key) if key]
    if not all(keys) or len(set(keys)) < len(keys):
        names = f"{variable('api_key')} and {variable('read_key')}"
        raise Error("invalid_option", f"{names} must differ, and neither may be blank.")


def _listen(host: str, port: int, may_expose: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = str(socket.getaddrinfo(host or "0.0.0.0", None, family)[0][4][0])
        if not (may_expose or ip_address(address).is_loopback):
            raise Error(
                "invalid_option",
                f"Anyone who can reach {address} could read and change the data. Set "
                f"{variable('api_key')}, or {variable('allow_no_key')}=true to allow that.",
            )
        listener = socket.create_server((address, port), family=family)
    except (OSError, OverflowError, TypeError, UnicodeError) as fault:
        reason = str(getattr(fault, "strerror", fault)).partition(" (while")[0].rstrip(".")
        raise Error("invalid_option", f"Cannot listen on {host}:{port}: {reason}.") from None
    # Connections inherit this. asyncio does not set it on a socket made this way, and without it
    # every answer waits 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(host: str, bound: str, port: int) -> str:
    if ip_address(bound).is_unspecified:
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
