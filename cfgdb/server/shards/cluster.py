"""Calling shards: all at once, with retries, and never waiting for ever on a silent one."""

import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import closing
from dataclasses import dataclass
from secrets import token_hex
from time import perf_counter
from typing import Any, Protocol
from weakref import WeakSet

import numpy as np

from cfgdb.control import Control
from cfgdb.errors import Error
from cfgdb.index.arrays import Reals
from cfgdb.server.shards.wire import pack, unpack

PATIENCE_SECONDS = 30.0
"""How long a shard may ignore the question how it is doing. The work itself may take any time."""

_ATTEMPTS = 3
_PAUSE, _FIRST_SHARING_PAUSE = 0.1, 0.02
"""Seconds between polls, each of which costs both ends about as much as a small search does."""

_SHARDS_FAULTS = {"closed", "locked", "incompatible_store", "storage_error", "internal"}

Arguments = Mapping[str, Any]


class Link(Protocol):
    """The way to one `Shard`, which it starts again if its process has gone."""

    def send(self, request: bytes) -> Future[bytes]:
        """The reply. A ConnectionError in its place leaves open whether the request was served.

        While the shard is starting, the reply to a poll may be empty.
        """

    def close(self) -> None: ...


class Transport(Protocol):
    def nodes(self) -> list[str]:
        """The lasting names of the machines that can take shards now."""

    def link(self, node: str, sharing: int, identity: bytes) -> Link:
        """To `Shard(identity)` on a node that holds `sharing` shards."""


class SnapshotLostError(Error):
    """A shard has restarted since the commit that a statement was reading."""


@dataclass(frozen=True, eq=False)
class Version:
    """One commit: how many changes each shard had by then. Shards keep it while anyone holds it."""

    steps: Sequence[int]


class Cluster:
    def __init__(self, transport: Transport, nodes: Sequence[str], identity: Arguments) -> None:
        self.nodes, self.all = nodes, range(len(nodes))
        self._links = [
            transport.link(node, nodes.count(node), pack({**identity, "number": number}))
            for number, node in enumerate(nodes)
        ]
        self._owed: dict[int, tuple[int, bytes]] = {}
        self._versions = WeakSet[Version]()
        self._lock = threading.Lock()

    def name(self, shard: int) -> str:
        return f"Shard {shard} (on node {self.nodes[shard]})"

    def ask(
        self,
        task: str,
        arguments: Mapping[int, Arguments],
        control: Control,
        thresholds: Reals | None = None,
    ) -> dict[int, Any]:
        """The answer of every shard that has arguments, in their order, or else the first error.

        While they work, each of `thresholds` is kept at the least that any shard has for it.
        """
        answers = dict.fromkeys(arguments)
        with closing(self._outcomes(task, arguments, control, thresholds)) as outcomes:
            for shard, outcome in outcomes:
                if isinstance(outcome, Error):
                    raise outcome
                answers[shard] = outcome
        return answers

    def commit(self, steps: Sequence[int], changes: Mapping[int, bytes]) -> Version:
        """Note changes that are on the coordinator's disk, and so are owed to their shards."""
        version = Version(steps)
        with self._lock:
            self._versions.add(version)
            self._owed |= {shard: (steps[shard], packed) for shard, packed in changes.items()}
        return version

    def deliver(self, version: Version, shards: Iterable[int], control: Control) -> None:
        """Bring shards up to a version. One that fails does not keep the others from it."""
        with self._lock:
            due = {
                shard: {
                    "step": owed[0],
                    "changes": owed[1],
                    "keep": [held.steps[shard] for held in self._versions],
                }
                for shard in shards
                if (owed := self._owed.get(shard)) and owed[0] <= version.steps[shard]
            }
        failures = []
        for shard, outcome in self._outcomes("apply", due, control, None):
            if isinstance(outcome, Error):
                failures.append(outcome)
                continue
            with self._lock:
                if shard in self._owed and self._owed[shard][0] == due[shard]["step"]:
                    del self._owed[shard]
        if failures:
            raise failures[0]

    def behind(self, version: Version) -> list[int]:
        with self._lock:
            owed = sorted(self._owed.items())
        return [shard for shard, (step, _) in owed if step <= version.steps[shard]]

    def close(self) -> None:
        for link in self._links:
            link.close()

    def _outcomes(
        self,
        task: str,
        arguments: Mapping[int, Arguments],
        control: Control,
        thresholds: Reals | None,
    ) -> Generator[tuple[int, Any], None, None]:
        calls = {
            shard: _Call(self._links[shard], self.name(shard), task, given)
            for shard, given in arguments.items()
        }
        running, started = dict(calls), perf_counter()
        pause = _PAUSE if thresholds is None else _FIRST_SHARING_PAUSE
        try:
            while running:
                wait([call.reply for call in running.values()], pause, FIRST_EXCEPTION)
                pause = min(1.25 * pause, _PAUSE)
                for shard, call in list(running.items()):
                    if call.advance(thresholds):
                        del running[shard]
                        yield shard, call.outcome
                if running:
                    _check(control, running.values(), perf_counter() - started)
                if running and thresholds is None:  # Searches are reported by the round.
                    _report(control, calls.values())
        finally:
            for call in running.values():
                call.cancel()


class _Call:
    """One task on one shard. Every task is safe to send again."""

    def __init__(self, link: Link, name: str, task: str, arguments: Arguments) -> None:
        self._link, self._name, self._id = link, name, token_hex(8)
        self._request = pack((self._id, task, arguments))
        self._attempts = 1
        self._poll: Future[bytes] | None = None
        self._polled = 0.0
        self.reply = link.send(self._request)
        self.reached: Sequence[Any] = (None, 0, None)
        self.outcome: Any = None

    @property
    def silence(self) -> float:
        return perf_counter() - self._polled if self._poll and not self._poll.done() else 0.0

    def advance(self, thresholds: Reals | None) -> bool:
        """Take in what the shard has said, and ask for more. True once there is an outcome."""
        if self.reply.done():
            return self._finish(thresholds)
        if self.silence > PATIENCE_SECONDS:
            self.cancel()
            self.outcome = self.silent()
            return True
        if self._poll is None or self._poll.done():
            if self._poll and not self._poll.exception() and self._poll.result():
                self._hear(self._poll.result(), thresholds)
            self._polled = perf_counter()
            self._poll = self._link.send(pack((self._id, "poll", {"thresholds": thresholds})))
        return False

    def cancel(self) -> None:
        self._link.send(pack((self._id, "cancel", {})))

    def silent(self) -> Error:
        return Error("unreachable", f"{self._name} has not answered for {self.silence:.1f} s.")

    def _finish(self, thresholds: Reals | None) -> bool:
        try:
            message = self._hear(self.reply.result(), thresholds)
        except ConnectionError as cause:
            if self._attempts == _ATTEMPTS:
                self.outcome = Error("unreachable", f"{self._name} is unreachable: {cause}.")
                return True
            self._attempts, self._poll = self._attempts + 1, None
            self.reply = self._link.send(self._request)
            return False
        self.outcome = self._error(*message["error"]) if "error" in message else message["answer"]
        return True

    def _hear(self, reply: bytes, thresholds: Reals | None) -> Any:
        message = unpack(reply)
        self.reached = message["reached"]
        if thresholds is not None and message["thresholds"] is not None:
            np.minimum(thresholds, message["thresholds"], out=thresholds)
        return message

    def _error(self, code: Any, message: str, line: int | None, column: int | None) -> Error:
        if code == "unreachable":
            return SnapshotLostError(code, f"{self._name}: {message}")
        prefix = f"{self._name}: " if code in _SHARDS_FAULTS else ""
        return Error(code, prefix + message, line, column)


def _check(control: Control, running: Iterable[_Call], waited: float) -> None:
    """A deadline that passes while a shard is silent is blamed on that shard."""
    try:
        control.check()
    except Error as stop:
        quietest = max(running, key=lambda call: call.silence)
        if stop.code == "deadline_exceeded" and quietest.silence > max(waited / 2, _PAUSE):
            raise Error("unreachable", f"{quietest.silent().message} {stop.message}") from None
        raise


def _report(control: Control, calls: Iterable[_Call]) -> None:
    reports = [call.reached for call in calls if call.reached[0]]
    if reports:
        stages, done, totals = zip(*reports, strict=True)
        control.report(stages[0], sum(done), sum(totals))
