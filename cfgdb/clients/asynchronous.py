"""The client for asyncio: `Client`'s own methods, run on threads."""

import asyncio
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self, TypeVar

from cfgdb.clients.client import Client, connect
from cfgdb.clients.result import ExportReport, Result
from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.results import BackupReport, LoadReport, Progress

_Result = TypeVar("_Result")

_CALLS_AT_ONCE = 32


def connect_async(path_or_url: str | os.PathLike[str], api_key: str | None = None) -> "AsyncClient":
    """`connect` for asyncio. It returns at once; `async with`, or any call, awaits the opening."""
    return AsyncClient(lambda: connect(path_or_url, api_key))


class AsyncClient:
    """`Client`, with methods to await. Cancelling a task cancels its statement, and `progress` is
    called on the event loop."""

    def __init__(self, open_client: Callable[[], Client]) -> None:
        # Not the loop's own threads, which long statements would take from the whole program.
        self._threads = ThreadPoolExecutor(_CALLS_AT_ONCE, "cfgdb-client")
        self._opened = self._threads.submit(open_client)

    async def query(
        self,
        text: str,
        params: Mapping[str, Any] | None = None,
        *,
        collection: str | None = None,
        progress: Progress | None = None,
        timeout: float | None = None,
    ) -> Result:
        return await self._call(
            lambda db, _: db.query(text, params, collection=collection, timeout=timeout), progress
        )

    async def load(
        self,
        source: object,
        collection: str | None = None,
        *,
        progress: Progress | None = None,
        **read_options: Any,
    ) -> LoadReport:
        return await self._call(
            lambda db, report: db.load(source, collection, progress=report, **read_options),
            progress,
        )

    async def set_properties(self, table: object, collection: str, id: str | None = None) -> Result:
        return await self._call(lambda db, _: db.set_properties(table, collection, id))

    async def export(
        self,
        path: str | os.PathLike[str],
        collection: str,
        where: str | None = None,
        format: str | None = None,
        *,
        progress: Progress | None = None,
    ) -> ExportReport:
        return await self._call(
            lambda db, report: db.export(path, collection, where, format, progress=report), progress
        )

    async def backup(
        self, path: str | os.PathLike[str], *, progress: Progress | None = None
    ) -> BackupReport:
        return await self._call(lambda db, _: db.backup(path), progress)

    async def check(self, *, progress: Progress | None = None) -> Result:
        return await self._call(lambda db, _: db.check(), progress)

    async def close(self) -> None:
        with suppress(Error):  # What never opened needs no closing.
            await asyncio.to_thread(lambda: self._opened.result().close())

    async def __aenter__(self) -> Self:
        await self._call(lambda db, _: None)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _call(
        self, call: Callable[[Client, Progress], _Result], progress: Progress | None = None
    ) -> _Result:
        loop = asyncio.get_running_loop()

        def relay(stage: str, done: int, total: int | None) -> None:
            if progress:
                loop.call_soon_threadsafe(progress, stage, done, total)

        control = Control(relay)
        try:
            return await loop.run_in_executor(
                self._threads, lambda: call(self._opened.result()._under(control), control.report)
            )
        except asyncio.CancelledError:
            control.cancel()
            raise
