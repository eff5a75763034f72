"""One client for a folder or a URL."""

import os
import re
import weakref
from collections.abc import Callable, Mapping
from copy import copy
from pathlib import Path
from typing import Any, Protocol, Self

from cfgdb.clients.paths import is_path, path_text, readable
from cfgdb.clients.result import ExportReport, Result
from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.formats.options import ReadOptions
from cfgdb.results import Answer, BackupReport, LoadReport, Progress, Sink
from cfgdb.server.protocol import (
    Query,
    checked_collection,
    checked_options,
    checked_query,
    checked_text,
)


class Backend(Protocol):
    """Carries requests, already checked, to a database."""

    def execute(self, query: Query, control: Control) -> Answer: ...

    def load(
        self, path: Path, collection: str | None, options: ReadOptions, control: Control
    ) -> LoadReport: ...

    def backup(self, write: Sink, control: Control) -> None: ...

    def check(self, control: Control) -> Answer: ...

    def close(self) -> None: ...


def connect(path_or_url: str | os.PathLike[str], api_key: str | None = None) -> "Client":
    """Open the database in a folder, creating it if need be, or the one served at a URL.

    `api_key` is for servers, and defaults to the variable CFGDB_API_KEY.
    """
    target = path_text(path_or_url, "connect() takes a folder or a URL")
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
        self._control: Callable[[Progress | None], Control] = Control
        # A client that is dropped without close(), as in a notebook, still frees its folder.
        self._release = weakref.finalize(self, backend.close)

    def query(
        self,
        text: str,
        params: Mapping[str, Any] | None = None,
        *,
        collection: str | None = None,
        progress: Progress | None = None,
        timeout: float | None = None,
    ) -> Result:
        """Run one CFQL statement.

        `params` gives each `$name` its value, and `collection` serves a statement without `IN`.
        `progress(stage, done, total)` hears of long work. After `timeout` seconds the statement
        is stopped with `deadline_exceeded`.
        """
        query = checked_query(text, params, collection, timeout)
        answer = self._open().execute(query, self._control(progress))
        return Result(answer.columns, answer.rows, answer.stats)

    def load(
        self,
        source: object,
        collection: str | None = None,
        *,
        progress: Progress | None = None,
        **read_options: Any,
    ) -> LoadReport:
        """Load a file, a folder or objects into `collection`, which is created if need be.

        Objects are a pandas frame, or any number of graph dicts, networkx graphs, torch-geometric
        data and RDKit molecules. They need a `collection`; a file's is by default named after it.
        `read_options` say how to read the source: `label`, for one, names the column of outcomes.
        """
        backend, name = self._open(), checked_collection(collection)
        if (labels := read_options.get("labels")) is not None:
            from cfgdb.clients.inputs import side_table

            read_options["labels"] = side_table(labels)
        options = checked_options(read_options)

        def load_file(path: Path) -> LoadReport:
            return backend.load(path, name, options, self._control(progress))

        if is_path(source):
            return load_file(readable(source))
        if name is None:
            raise Error("invalid_request", "load() takes a path, or objects and a collection.")

        from cfgdb.clients.inputs import load_objects

        return load_objects(source, options, load_file, progress or _unheard)

    def set_properties(self, table: object, collection: str, id: str | None = None) -> Result:
        """Set values by graph id, at once and without encoding any graph again.

        `table` is a pandas frame, a table file or a list of dicts, and `id` names its column of
        ids. `label` sets the label, any other column a property, and a blank or None removes one.
        The result's one row counts the graphs `updated` and the ids `missing`.
        """
        from cfgdb.cfql import quote_name
        from cfgdb.clients.inputs import property_rows

        name = quote_name(checked_text(collection, "The collection's name"))
        return self.query(f"UPDATE {name} FROM $rows", {"rows": property_rows(table, id)})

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
            Path(path_text(path, "export() takes the path of a file")).expanduser(),
            checked_text(collection, "The collection's name"),
            None if where is None else checked_text(where, "The condition"),
            None if format is None else checked_text(format, "The format", "invalid_option"),
            progress or _unheard,
        )

    def backup(
        self, path: str | os.PathLike[str], *, progress: Progress | None = None
    ) -> BackupReport:
        """Write the whole database, as of one commit, to a file on this machine.

        Other work goes on meanwhile. The file is verified before it replaces an earlier backup.
        """
        from cfgdb.clients.backups import save

        backend, control = self._open(), self._control(progress)
        target = Path(path_text(path, "backup() takes the path of a file")).expanduser()
        return save(lambda write: backend.backup(write, control), target)

    def check(self, *, progress: Progress | None = None) -> Result:
        """Verify the store, and each index against its graphs. Each row is a problem."""
        answer = self._open().check(self._control(progress))
        return Result(answer.columns, answer.rows, answer.stats)

    def close(self) -> None:
        """Release the folder or the connection. Closing twice does no harm."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<cfgdb.Client {self._target!r}{'' if self._release.alive else ', closed'}>"

    def _under(self, control: Control) -> Self:
        """This client, with calls that report to `control` and that it can cancel."""
        twin = copy(self)
        twin._control = lambda _: control
        return twin

    def _open(self) -> Backend:
        if not self._release.alive:
            raise Error("closed", "This client is closed. Call cfgdb.connect() again.")
        return self._backend


def _unheard(stage: str, done: int, total: int | None) -> None:
    pass
