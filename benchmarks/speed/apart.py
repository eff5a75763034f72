"""A system in a process of its own, and timing several in turns."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from time import perf_counter
from typing import Any, NamedTuple

from benchmarks.speed.systems import Query, System

_TURN = 20
"""Queries that one system answers before the next does, so that all meet the same machine."""

_system: System


class Timed(NamedTuple):
    result: Any
    ms: float


class Apart:
    def __init__(self, process: ProcessPoolExecutor) -> None:
        self._process = process

    def each(self, method: str, calls: Sequence[Sequence[Any]]) -> list[Timed]:
        return self._process.submit(_call, method, calls).result()

    def call(self, method: str, *arguments: Any) -> Any:
        return self.each(method, [arguments])[0].result


@contextmanager
def apart(kind: type[System], *arguments: Any) -> Iterator[Apart]:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        process.submit(_create, kind, arguments).result()
        yield Apart(process)


def in_turns(systems: Mapping[str, Apart], queries: Mapping[str, list[Query]]) -> dict[str, Any]:
    """Each system's timed answers to its queries, which are spread evenly over the whole run."""
    turns = -(-max(map(len, queries.values())) // _TURN)
    answers: dict[str, list[Timed]] = {name: [] for name in systems}
    for name, system in systems.items():
        system.call("search", queries[name][-1])
    for turn in range(turns):
        for name, system in systems.items():
            own = queries[name]
            part = own[len(own) * turn // turns : len(own) * (turn + 1) // turns]
            answers[name] += system.each("search", [[query] for query in part])
    return answers


def _create(kind: type[System], arguments: Sequence[Any]) -> None:
    global _system
    _system = kind(*arguments)


def _call(method: str, calls: Sequence[Sequence[Any]]) -> list[Timed]:
    timings = []
    for arguments in calls:
        started = perf_counter()
        result = getattr(_system, method)(*arguments)
        timings.append(Timed(result, (perf_counter() - started) * 1000))
    return timings
