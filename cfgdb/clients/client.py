"""One client for a folder or a URL."""

import os
import re
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, Self

from cfgdb.clients.result import ExportReport, Result
from cfgdb.errors import Error
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, LoadReport, Progress
from cfgdb.server.protocol import (
    Query,
    checked_collection,
    checked_options,
    checked_query,
    checked_text,
)


class Backend(Protocol):
    """Carries requests, already checked, to a database."""

    def execute(self, query: Query, progress: Progress | None) -> Answer: ...

    def load(
        self, path: Path, collection: str | None, options: ReadOptions, progress: Progress | None
    ) -> LoadReport: ...

    def close(self) -> None: ...


def connect(path_or_url: str | os.PathLike[str], api_key: str | None = None) -> "Client":
    """Open the database in a folder, creating it if need be, or the one served at a URL.

    `api_key` is for servers, and defaults to the variable CFGDB_API_KEY.
    """
    target = _path_text(path_or_url, "connect() takes a folder or a URL")
    # Each backend is imported when it is needed: one brings in torch, the other httpx.
    if is_url(target):
        from cfgdb.clients.remote import Remote

        return Client(Remote(target, api_key or os.environ.get("CFGDB_API_KEY")), target)
    if re.fullmatch(r"[\w.-]+:\d+/?", target) and not Path(target).exists():
        raise Error("invalid_request", f"Write http://{target} for a server, or ./{target}.")

    from cfgdb.clients.embedded import Embedded

    return Client(Embedded(Path(target).expanduser()), target)


def is_url(target: str) -> bool:
    return "://" in target


class Client:
    """A connection made by `connect`. Threads may share it. Every failure is a `cfgdb.Error`."""

    def __init__(self, backend: Backend, target: str) -> None:
        self._backend = backend
        self._target = target
        # A client that is dropped without close(), as in a notebook, still frees its folder.
        self._release = weakref.finalize(self, backend.close)

    def query(
        self,
        text: str,
        params: Mapping[str, Any] | None = None,
        *,
        collection: str | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Run one CFQL statement.

        `params` gives each `$name` its value, and `collection` serves a statement without `IN`.
        `progress(stage, done, total)` hears of long work that runs in this process.
        """
        answer = self._open().execute(checked_query(text, params, collection), progress)
        return Result(answer.columns, answer.rows, answer.stats)

    def load(
        self,
        path: str | os.PathLike[str],
        collection: str | None = None,
        *,
        progress: Progress | None = None,
        **read_options: Any,
    ) -> LoadReport:
        """Load a file or folder into `collection`, which by default is named after it.

        The collection is created if need be. `read_options` say how to read the file: `label`, for
        one, names the column of outcomes.
        """
        backend = self._open()
        options = checked_options(read_options)
        return backend.load(readable(path), checked_collection(collection), options, progress)

    def export(
        self,
        path: str | os.PathLike[str],
        collection: str,
        where: str | None = None,
        format: str | None = None,
        *,
        progress: Progress | None = None,
    ) -> ExportReport:
        """Write the graphs that pass the CFQL condition `where`, or all, to a file on this machine.

        `format` is jsonl, csv, sdf, graphml or tu, and by default follows the suffix. Only jsonl
        holds everything: the report's notes say what another format has changed or left out.
        """
        from cfgdb.clients.export import export

        return export(
            self.query,
            Path(_path_text(path, "export() takes the path of a file")).expanduser(),
            checked_text(collection, "The collection's name"),
            None if where is None else checked_text(where, "The condition"),
            None if format is None else checked_text(format, "The format", "invalid_option"),
            progress or (lambda stage, done, total: None),
        )

    def close(self) -> None:
        """Release the folder or the connection. Closing twice does no harm."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<cfgdb.Client {self._target!r}{'' if self._release.alive else ', closed'}>"

    def _open(self) -> Backend:
        if not self._release.alive:
            raise Error("closed", "This client is closed. Call cfgdb.connect() again.")
        return self._backend


def _path_text(path: object, expectation: str) -> str:
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not text or "\0" in text:
        raise Error("invalid_request", f"{expectation}, not {path!r:.80}.")
    return text


def readable(given: object) -> Path:
    """The path of something that exists, and so may be loaded."""
    path = Path(_path_text(given, "load() takes the path of a file or folder")).expanduser()
    try:
        path.stat()
    except OSError as fault:
        raise unreadable(path, fault) from None
    # A folder such as "." has a name to give its collection only once it is resolved.
    path = path.resolve() if path.is_dir() else path
    checked_text(path.name, "The file's name", "invalid_file")
    return path


def unreadable(path: Path, fault: OSError) -> Error:
    return Error("invalid_file", f"Cannot read {str(path)!r}: {fault.strerror}.")
