"""Parsing a large file's SMILES ahead of its reader, on other cores.

RDKit holds the GIL, so the work goes to processes. They run this module, because `multiprocessing`
would run the user's script again, and they speak MessagePack. They only save time: whatever one
does not answer, the reader parses itself, and so every error is the reader's own.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import astuple
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any, TypeVar

import msgpack

from cfgdb.errors import Error
from cfgdb.graph import MoleculeOptions, Structure
from cfgdb.settings import Settings
from cfgdb.storage.records import pack, pack_structure, unpack_structure

T = TypeVar("T")

_RECORDS_PER_WORKER = 5000
"""Fewer take about as long to parse as a process takes to start."""

_MOST_WORKERS = 4
"""The reader keeps about a quarter of the work, so more would only wait for it."""

_CHUNK = 512
_CHUNKS_AHEAD = 8
"""Enough to keep the workers busy while a batch is being stored."""

_MOST_CHARACTERS = 2000
"""Longer SMILES are left to the reader, so that what waits for it stays small."""

_READY = b"cfgdb worker ready\n"

_Answers = list[bytes | None]


def worker_count(records: int, cores: int) -> int:
    """Zero where Python is built into another program, which `sys.executable` would then run."""
    count = min(cores, records // _RECORDS_PER_WORKER, _MOST_WORKERS)
    return count if count > 1 and Path(sys.executable or "").name.startswith("python") else 0


def parsed_ahead(
    items: Iterable[T],
    smiles_of: Callable[[T], str | None],
    options: MoleculeOptions,
    settings: Settings,
    count: int,
) -> Generator[tuple[T, Structure | None], None, None]:
    """Each item in order, with the structure of its SMILES if one of `count` workers found it."""
    rules = astuple(options), settings.model_dump(include={"max_nodes", "max_edges"})
    idle = SimpleQueue[_Worker]()

    def ask(chunk: list[T]) -> _Answers:
        worker = idle.get()
        try:
            return worker.ask(rules, [smiles_of(item) for item in chunk])
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(max(count, 1)))
        with suppress(OSError):  # The system may allow no more processes.
            for _ in range(count):
                idle.put(stack.enter_context(closing(_Worker())))
        if idle.empty():
            yield from ((item, None) for item in items)
            return
        unread, pending = iter(items), deque[tuple[list[T], Future[_Answers]]]()
        while True:
            while len(pending) < _CHUNKS_AHEAD and (chunk := list(islice(unread, _CHUNK))):
                pending.append((chunk, threads.submit(ask, chunk)))
            if not pending:
                return
            chunk, answers = pending.popleft()
            for item, packed in zip(chunk, answers.result(), strict=True):
                yield item, None if packed is None else unpack_structure(packed)


class _Worker:
    def __init__(self) -> None:
        self._process = Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._ready = False

    def ask(self, rules: object, smiles: list[str | None]) -> _Answers:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        with suppress(OSError, ValueError):  # It has died, or has been closed.
            # Python's start-up hooks may have printed something first.
            self._ready = self._ready or any(line.endswith(_READY) for line in answers)
            _send(requests, (rules, smiles))
            packed: _Answers = _receive(answers)
            return packed
        return [None] * len(smiles)

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def _send(stream: IO[bytes], message: object) -> None:
    packed = pack(message)
    stream.write(len(packed).to_bytes(8) + packed)
    stream.flush()


def _receive(stream: IO[bytes]) -> Any:
    """Raises ValueError if the other side has gone."""
    return msgpack.unpackb(stream.read(int.from_bytes(stream.read(8))))


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    from cfgdb.formats.molecules import to_structure

    def answer(smiles: str | None, options: MoleculeOptions, settings: Settings) -> bytes | None:
        if smiles is None or len(smiles) > _MOST_CHARACTERS:
            return None
        try:
            return pack_structure(to_structure(smiles, options, settings))
        except Error:
            return None

    answers.write(_READY)
    answers.flush()
    while True:
        (flags, limits), smiles = _receive(requests)
        options, settings = MoleculeOptions(*flags), Settings(**limits)
        _send(answers, [answer(each, options, settings) for each in smiles])


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
