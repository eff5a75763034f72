"""Runs jobs on threads, as many at once as the settings allow."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic_core import to_json
from starlette.responses import Response

from cfgdb.control import Control
from cfgdb.engine.jobs import Job, Jobs
from cfgdb.errors import Error
from cfgdb.results import Sink
from cfgdb.server.monitor import Monitor
from cfgdb.server.protocol import JSON, error_body
from cfgdb.server.replies import as_json
from cfgdb.server.waiting import Awaited, Download
from cfgdb.settings import Settings, variable

Work = Callable[[Job], dict[str, Any]]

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

    def download(self, statement: str, kind: str, produce: Callable[[Job, Sink], None]) -> Response:
        reply = Download(lambda control: self._jobs.start(statement, control))

        def work(job: Job) -> dict[str, Any]:
            produce(job, reply.write)
            return {}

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
        except BaseException:  # Such as a panic in a library: the client still needs its reply.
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
