"""Runs the application under uvicorn."""

import socket
import sys
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from cfgdb.errors import Error
from cfgdb.settings import Settings

KEEP_ALIVE_SECONDS = 75
"""Longer than clients keep an idle connection, or one could send on it just as it closes."""


def serve(folder: Path, host: str, port: int) -> None:
    """Serve the database in `folder` until SIGINT or SIGTERM. Port 0 takes any free port."""
    settings = Settings.from_environment()
    with _listen(host, port) as listener:
        # These take seconds to import, so a busy port is found out first.
        from cfgdb.engine.database import Database
        from cfgdb.server.app import create_app

        bound, port = listener.getsockname()[:2]
        url = _url(host, bound, port)
        with closing(Database(folder, settings, address=url)) as database:
            config = uvicorn.Config(
                create_app(database, settings),
                log_level="warning",
                access_log=False,
                ws="none",
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
            )
            if settings.api_key is None and not ip_address(bound).is_loopback:
                print(
                    "warning: anyone who can reach this port can read and change the data. "
                    "Set CFGDB_API_KEY.",
                    file=sys.stderr,
                )
            print(f"Serving {folder} at {url}", flush=True)
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as fault:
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
