"""A head and two worker nodes on this machine, cut off from every other.

By default Ray contacts cloud metadata, a statistics host and a public DNS address, listens on all
interfaces, and leaves daemons behind. So it runs only with those turned off, in a private home
folder, and in namespaces that have loopback alone and that end with their first process.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any

WORKERS = {"one": "127.0.0.3", "two": "127.0.0.4"}

_MARK = "ISOLATED_RAY_HOME"
_UNSHARE = ["unshare", "-n", "-p", "-f", "--mount-proc", "--kill-child"]
_WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && "$@"', "sh"]


def obstacle() -> str | None:
    """Why Ray cannot be run here, if it cannot."""
    if not find_spec("ray"):
        return "Ray is not installed: pip install '.[ray]'."
    trial = [*_UNSHARE, *_WITH_LOOPBACK, "true"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        return "Ray runs only in a loopback-only namespace, which needs root, unshare and ip."
    return None


def is_isolated() -> bool:
    return os.environ.get(_MARK) == str(Path.home())


def run_isolated(command: Sequence[str], timeout: float | None = None) -> int:
    """Run a command that may use `running`, and give its exit status."""
    with TemporaryDirectory(prefix="ray") as home:  # Short, for the sockets in it.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        inherited = {name: v for name, v in os.environ.items() if not name.startswith("RAY_")}
        variables = {
            _MARK: home,
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": token_hex(32),
            # A dead node is noticed in seconds.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "500",
        }
        whole = [*_UNSHARE, *_WITH_LOOPBACK, *command]
        return subprocess.run(whole, env=inherited | variables, timeout=timeout).returncode


class Cluster:
    """Made with Ray's own class for this. `ray start --address` insists on the DNS address."""

    def __init__(self) -> None:
        if not is_isolated() or socket.if_nameindex() != [(1, "lo")]:
            raise RuntimeError("Ray may be started only under run_isolated().")
        from ray import cluster_utils

        self._ray = cluster_utils.Cluster(shutdown_at_exit=False)
        self._nodes = {"head": self._add("127.0.0.2", include_dashboard=False)}
        self.address = str(self._ray.address)

    def start(self, name: str) -> None:
        self._nodes[name] = self._add(WORKERS[name], labels={"cfgdb": name})

    def kill(self, name: str) -> None:
        """As a loss of power would: every process of the node, at once."""
        started = [each for kind in self._nodes.pop(name).all_processes.values() for each in kind]
        for process in _families([each.process.pid for each in started]):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)

    def close(self) -> None:
        for name in reversed(list(self._nodes)):
            self.kill(name)

    def _add(self, address: str, **options: object) -> Any:
        return self._ray.add_node(wait=False, node_ip_address=address, num_cpus=0, **options)


@contextmanager
def running() -> Iterator[Cluster]:
    with closing(Cluster()) as cluster:
        for name in WORKERS:
            cluster.start(name)
        yield cluster


def shard_process(folder: Path, shard: int) -> int:
    """The id of the actor's process, as the holder of its store gives it."""
    return int(re.findall(r"\d+", (folder / "shards" / str(shard) / "cfgdb.holder").read_text())[0])


def _families(processes: Sequence[int]) -> list[int]:
    parents = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # It has ended meanwhile.
            parents[int(status.parent.name)] = int(status.read_text().rpartition(")")[2].split()[1])
    family = list(processes)
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family
