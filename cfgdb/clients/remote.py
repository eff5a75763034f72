"""The backend that talks to `cfgdb serve`."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import httpx

from cfgdb.clients.paths import unreadable
from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.formats.bundles import open_bundle
from cfgdb.formats.options import ReadOptions
from cfgdb.formats.source import Input
from cfgdb.graph import MoleculeOptions
from cfgdb.results import Answer, LoadReport, Progress, Rejection
from cfgdb.server.protocol import Query
from cfgdb.settings import Settings

CONNECT_SECONDS = 10


class Remote:
    def __init__(self, url: str, api_key: str | None) -> None:
        self._url = url
        base = _parsed(url)
        self._http = httpx.Client(
            base_url=base,
            headers=_authorization(api_key),
            # A load or a refit takes as long as it takes.
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            # A proxy's localhost is not this machine.
            trust_env=base.host not in ("localhost", "127.0.0.1", "::1"),
        )

    def execute(self, query: Query, control: Control) -> Answer:
        body = self._post("/v1/query", "rows", json=query._asdict())
        return Answer(body["columns"], body["rows"], body["stats"])

    def load(
        self, path: Path, collection: str | None, options: ReadOptions, control: Control
    ) -> LoadReport:
        fields = options.model_dump(mode="json", exclude_defaults=True)
        if collection is not None:
            fields["collection"] = collection
        try:
            with _as_file(path) as file, _Upload(file, control.report) as upload:
                body = self._post(
                    "/v1/files", "loaded", data=fields, files={"file": (file.name, upload)}
                )
        except OSError as fault:
            raise unreadable(path, fault) from None
        rejected = [Rejection(record["position"], record["reason"]) for record in body["rejected"]]
        return LoadReport(
            body["collection"], body["loaded"], rejected, body["notes"], body["preview"]
        )

    def close(self) -> None:
        self._http.close()

    def _post(self, route: str, expected: str, **content: Any) -> dict[str, Any]:
        """The answer's body, which holds the key `expected` if it came from cfgdb."""
        try:
            response = self._http.post(route, **content)
        except httpx.HTTPError as fault:
            reason = str(fault).rstrip(".") or type(fault).__name__
            raise Error("unreachable", f"No answer from {self._url}: {reason}.") from None
        try:
            body = response.json()
        except ValueError:
            body = None
        match body:
            case {"error": {"code": code, "message": message, "line": line, "column": column}}:
                raise Error(code, message, line, column)
            case dict() if response.is_success and expected in body:
                return body
        raise Error(
            "unreachable",
            f"{self._url} answered {response.status_code} {response.reason_phrase}, "
            "but not as cfgdb does.",
        )


class _Upload(io.FileIO):
    """A file that reports how much of it has been read, and so sent."""

    def __init__(self, path: Path, progress: Progress | None) -> None:
        super().__init__(path)
        self._progress = progress
        self._size = os.fstat(self.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        chunk = super().read(size)
        if self._progress and chunk:
            self._progress("uploading", self.tell(), self._size)
        elif self._progress:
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


def _parsed(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16:
            return parsed
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise Error("invalid_request", f"{url!r} is not a URL like http://localhost:8470.")


def _authorization(api_key: str | None) -> dict[bytes, bytes]:
    if not api_key:
        return {}
    if not isinstance(api_key, str) or not api_key.strip().isprintable():
        # httpx would refuse it too, but with the key in its message.
        raise Error("invalid_request", "An API key must be one line of text.")
    return {b"Authorization": f"Bearer {api_key.strip()}".encode()}
