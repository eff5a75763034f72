"""The backend that talks to `cfgdb serve`."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from secrets import SystemRandom
from tempfile import TemporaryDirectory
from time import sleep
from typing import Any, TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

import httpx
from pydantic_core import from_json, to_json

from cfgdb.clients.connections import Body, ConnectionLostError, Reply, connections_to
from cfgdb.clients.paths import unreadable
from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.formats.bundles import open_bundle
from cfgdb.formats.options import ReadOptions
from cfgdb.formats.source import Input
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Answer, LoadReport, Progress, Rejection, Sink
from cfgdb.server.protocol import BINARY, JSON, JSON_LINES, Query
from cfgdb.settings import Settings

RETRIES = 5
"""Of a request that an overloaded server has refused, about a second apart."""

_ACCEPT = {"Accept": f"{JSON}, {JSON_LINES}"}

_Result = TypeVar("_Result")
_Body = dict[str, Any]


class Remote:
    def __init__(self, url: str, api_key: str | None) -> None:
        self._connections = connections_to(url, api_key)

    def execute(self, query: Query, control: Control) -> Answer:
        fields = {name: value for name, value in query._asdict().items() if value is not None}
        return self._ask("/v1/query", fields, control, lambda: _only_reads(query.query))

    def load(
        self, path: Path, collection: str | None, options: ReadOptions, control: Control
    ) -> LoadReport:
        fields = options.model_dump(mode="json", exclude_defaults=True)
        if collection is not None:
            fields["collection"] = collection

        def upload(file: Path) -> _Body:
            with _Upload(file, control.report) as content:
                form = httpx.Request("POST", "/", data=fields, files={"file": (file.name, content)})
                assert isinstance(form.stream, httpx.SyncByteStream)
                return self._post("/v1/files", form.headers, form.stream, "loaded", control)

        try:
            with _as_file(path) as file:
                body = self._retrying(lambda: upload(file), control, lambda: options.dry_run)
        except OSError as fault:
            raise unreadable(path, fault) from None
        rejected = [Rejection(record["position"], record["reason"]) for record in body["rejected"]]
        return LoadReport(
            body["collection"], body["loaded"], rejected, body["notes"], body["preview"]
        )

    def backup(self, write: Sink, control: Control) -> None:
        def download() -> None:
            with self._connections.exchange("GET", "/v1/backup", {}, b"") as reply:
                if reply.status != 200 or not reply.is_of(BINARY):
                    raise self._refusal(reply, _last_message(reply, control))
                size = 0
                for chunk in reply.chunks:
                    write(chunk)
                    control.report("Downloading", size := size + len(chunk), None)

        self._retrying(download, control, lambda: False)  # Part of it has been written.

    def check(self, control: Control) -> Answer:
        return self._ask("/v1/check", {}, control, lambda: True)

    def close(self) -> None:
        self._connections.close()

    def _ask(
        self, route: str, fields: _Body, control: Control, is_repeatable: Callable[[], bool]
    ) -> Answer:
        content = to_json(fields)
        headers = {"Content-Type": JSON, "Content-Length": str(len(content))}
        body = self._retrying(
            lambda: self._post(route, headers, content, "rows", control), control, is_repeatable
        )
        return Answer(body["columns"], body["rows"], body["stats"])

    def _retrying(
        self, request: Callable[[], _Result], control: Control, is_repeatable: Callable[[], bool]
    ) -> _Result:
        """A refusal for overload means that nothing was done, so any request may be sent again.
        One whose reply was lost may have taken effect, so only a read is, and only once."""
        retries = count(1)
        while True:
            control.check()
            try:
                return request()
            except ConnectionLostError as loss:
                if next(retries) > 1 or not is_repeatable():
                    raise self._connections.unreachable(loss) from None
            except Error as error:
                if error.code != "overloaded" or next(retries) > RETRIES:
                    raise
                # The jitter keeps clients that were refused together from returning together.
                sleep(SystemRandom().uniform(1, 1.5))

    def _post(
        self,
        route: str,
        headers: Mapping[str, str],
        content: Body,
        expected: str,
        control: Control,
    ) -> _Body:
        """The answer's body, which holds the key `expected` if it came from cfgdb."""
        with self._connections.exchange("POST", route, {**headers, **_ACCEPT}, content) as reply:
            body = _last_message(reply, control)
        if reply.status == 200 and isinstance(body, dict) and expected in body:
            return body
        raise self._refusal(reply, body)

    def _refusal(self, reply: Reply, body: object) -> Error:
        match body:
            case {"error": {"code": code, "message": message, "line": line, "column": column}}:
                return Error(code, message, line, column)
        message = f"{self._connections.name} answered {reply.status}, but not as cfgdb does."
        return Error("unreachable", message)


def _last_message(reply: Reply, control: Control) -> object:
    """The reply's JSON, after any lines of progress have been passed on."""
    if not reply.is_of(JSON_LINES):
        return _decoded(b"".join(reply.chunks))
    last = None
    for line in _lines(reply.chunks):
        control.check()
        match message := _decoded(line):
            case {"progress": {"stage": stage, "done": done, "total": total}}:
                control.report(stage, done, total)
            case dict():
                last = message
    return last


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending: list[bytes] = []
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*pending, end])
            pending = []
        pending.append(rest)


def _decoded(text: bytes) -> object:
    with suppress(ValueError):
        return from_json(text)
    # An error's message may quote a lone surrogate, which only this slower decoder accepts.
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _only_reads(text: str) -> bool:
    from cfgdb.cfql import only_reads, parse

    try:
        return only_reads(parse(text, Settings()))
    except Error:
        return False


class _Upload(io.FileIO):
    """A file that reports how much of it has been read, and so sent."""

    def __init__(self, path: Path, progress: Progress) -> None:
        super().__init__(path)
        self._progress = progress
        self._size = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        # The size has been declared, and a server would wait for ever for what is missing.
        if self.tell() > self._size or (not chunk and self.tell() < self._size):
            raise Error("invalid_file", f"{Path(str(self.name)).name}: it changed as it was sent.")
        if chunk:
            self._progress("uploading", self.tell(), self._size)
        else:
            self._progress("loading on the server", 0, None)
        return chunk


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    """The file itself, or a temporary zip of the folder."""
    if not path.is_dir():
        yield path
        return
    # The readers' own listing, so that a server sees just the files that they would see here.
    folder = Input(path, ReadOptions(), MoleculeOptions(), Settings())
    with open_bundle(folder) as members, TemporaryDirectory(prefix="cfgdb-") as scratch:
        zipped = Path(scratch, f"{path.name}.zip")
        with ZipFile(
            zipped, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for member in members:
                archive.write(path / member, member)
        yield zipped
