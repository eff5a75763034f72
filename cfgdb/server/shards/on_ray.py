"""Shards as actors in a Ray cluster that is already running. Nothing else imports Ray."""

import logging
import math
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgpack

from cfgdb.errors import Error
from cfgdb.settings import Settings

if TYPE_CHECKING:
    from cfgdb.server.shards.shard import Shard

# Ray reads these as it is imported.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Or a call after leaving the cluster would start a new one.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
# Or joining would look up the route to a public DNS server, only to word a message.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ModuleNotFoundError:
    raise Error("invalid_option", "--ray needs Ray: pip install 'cfgdb[ray]'.") from None

LABEL = "cfgdb"
"""A node's name, which outlasts its address: `ray start --labels cfgdb=NAME`."""


@contextmanager
def attached(address: str, settings: Settings) -> Iterator["RayTransport"]:
    """Only HOST:PORT is taken, since Ray reads some other addresses as leave to start a cluster."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal():
        raise Error("invalid_option", f"--ray takes the head's HOST:PORT, not {address[:100]!r}.")
    try:
        # Ray itself would go on trying for minutes.
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, RuntimeError, ValueError) as fault:
        raise Error("unreachable", f"Cannot join the Ray cluster at {address}: {fault}") from None
    try:
        yield RayTransport(settings)
    finally:
        ray.shutdown()


class RayTransport:
    def __init__(self, settings: Settings) -> None:
        # A job may have a task and a poll under way, and a cancel must still get through.
        self._threads = 2 * settings.max_jobs + 8

    def nodes(self) -> list[str]:
        """The labelled nodes if there are any, or else those that offer CPUs."""
        alive = _alive()
        labelled = [node for node in alive if LABEL in node["Labels"]]
        chosen = labelled or [node for node in alive if node["Resources"].get("CPU")]
        if not chosen:
            message = f"No node of the Ray cluster has CPUs or the label {LABEL!r}."
            raise Error("unreachable", message)
        return sorted(set(map(_name, chosen)))

    def link(self, node: str, sharing: int, identity: bytes) -> "_Link":
        return _Link(node, sharing, identity, self._threads)


class _Actor:
    """Answers polls while it imports the engine, so that a slow start is not taken for silence."""

    def __init__(self, identity: bytes) -> None:
        self._shard = ThreadPoolExecutor(1).submit(_shard, identity)

    def serve(self, request: bytes) -> bytes:
        if not self._shard.done() and msgpack.unpackb(request)[1] == "poll":
            return b""
        return self._shard.result().serve(request)


def _shard(identity: bytes) -> "Shard":
    from cfgdb.server.shards.shard import Shard

    return Shard(identity)


class _Link:
    """Replaces its actor itself. Ray would tie it to a node's id, which a restart changes."""

    def __init__(self, node: str, sharing: int, identity: bytes, threads: int) -> None:
        self._node, self._sharing, self._identity, self._threads = node, sharing, identity, threads
        self._actor: Any = None
        self._failed: Any = None
        self._lock = threading.Lock()

    def send(self, request: bytes) -> Future[bytes]:
        reply = Future[bytes]()
        actor = self._current()
        if actor is None:
            reply.set_exception(ConnectionError("that node is not in the Ray cluster"))
            return reply

        def settle(sent: Future[bytes]) -> None:
            if fault := sent.exception():
                self._failed = actor
                reply.set_exception(ConnectionError(_reason(fault)))
            else:
                reply.set_result(sent.result())

        actor.serve.remote(request).future().add_done_callback(settle)
        return reply

    def close(self) -> None:
        if self._actor is not None:
            ray.kill(self._actor)
            self._actor = None

    def _current(self) -> Any:
        with self._lock:
            if self._actor is self._failed:
                self.close()
            if self._actor is None:
                self._actor = self._start()
            return self._actor

    def _start(self) -> Any:
        for node in _alive():
            if _name(node) == self._node:
                gpus = node["Resources"].get("GPU", 0)
                # Ray gives an actor its fraction of one card, so cards are shared equally.
                share = 1 / math.ceil(self._sharing / gpus) if gpus else 0
                options = ray.remote(_Actor).options(
                    num_cpus=0,
                    num_gpus=math.floor(share * 1000) / 1000,
                    max_concurrency=self._threads,
                    scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False),
                )
                return options.remote(self._identity)
        return None


def _alive() -> list[Any]:
    return [node for node in ray.nodes() if node["Alive"]]


def _name(node: Any) -> str:
    return str(node["Labels"].get(LABEL) or node["NodeManagerAddress"])


def _reason(fault: BaseException) -> str:
    """Ray's messages run to many lines, and end with the cause."""
    return str(fault).strip().rpartition("\n")[2].strip().rstrip(".")[:300]
