"""Each limit, tried at ten times its default against a server under a memory cap (Linux only).

A trial is timed from the first byte sent to the refusal, which must name the limit's variable.
Then the server must still answer a search.
"""

import argparse
import gzip
import io
import json
import os
import resource
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from math import isqrt
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import httpx
import psutil

import cfgdb
from benchmarks.crashes import serving
from benchmarks.harness import print_row
from cfgdb.clients.connections import connections_to
from cfgdb.settings import Settings, variable

FACTOR = 10
QUICK_SECONDS = 2
GRAPHS = 100_000
PATIENCE_SECONDS = 30
SEARCH = "SIMILAR TO $g IN c LIMIT 1 RETURN id", {"g": {"smiles": "CO"}}
INSERT = "INSERT INTO c $g"

Attempt = Callable[[str], str]
"""Sends a request that has been made ready to a URL, and gives what came back."""


class Trial(NamedTuple):
    limit: str
    sent: str
    prepare: Callable[[int], Attempt]
    """Takes the amount to send."""


def post(route: str, media_type: str, body: bytes, url: str) -> str:
    headers = {"Content-Type": media_type, "Content-Length": str(len(body))}
    with connections_to(url, None).exchange("POST", route, headers, body) as reply:
        return b"".join(reply.chunks)[:1000].decode()


def query(text: str, g: bytes = b"null", **more: Any) -> Attempt:
    head = json.dumps({"query": text, "timeout": PATIENCE_SECONDS, **more})[:-1].encode()
    return partial(post, "/v1/query", "application/json", b'%s, "params": {"g": %s}}' % (head, g))


def upload(name: str, content: bytes) -> Attempt:
    form = httpx.Request("POST", "/", files={"file": (name, content)})
    return partial(post, "/v1/files", form.headers["content-type"], form.read())


def repeated(item: bytes, times: int) -> bytes:
    return b"[%s%s]" % ((item + b",") * (times - 1), item)


def large_file(size: int) -> Attempt:
    def attempt(url: str) -> str:
        with tempfile.NamedTemporaryFile(suffix=".csv") as file, cfgdb.connect(url) as db:
            file.truncate(size)
            try:
                return str(db.load(file.name))
            except cfgdb.Error as error:
                return error.message

    return attempt


def streamed(piece: bytes, size: int) -> Attempt:
    """In chunks, without a declared length. Like curl, it stops sending once it is answered."""
    chunk = b"%x\r\n%s\r\n" % (2**20, piece * (2**20 // len(piece)))

    def chunks() -> Iterator[bytes]:
        yield from (chunk for _ in range(size // 2**20))
        yield b"0\r\n\r\n"

    def attempt(url: str) -> str:
        headers = {"Content-Type": "application/json", "Transfer-Encoding": "chunked"}
        with connections_to(url, None).exchange("POST", "/v1/query", headers, chunks()) as reply:
            return b"".join(reply.chunks).decode()

    return attempt


def molecules(count: int) -> Attempt:
    """A tenth fewer, or the count of JSON values would refuse them before any parsing."""
    return query(INSERT, repeated(b'{"smiles":"CCCCCCCO"}', count * 9 // 10))


def graph(nodes: int, edges: int = 0, features: int = 0) -> Attempt:
    node_list = [{"id": node, "features": [0.5] * features} for node in range(nodes)]
    ends = (b'{"source":%d,"target":%d}' % divmod(edge, nodes) for edge in range(edges))
    parts = json.dumps(node_list).encode(), b",".join(ends)
    return query(INSERT, b'{"directed":true,"nodes":%s,"edges":[%s]}' % parts)


def zipped(size: int) -> Attempt:
    """The directory declares the size, and nothing is unpacked before that has been checked."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("graphs.smi", "C\n")
        archive.infolist()[0].file_size = size
    return upload("graphs.zip", content.getvalue())


def gzipped(size: int) -> Attempt:
    return upload("graphs.smi.gz", gzip.compress(b"C\n" * 2**23) * (size // 2**24))


def columns(cells: int) -> Attempt:
    return query(f"SELECT {', '.join(f'id AS c{n}' for n in range(cells // GRAPHS))} FROM c")


def hits(rows: int) -> Attempt:
    return query(f"SIMILAR TO $g LIMIT {GRAPHS} RETURN id", repeated(b'"0"', rows // GRAPHS))


def pairs(count: int) -> Attempt:
    return query(f"COUNTERFACTUAL PAIRS WHERE n < {2 * isqrt(count) + 2} WITHIN 100 RETURN id")


def jobs(count: int) -> Attempt:
    """Gives the answer to the last of many long jobs. All are writes, so that only one computes."""
    tedious = " AND ".join(f"id NOT LIKE '%x{n}'" for n in range(60))
    start = query(f"DELETE FROM c WHERE {tedious} AND n < 0", background=True)

    def attempt(url: str) -> str:
        with ThreadPoolExecutor(16) as threads:
            return list(threads.map(start, [url] * count))[-1]

    return attempt


TRIALS = [
    Trial("max_body_bytes", "a file, by `db.load`", large_file),
    Trial("max_body_bytes", "JSON of undeclared length", partial(streamed, b" ")),
    Trial("max_json_values", "numbers", lambda count: streamed(b"0,", 2 * count)),
    Trial("max_batch", "ids", lambda count: query(SEARCH[0], repeated(b'"12345"', count))),
    Trial("max_batch", "graphs, 9 in 10 of these: 200 MB", molecules),
    Trial("max_result_rows", "hits of a batch", hits),
    Trial("max_result_cells", "columns", columns),
    Trial("max_unpacked_bytes", "a zip", zipped),
    Trial("max_unpacked_bytes", "a gzip", gzipped),
    Trial("max_statement_chars", "a sum", lambda n: query(f"SELECT {'1+' * (n // 2)}1 FROM c")),
    Trial("max_nesting", "parentheses", lambda n: query(f"SELECT {'(' * n}1{')' * n} FROM c")),
    Trial("max_nodes", "a graph object", graph),
    Trial("max_nodes", "a SMILES", lambda n: query(INSERT, b'{"smiles":"%s"}' % (b"C" * n))),
    Trial("max_edges", "a graph object", lambda count: graph(isqrt(count) + 1, count)),
    Trial("max_features", "a graph of 10 nodes", lambda count: graph(10, features=count)),
    Trial("max_pairs", "`PAIRS`", pairs),
    Trial("max_jobs", "background jobs", jobs),
]


def kilobytes(pid: int, figure: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{figure}:")[2].split()[0])


def run(trial: Trial, server: psutil.Process, url: str, db: cfgdb.Client) -> bool:
    amount = FACTOR * getattr(Settings(), trial.limit)
    attempt = trial.prepare(amount)
    Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Resets the peak.
    memory, busy = kilobytes(server.pid, "VmRSS"), sum(server.cpu_times()[:2])
    started = perf_counter()
    reply = attempt(url)
    seconds, busy = perf_counter() - started, sum(server.cpu_times()[:2]) - busy
    memory = kilobytes(server.pid, "VmHWM") - memory

    while running := [job for job in db.query("SHOW JOBS") if job["state"] == "running"]:
        for job in running:
            with suppress(cfgdb.Error):  # It has ended, and been forgotten.
                db.query("CANCEL JOB $id", {"id": job["id"]})
    is_refused = variable(trial.limit) in reply and len(db.query(*SEARCH)) == 1
    verdict = ("refused" if seconds <= QUICK_SECONDS else "slow") if is_refused else reply[:200]
    figures = f"{amount:,}", f"{seconds:.2f}", f"{busy:.2f}", f"{memory / 1000:,.0f}"
    print_row(f"`{variable(trial.limit)}`", trial.sent, *figures, verdict)
    return verdict == "refused"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=float, default=3, help="GiB of writable memory (ulimit -d)")
    parser.add_argument("--only", nargs="+", metavar="LIMIT", help="such as max_batch")
    given = parser.parse_args()
    os.environ.setdefault("CFGDB_LOG", "none")
    if untried := {name for name in Settings.model_fields if name.startswith("max_")} - {
        trial.limit for trial in TRIALS
    }:
        print("No trial for", *sorted(untried), file=sys.stderr)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as (process, url),
        cfgdb.connect(url) as db,
    ):
        server = psutil.Process(process.pid)
        server.rlimit(resource.RLIMIT_DATA, (int(given.cap * 2**30),) * 2)
        nodes = [[{"id": 0, "label": label}] for label in "CNO"]
        graphs = [
            {"id": n, "label": n % 2, "properties": {"n": n}, "nodes": nodes[n % 3]}
            for n in range(GRAPHS)
        ]
        db.load(graphs, "c")
        db.query(*SEARCH)
        db.query("COUNTERFACTUAL PAIRS WHERE n < 100 RETURN id")  # Loads the kernels.
        print_row("limit", "sent as", "amount", "s", "server's CPU, s", "more MB", "", header=True)
        trials = [trial for trial in TRIALS if not given.only or trial.limit in given.only]
        passed = [run(trial, server, url, db) for trial in trials]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
