"""Runs jobs on threads, and answers for them: at once, at their end, or as they go."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic_core import to_json
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from cfgdb.control import Control
from cfgdb.engine.jobs import Job, Jobs
from cfgdb.errors import Error
from cfgdb.server.monitor import Monitor
from cfgdb.server.protocol import JSON, JSON_LINES, error_body
from cfgdb.server.replies import as_json, failure
from cfgdb.settings import Settings, variable

Work = Callable[[Job], dict[str, Any]]

_TICK_SECONDS = 0.1

log = logging.getLogger("uvicorn.error")


class Workers:
    """Each job has a thread, so none queues behind a long one. Past the limit, they are refused."""

    def __init__(self, jobs: Jobs, monitor: Monitor, settings: Settings) -> None:
        self._jobs, self._monitor, self._limit = jobs, monitor, settings.max_jobs
        # The spare threads are for the statements that list and cancel jobs.
        self._threads = ThreadPoolExecutor(self._limit + 4, "cfgdb-job")

    def require_room(self) -> None:
        if self._jobs.running() >= self._limit:
            raise Error(
                "overloaded",
                f"The server is at its limit of {self._limit:,} jobs at once "
                f"({variable('max_jobs')}). Nothing was done; try again shortly.",
            )

    def start(
        self,
        statement: str,
        kind: str,
        work: Work,
        timeout: float | None = None,
        background: bool = False,
    ) -> Response:
        if background:
            job = self._jobs.start(statement, Control(), timeout, background)
            self._threads.submit(self._run, job, kind, work)
            return Response(job_body(job), 202, {"Location": f"/v1/jobs/{job.id}"}, JSON)
        reply = Awaited(lambda control: self._jobs.start(statement, control, timeout))
        self._threads.submit(lambda: reply.deliver(self._run(reply.job, kind, work)))
        return reply

    def _run(self, job: Job, kind: str, work: Work) -> bytes:
        answer = b""
        try:
            with job:
                answer = to_json(work(job), inf_nan_mode="null")
                job.answer = answer if job.background else b""
        except Error:
            pass  # The job holds it.
        except Exception:
            log.exception("A job failed unexpectedly.")
        self._monitor.job_ended(job, kind)
        return answer


def job_body(job: Job) -> bytes:
    """The answer is JSON already, and may be large, so it is spliced in as it is."""
    row = job.row()
    if row["error"] and job.error:
        row |= error_body(job.error)
    answer = job.answer if row["state"] == "done" else b""
    return b'%s, "answer": %s}' % (as_json(row)[:-1], answer or b"null")


class Awaited(Response):
    """The reply to a client that waits for its job. If the client leaves, the job is cancelled."""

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
