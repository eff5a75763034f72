"""Carries HTTP requests to a server.

A request through httpx takes about as long as a quick search. So plain HTTP to a server itself
goes over bare sockets, and httpx is left all that is intricate: TLS and proxies.
"""

import os
import socket
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from time import monotonic
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx
from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from cfgdb import __version__
from cfgdb.errors import Error

CONNECT_SECONDS = 10

IDLE_SECONDS = 5
"""Shorter than servers and proxies keep a connection, or one could close just as it is used."""

_PIECE_BYTES = 2**20

Body = bytes | Iterable[bytes]


class ConnectionLostError(Exception):
    """The request may have arrived, but its reply did not."""


class Reply(NamedTuple):
    status: int
    content_type: str
    chunks: Iterator[bytes]

    def is_of(self, media_type: str) -> bool:
        return self.content_type.partition(";")[0].strip().lower() == media_type


class Connections(ABC):
    """Threads may share these. Leaving a reply unread closes its connection, which tells the
    server to cancel the job."""

    def __init__(self, server: httpx.URL) -> None:
        self.name = str(server.copy_with(userinfo=b""))

    @abstractmethod
    def exchange(
        self, method: str, route: str, headers: Mapping[str, str], body: Body
    ) -> AbstractContextManager[Reply]:
        """`headers` must give the body's length."""

    @abstractmethod
    def close(self) -> None: ...

    def unreachable(self, fault: Exception) -> Error:
        return Error("unreachable", f"No answer from {self.name}: {_reason(fault)}.")


def connections_to(url: str, api_key: str | None) -> Connections:
    server = _parsed(url)
    headers = {"User-Agent": f"cfgdb/{__version__}"} | _bearer(api_key) | _basic(server)
    is_proxied = _is_proxied(server)
    if server.scheme == "https" or is_proxied:
        return _ThroughHttpx(server, headers, is_proxied)
    return _OverSockets(server, headers)


class _ThroughHttpx(Connections):
    def __init__(self, server: httpx.URL, headers: Mapping[str, str], is_proxied: bool) -> None:
        super().__init__(server)
        try:
            self._http = httpx.Client(
                base_url=self.name,
                headers={name.encode(): value.encode() for name, value in headers.items()},
                timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
                transport=None if is_proxied else httpx.HTTPTransport(),
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as fault:
            message = f"The environment's proxy or certificates are unusable: {_reason(fault)}."
            raise Error("invalid_option", message) from None

    @contextmanager
    def exchange(
        self, method: str, route: str, headers: Mapping[str, str], body: Body
    ) -> Iterator[Reply]:
        try:
            with self._http.stream(method, route, headers=headers, content=body) as response:
                content_type = response.headers.get("content-type", "")
                yield Reply(response.status_code, content_type, response.iter_bytes())
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as fault:
            raise self.unreachable(fault) from None
        except httpx.HTTPError as fault:
            raise ConnectionLostError(_reason(fault)) from None

    def close(self) -> None:
        self._http.close()


class _Idle(NamedTuple):
    connection: socket.socket
    since: float
    process: int
    """A forked process inherits its parent's sockets, and would read its parent's answers."""


class _OverSockets(Connections):
    def __init__(self, server: httpx.URL, headers: Mapping[str, str]) -> None:
        super().__init__(server)
        self._address = server.raw_host.decode(), 80 if server.port is None else server.port
        self._prefix = server.raw_path.decode().partition("?")[0].rstrip("/")
        ours = {"Host": server.netloc.decode(), "Accept-Encoding": "identity"}
        self._headers = _lines({**ours, **headers})
        self._idle: list[_Idle] = []
        self._is_closed = False

    @contextmanager
    def exchange(
        self, method: str, route: str, headers: Mapping[str, str], body: Body
    ) -> Iterator[Reply]:
        head = f"{method} {self._prefix}{route} HTTP/1.1\r\n{self._headers}{_lines(headers)}\r\n"
        connection, is_reusable = self._take(), False
        try:
            is_sent = _send(connection, _pieces(head.encode(), body))
            reader = _Reader(connection)
            yield Reply(reader.status, reader.content_type, reader.chunks())
            is_reusable = is_sent and reader.keeps_alive
        finally:
            if is_reusable and not self._is_closed:
                self._idle.append(_Idle(connection, monotonic(), os.getpid()))
            else:
                connection.close()

    def close(self) -> None:
        self._is_closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop().connection.close()

    def _take(self) -> socket.socket:
        with suppress(IndexError):
            while True:
                connection, since, process = self._idle.pop()
                is_fresh = monotonic() - since < IDLE_SECONDS and process == os.getpid()
                if is_fresh and _is_silent(connection):
                    return connection
                connection.close()
        try:
            connection = socket.create_connection(self._address, CONNECT_SECONDS)
        except (OSError, UnicodeError) as fault:
            raise self.unreachable(fault) from None
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(None)  # A load or a refit takes as long as it takes.
        return connection


class _Reader:
    """Of one reply, whose head it has read. The `on_` methods are the parser's callbacks."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._parser = HttpResponseParser(self)
        self._chunks: list[bytes] = []
        self._is_complete = self._has_length = self.keeps_alive = False
        self.status, self.content_type = 0, ""
        while not self.status:
            self._receive()

    def chunks(self) -> Iterator[bytes]:
        while self._chunks or not self._is_complete:
            if not self._chunks:
                self._receive()
            arrived, self._chunks = self._chunks, []
            yield from arrived

    def on_header(self, name: bytes, value: bytes) -> None:
        match name.lower():
            case b"content-type":
                self.content_type = value.decode("latin-1")
            case b"content-length" | b"transfer-encoding":
                self._has_length = True

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        if self.status:
            self._is_complete, self.keeps_alive = True, self._parser.should_keep_alive()

    def _receive(self) -> None:
        try:
            if received := self._connection.recv(2**16):
                self._parser.feed_data(received)
            elif self.status and not self._has_length:
                self._is_complete = True
            else:
                raise ConnectionLostError("the connection was closed")
        except (OSError, HttpParserError, HttpParserUpgrade) as fault:
            raise ConnectionLostError(_reason(fault)) from None


def _pieces(head: bytes, body: Body) -> Iterator[bytes]:
    if isinstance(body, bytes):
        yield head + body[:_PIECE_BYTES]
        for start in range(_PIECE_BYTES, len(body), _PIECE_BYTES):
            yield body[start : start + _PIECE_BYTES]
    else:
        yield head
        yield from filter(None, body)


def _send(connection: socket.socket, pieces: Iterable[bytes]) -> bool:
    """Whether all was sent. A server may refuse a request, or hang up, before it has all come:
    the rest is then spared, and the reply tells why."""
    for place, piece in enumerate(pieces):
        if place and not _is_silent(connection):
            return False
        try:
            connection.sendall(piece)
        except OSError:
            return False
    return True


def _is_silent(connection: socket.socket) -> bool:
    """Whether the server has neither sent anything nor hung up."""
    connection.setblocking(False)
    try:
        connection.recv(1, socket.MSG_PEEK)
    except OSError as fault:
        return isinstance(fault, BlockingIOError)
    finally:
        connection.setblocking(True)
    return False


def _parsed(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and 0 <= (parsed.port or 0) < 2**16:
            return parsed
    raise Error("invalid_request", f"{url!r} is not a URL like http://localhost:8470.")


def _is_proxied(server: httpx.URL) -> bool:
    """Whether a proxy may apply. httpx has the last word."""
    # A proxy's localhost is not this machine.
    if server.host in ("localhost", "127.0.0.1", "::1"):
        return False
    return bool(getproxies().keys() & {server.scheme, "all"}) and not proxy_bypass(server.host)


def _bearer(api_key: str | None) -> dict[str, str]:
    if not api_key:
        return {}
    if not isinstance(api_key, str) or not api_key.strip().isprintable():
        raise Error("invalid_request", "An API key must be one line of text.")
    return {"Authorization": f"Bearer {api_key.strip()}".strip()}


def _basic(url: httpx.URL) -> dict[str, str]:
    credentials = b64encode(f"{url.username}:{url.password}".encode()).decode()
    return {"Authorization": f"Basic {credentials}"} if url.userinfo else {}


def _lines(headers: Mapping[str, str]) -> str:
    return "".join([f"{name}: {value}\r\n" for name, value in headers.items()])


def _reason(fault: Exception) -> str:
    return str(fault).rstrip(".") or type(fault).__name__
