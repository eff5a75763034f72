"""Replies to clients that wait for their jobs. If such a client leaves, its job is cancelled."""

import asyncio
from collections.abc import Callable
from concurrent.futures import wait

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from cfgdb.control import Control
from cfgdb.engine.jobs import Job
from cfgdb.server.protocol import BINARY, JSON, JSON_LINES, error_body
from cfgdb.server.replies import as_json, failure

_TICK_SECONDS = 0.1


class Awaited(Response):
    """A job's answer, after lines of progress if the client accepts them."""

    def __init__(self, start: Callable[[Control], Job]) -> None:
        self.background = None
        self._loop = asyncio.get_running_loop()
        self._wakeup = asyncio.Event()
        self._answer: bytes | None = None
        self._unsent: dict[str, tuple[int, int | None]] = {}
        self.job = start(Control(self._note))

    def deliver(self, answer: bytes) -> None:
        """Called from the job's thread, once the job has ended."""
        self._answer = answer
        self._loop.call_soon_threadsafe(self._wakeup.set)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Most statements end within a tick, and pay nothing for being watched.
        await self._tick()
        if self._answer is None or self._unsent:
            watcher = asyncio.create_task(self._cancel_on_disconnect(receive))
            try:
                if JSON_LINES.encode() in dict(scope["headers"]).get(b"accept", b""):
                    await self._stream(send)
                    return
                while self._answer is None:
                    await self._tick()
            finally:
                watcher.cancel()
        error = self.job.error
        reply = failure(error) if error else Response(self._answer, media_type=JSON)
        await reply(scope, receive, send)

    async def _stream(self, send: Send) -> None:
        async def write(lines: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": lines, "more_body": more})

        # The second header tells nginx to pass each line on at once.
        headers = [(b"content-type", JSON_LINES.encode()), (b"x-accel-buffering", b"no")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        while self._answer is None:
            await write(self._news() or b"\n")
            await self._tick()
        last = as_json(error_body(self.job.error)) if self.job.error else self._answer
        await write(b"%s%s\n" % (self._news(), last), more=False)

    def _note(self, stage: str, done: int, total: int | None) -> None:
        self._unsent[stage] = done, total

    def _news(self) -> bytes:
        """A line for the latest report of each stage that has moved."""
        lines = []
        for stage in list(self._unsent):
            done, total = self._unsent.pop(stage)
            lines.append(as_json({"progress": {"stage": stage, "done": done, "total": total}}))
        return b"".join(line + b"\n" for line in lines)

    async def _tick(self) -> None:
        timer = self._loop.call_later(_TICK_SECONDS, self._wakeup.set)
        await self._wakeup.wait()
        self._wakeup.clear()
        timer.cancel()

    async def _cancel_on_disconnect(self, receive: Receive) -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        self.job.control.cancel(message="The statement was cancelled: its client left.")


class Download(Awaited):
    """A file, which the job writes no faster than the client reads."""

    def __init__(self, start: Callable[[Control], Job]) -> None:
        super().__init__(start)
        self._pieces = asyncio.Queue[bytes](maxsize=2)

    def write(self, piece: bytes) -> None:
        """Called from the job's thread. A client that stops reading cannot block a cancel."""
        queued = asyncio.run_coroutine_threadsafe(self._put(piece), self._loop)
        try:
            while not wait([queued], _TICK_SECONDS).done:
                self.job.control.check()
        finally:
            queued.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        watcher = asyncio.create_task(self._cancel_on_disconnect(receive))
        headers = [(b"content-type", BINARY.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        while self._answer is None or not self._pieces.empty():
            if self._pieces.empty():
                await self._tick()
            else:
                piece = self._pieces.get_nowait()
                await send({"type": "http.response.body", "body": piece, "more_body": True})
        watcher.cancel()
        # After a failure the body is left without its end, which every client takes for an error.
        if not self.job.error:
            await send({"type": "http.response.body"})

    async def _put(self, piece: bytes) -> None:
        await self._pieces.put(piece)
        self._wakeup.set()
