"""HTTP/1.1 over kept-alive sockets.

A request through httpx or urllib3 takes about as long as a quick search. So `http.client` only
opens connections, with TLS and tunnels, and httptools parses the replies.
"""

import socket
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ssl import SSLWantReadError
from time import monotonic
from urllib.request import getproxies, proxy_bypass

import httpx
from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from cfgdb.errors import Error

CONNECT_SECONDS = 10

IDLE_SECONDS = 5
"""Shorter than servers and proxies keep a connection, or one could close just as it is used."""


class ConnectionLostError(Exception):
    """The request may have arrived, but its reply did not."""


class Reply:
    """The `on_` methods are the parser's callbacks."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._parser = HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._complete = False
        self.reusable = False
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        while not self.status:
            self._receive()

    def chunks(self) -> Iterator[bytes]:
        while self._chunks or not self._complete:
            if not self._chunks:
                self._receive()
            arrived, self._chunks = self._chunks, []
            yield from arrived

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        if self.status:
            self._complete, self.reusable = True, self._parser.should_keep_alive()

    def _receive(self) -> None:
        try:
            if received := self._connection.recv(2**16):
                self._parser.feed_data(received)
            elif self.status and not self.headers.keys() & {
                b"content-length",
                b"transfer-encoding",
            }:
                self._complete = True
            else:
                raise ConnectionLostError("the connection was closed")
        except (OSError, HttpParserError, HttpParserUpgrade) as fault:
            raise ConnectionLostError(_reason(fault)) from None


class Connections:
    """Threads may share these. Leaving a reply unread closes its connection, which tells the
    server to cancel the job."""

    def __init__(self, url: str, api_key: str | None) -> None:
        self._server = server = _parsed(url)
        self._proxy = _proxy_for(server)
        self._idle: list[tuple[socket.socket, float]] = []
        self.name = str(server.copy_with(userinfo=b""))
        self._prefix = server.raw_path.decode().partition("?")[0].rstrip("/")
        headers = {"Host": server.netloc.decode()} | _bearer(api_key)
        headers |= _basic("Authorization", server)
        if self._proxy and server.scheme == "http":
            self._prefix = f"http://{headers['Host']}{self._prefix}"
            headers |= _basic("Proxy-Authorization", self._proxy)
        self._headers = _lines(headers)

    @contextmanager
    def exchange(
        self, method: str, route: str, headers: Mapping[str, str], body: bytes | Iterable[bytes]
    ) -> Iterator[Reply]:
        """`headers` must give the body's length."""
        head = f"{method} {self._prefix}{route} HTTP/1.1\r\n{self._headers}{_lines(headers)}\r\n"
        connection, reply = self._take(), None
        try:
            if isinstance(body, bytes):
                _send(connection, [head.encode() + body])
            else:
                _send(connection, [head.encode()])
                _send(connection, body)
            reply = Reply(connection)
            yield reply
        finally:
            if reply and reply.reusable:
                self._idle.append((connection, monotonic()))
            else:
                connection.close()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    def _take(self) -> socket.socket:
        with suppress(IndexError):
            while True:
                connection, since = self._idle.pop()
                if monotonic() - since < IDLE_SECONDS and _is_open(connection):
                    return connection
                connection.close()
        return self._open()

    def _open(self) -> socket.socket:
        server, peer = self._server, self._proxy or self._server
        kind = HTTPSConnection if "https" in (server.scheme, peer.scheme) else HTTPConnection
        opener = kind(peer.raw_host.decode(), _port(peer), timeout=CONNECT_SECONDS)
        if self._proxy and server.scheme == "https":
            credentials = _basic("Proxy-Authorization", self._proxy)
            opener.set_tunnel(server.raw_host.decode(), _port(server), credentials)
        try:
            opener.connect()
        except (OSError, HTTPException, UnicodeError) as fault:
            opener.close()
            raise self.unreachable(_reason(fault)) from None
        connection: socket.socket = opener.sock
        connection.settimeout(None)  # A load or a refit takes as long as it takes.
        return connection

    def unreachable(self, reason: object) -> Error:
        return Error("unreachable", f"No answer from {self.name}: {reason}.")


def _send(connection: socket.socket, pieces: Iterable[bytes]) -> None:
    for piece in pieces:
        try:
            connection.sendall(piece)
        except OSError:
            return  # A server may refuse a body and hang up. Reading its reply tells why.


def _is_open(idle: socket.socket) -> bool:
    """An idle connection has something to read only if the server has hung up."""
    idle.setblocking(False)
    try:
        idle.recv(1)
    except OSError as fault:
        idle.setblocking(True)
        return isinstance(fault, BlockingIOError | SSLWantReadError)
    return False


def _parsed(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and 0 <= _port(parsed) < 2**16:
            return parsed
    raise Error("invalid_request", f"{url!r} is not a URL like http://localhost:8470.")


def _port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _proxy_for(server: httpx.URL) -> httpx.URL | None:
    # A proxy's localhost is not this machine.
    if server.host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(server.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(server.scheme) or proxies.get("all")
    return _parsed(proxy if "://" in proxy else f"http://{proxy}") if proxy else None


def _bearer(api_key: str | None) -> dict[str, str]:
    if not api_key:
        return {}
    if not isinstance(api_key, str) or not api_key.strip().isprintable():
        raise Error("invalid_request", "An API key must be one line of text.")
    return {"Authorization": f"Bearer {api_key.strip()}"}


def _basic(header: str, url: httpx.URL) -> dict[str, str]:
    credentials = b64encode(f"{url.username}:{url.password}".encode()).decode()
    return {header: f"Basic {credentials}"} if url.userinfo else {}


def _lines(headers: Mapping[str, str]) -> str:
    return "".join([f"{name}: {value}\r\n" for name, value in headers.items()])


def _reason(fault: Exception) -> str:
    return str(fault).rstrip(".") or type(fault).__name__
