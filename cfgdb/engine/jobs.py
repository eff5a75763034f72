"""Everything that a database is working on, which can be listed, cancelled and timed out."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from time import perf_counter, sleep
from typing import Literal, Self

from cfgdb.control import Control
from cfgdb.errors import Error, as_error
from cfgdb.results import Row
from cfgdb.settings import Settings

State = Literal["running", "done", "failed", "cancelled"]

COLUMNS = ["id", "state", "statement", "stage", "done", "total", "started", "elapsed_ms", "error"]

_SHOWN_CHARS = 1000
_LONG_SECONDS = 1.0
_WATCH_SECONDS = 0.02
_HEED_SECONDS = 0.25
"""Longer than most waits for a lock, since a waiter that looks up loses its place in line."""


@contextmanager
def holding(lock: threading.Lock, control: Control) -> Iterator[None]:
    """`with lock`, but the wait ends if the work is cancelled or reaches its deadline."""
    while not lock.acquire(timeout=_HEED_SECONDS):
        control.check()
    try:
        yield
    finally:
        lock.release()


@dataclass(eq=False, slots=True)
class Job:
    """A statement, load, backup or check. The `with` block that does the work ends the job."""

    jobs: "Jobs"
    id: str
    statement: str
    control: Control
    background: bool
    started: float
    deadline: float = math.inf
    overdue: str = ""
    """What to say once the deadline has passed."""
    ended: float | None = None
    error: Error | None = None
    answer: bytes = b""
    """A server's reply, as JSON. It is kept only for a job in the background."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, fault: BaseException | None, traceback: object) -> None:
        if isinstance(fault, KeyboardInterrupt | SystemExit):
            self.error = Error("cancelled", "The statement was interrupted.")
        elif isinstance(fault, Exception):
            # A copy, since a traceback would keep the statement's memory alive.
            self.error = Error(*as_error(fault).args)
        elif fault:
            self.error = as_error(RuntimeError(repr(fault)))
        self.jobs.end(self)

    def limit(self, seconds: float, origin: str) -> None:
        """Stop the work `seconds` from now, unless it has a deadline already."""
        if self.deadline == math.inf:
            self.overdue = f"The statement was stopped at its limit of {seconds:g} s ({origin})."
            self.deadline = perf_counter() + seconds

    @property
    def state(self) -> State:
        if self.ended is None:
            return "running"
        if self.error is None:
            return "done"
        return "cancelled" if self.error.code == "cancelled" else "failed"

    @property
    def seconds(self) -> float:
        return (self.ended or perf_counter()) - self.started

    def row(self) -> Row:
        started = datetime.now(UTC) - timedelta(seconds=perf_counter() - self.started)
        state = self.state
        values = (
            self.id,
            state,
            self.statement,
            *self.control.reached,
            started.isoformat(timespec="seconds"),
            round(self.seconds * 1000, 3),
            self.error.message if self.error and state != "running" else None,
        )
        return dict(zip(COLUMNS, values, strict=True))


class Jobs:
    """The running jobs, and the latest finished ones that were long or in the background."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # The prefix keeps an id from naming another job after a restart.
        self._prefix = token_hex(4)
        self._started = 0
        self._running: dict[str, Job] = {}
        # Kept apart, so that no run of other statements pushes out an answer yet to be fetched.
        self._answered = deque[Job](maxlen=settings.kept_jobs)
        self._long = deque[Job](maxlen=settings.kept_jobs)
        self._lock = threading.RLock()  # The garbage collector may close a database at any point.
        self._idle = threading.Condition(self._lock)
        self._closed = self._watched = False

    def start(
        self,
        statement: str,
        control: Control,
        timeout: float | None = None,
        background: bool = False,
    ) -> Job:
        shown = statement if len(statement) <= _SHOWN_CHARS else f"{statement[:_SHOWN_CHARS]}…"
        with self._lock:
            if self._closed:
                raise Error("closed", "The database has been closed.")
            self._started += 1
            job_id = f"{self._prefix}-{self._started}"
            job = Job(self, job_id, shown, control, background, perf_counter())
            if timeout is not None:
                job.limit(timeout, "the request's timeout")
            if not self._watched:
                threading.Thread(target=self._watch, name="cfgdb-deadlines", daemon=True).start()
                self._watched = True
            self._running[job.id] = job
        return job

    def end(self, job: Job) -> None:
        with self._lock:
            job.ended = perf_counter()
            del self._running[job.id]
            if job.background:
                self._keep_answer(job)
            elif job.control.reached[0] or job.seconds >= _LONG_SECONDS:
                self._long.append(job)
            if self._closed:
                self._idle.notify_all()

    def running(self) -> int:
        return len(self._running)

    def listed(self) -> list[Job]:
        """Newest first."""
        with self._lock:
            jobs = [*self._running.values(), *self._answered, *self._long]
        return sorted(jobs, key=lambda job: job.started, reverse=True)

    def find(self, job_id: str) -> Job:
        for job in self.listed():
            if job.id == job_id:
                return job
        raise Error(
            "not_found",
            f"There is no job {job_id[:100]!r}. Only the latest finished jobs are kept, "
            "and none over a restart.",
        )

    def close(self, patience: float = 0) -> None:
        """Refuse new jobs, give the running ones `patience` seconds, and stop those that remain."""
        with self._lock:
            self._closed = True
            self._idle.wait_for(lambda: not self._running, patience)
            for job in self._running.values():
                job.control.cancel(message="The statement was cancelled: the database is closing.")
            self._idle.wait_for(lambda: not self._running)

    def _keep_answer(self, job: Job) -> None:
        held = sum(len(kept.answer) for kept in self._answered)
        while self._answered and held + len(job.answer) > self._settings.kept_answer_bytes:
            held -= len(self._answered.popleft().answer)
        self._answered.append(job)

    def _watch(self) -> None:
        """One thread serves all deadlines, so that a statement starts none. It ends after a
        second without a new or running job."""
        active, newest = perf_counter(), 0
        while True:
            sleep(_WATCH_SECONDS)
            now = perf_counter()
            with self._lock:
                for job in list(self._running.values()):
                    if now >= job.deadline:
                        job.control.cancel("deadline_exceeded", job.overdue)
                if self._running or newest != self._started:
                    active, newest = now, self._started
                elif now - active > 1:
                    self._watched = False
                    return
