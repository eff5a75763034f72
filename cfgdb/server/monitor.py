"""What an operator sees: Prometheus metrics, and a log with one JSON object to a line."""

import json
import logging
from datetime import UTC, datetime
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import Scope

from cfgdb.engine.jobs import Job, Jobs
from cfgdb.settings import Settings

log = logging.getLogger("cfgdb.requests")

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Monitor:
    """Every label comes from a fixed list, so that no client can make the metrics grow."""

    def __init__(self, jobs: Jobs, settings: Settings) -> None:
        self._settings = settings
        self.registry = CollectorRegistry()
        ours: dict[str, Any] = {"namespace": "cfgdb", "registry": self.registry}
        ProcessCollector(registry=self.registry)
        Gauge("jobs_running", "Jobs that are running.", **ours).set_function(jobs.running)
        requests = Counter("requests", "HTTP requests.", ["route", "status"], **ours)
        ended = Counter("jobs", "Jobs that have ended.", ["kind", "outcome"], **ours)
        seconds = Histogram(
            "job_seconds", "Time that jobs took.", ["kind"], buckets=_BUCKETS, **ours
        )
        self._requests, self._ended = cache(requests.labels), cache(ended.labels)
        self._seconds = cache(seconds.labels)

    def request_ended(self, scope: Scope, route: str, status: int, seconds: float) -> None:
        self._requests(route, status).inc()
        if self._settings.log == "all":
            _write(
                "request",
                client=scope["client"] and scope["client"][0],
                role=scope.get("auth"),
                method=scope["method"],
                path=scope["path"][:1000],
                status=status,
                elapsed_ms=round(seconds * 1000, 3),
            )

    def job_ended(self, job: Job, kind: str) -> None:
        outcome = job.error.code if job.error else "ok"
        self._ended(kind, outcome).inc()
        self._seconds(kind).observe(job.seconds)
        if self._settings.log != "none" and job.seconds >= self._settings.slow_seconds:
            _write(
                "slow",
                job=job.id,
                statement=job.statement,
                outcome=outcome,
                elapsed_ms=round(job.seconds * 1000, 3),
            )


def _write(event: str, **details: object) -> None:
    """JSON's ASCII escapes keep a user's text from forging a line or steering a terminal."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    log.info(json.dumps({"time": time, "event": event, **details}))
