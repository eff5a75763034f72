"""One statement's independent searches, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

from cfgdb.engine.collection import Collection

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

CORES: int = numba.config.NUMBA_NUM_THREADS
"""Those that the process may run on, unless the variable of that name says otherwise."""

_FEW_ITEMS = 10_000
"""A search of fewer is mostly Python, which threads would only take turns at."""


def in_parallel(
    work: Callable[[_Task], _Result], tasks: Iterable[_Task], searched: Collection
) -> Iterator[_Result]:
    """The results in order. Tasks are drawn on the calling thread, only a few ahead."""
    if searched.index is None or len(searched.index.bags.entries) < _FEW_ITEMS or CORES == 1:
        yield from map(work, tasks)
        return
    pool, running = ThreadPoolExecutor(CORES), deque[Future[_Result]]()
    try:
        for task in tasks:
            running.append(pool.submit(work, task))
            if len(running) > 4 * CORES:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
