"""Kill a server at random moments under concurrent writes, and see what its folder then holds.

Each client owns its graphs, and knows what they are with and without the one statement that it
has in flight. After a kill the store must pass `check`, and a new server must show one of the two.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import cfgdb
from benchmarks.harness import print_row
from cfgdb.control import Control
from cfgdb.engine.check import check_folder
from cfgdb.storage.records import Descriptor
from cfgdb.storage.store import Store
from tests.graphs import random_graph, random_graphs

WRITERS = 4
MOST_BATCH = 20
MOST_GRAPHS = 100
"""Of one writer, so that late rounds are as quick as early ones."""


class Statement(NamedTuple):
    text: str
    params: dict[str, Any]
    after: Any
    """What its client would see once it has committed."""

    @property
    def kind(self) -> str:
        return self.text.split()[0]


class Actor(ABC):
    """A client that sends statements one after another, and tracks what they should leave."""

    def __init__(self, state: Any) -> None:
        self.state = state
        self.in_flight: Statement | None = None
        self.tally: Counter[tuple[str, str]] = Counter()

    @abstractmethod
    def next_statement(self) -> Statement: ...

    @abstractmethod
    def observe(self, db: cfgdb.Client, stored: Descriptor) -> Any: ...

    def work(self, url: str, warm: threading.Event, killed: threading.Event) -> None:
        try:
            with cfgdb.connect(url) as db:
                while not killed.is_set():
                    self.in_flight = statement = self.next_statement()
                    db.query(statement.text, statement.params)
                    self.state, self.in_flight = statement.after, None
                    self.tally[statement.kind, "acknowledged"] += 1
                    warm.set()
        except cfgdb.Error as error:
            if error.code != "unreachable" or not killed.is_set():
                raise
        finally:
            warm.set()

    def settle(self, db: cfgdb.Client, stored: Descriptor) -> bool:
        """Whether the store has all that was acknowledged, and all or none of what was not."""
        seen, statement = self.observe(db, stored), self.in_flight
        sound = seen == self.state or (statement is not None and seen == statement.after)
        if statement and sound:
            self.tally[statement.kind, "absent" if seen == self.state else "whole"] += 1
        self.state, self.in_flight = seen, None
        return sound


class Writer(Actor):
    def __init__(self, name: str, random: Random) -> None:
        super().__init__({})
        self._name = name
        self._random = random
        self._serials = count()

    def next_statement(self) -> Statement:
        random, graphs = self._random, self.state
        size, serial = random.randint(2, MOST_BATCH), next(self._serials)
        verb = random.choice(["INSERT", "UPSERT", "UPDATE", "DELETE"])
        if not size <= len(graphs) <= MOST_GRAPHS:
            verb = "INSERT" if len(graphs) < size else "DELETE"
        old = [] if verb == "INSERT" else random.sample(sorted(graphs), size)
        if verb == "DELETE":
            kept = {name: graph for name, graph in graphs.items() if name not in old}
            return Statement("DELETE FROM c WHERE id IN $ids", {"ids": old}, kept)
        if verb == "UPDATE":
            updated = {name: graphs[name] | {"properties": {"score": -serial}} for name in old}
            params = {"ids": old, "score": -serial}
            return Statement(
                "UPDATE c SET score = $score WHERE id IN $ids", params, graphs | updated
            )
        new = [f"{self._name}-{serial}-{n}" for n in range(1 if old else size)]
        written = {name: random_graph(random, name) for name in old + new}
        return Statement(f"{verb} INTO c $g", {"g": list(written.values())}, graphs | written)

    def observe(self, db: cfgdb.Client, stored: Descriptor) -> Any:
        rows = db.query("SELECT id, graph FROM c WHERE id LIKE $own", {"own": f"{self._name}-%"})
        return {row["id"]: row["graph"] for row in rows}


class Refitter(Actor):
    """Gives each version of the index its own number as a seed."""

    def next_statement(self) -> Statement:
        version = self.state[0] + 1
        return Statement(f"CREATE INDEX ON c WITH (seed = {version})", {}, (version, version))

    def observe(self, db: cfgdb.Client, stored: Descriptor) -> Any:
        (row,) = db.query("SHOW INDEX ON c")
        return row["index_version"], row["seed"]


class Trainer(Actor):
    def next_statement(self) -> Statement:
        text = "TRAIN EXPLAINER ON c WHERE id LIKE 'fixed%' WITH (epochs = 1, size = 2)"
        return Statement(text, {}, self.state + 1)

    def observe(self, db: cfgdb.Client, stored: Descriptor) -> Any:
        return stored.explainer_version


@contextmanager
def serving(folder: Path) -> Iterator[tuple[subprocess.Popen[str], str]]:
    command = [sys.executable, "-m", "cfgdb", "serve", "--data", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            announcement = server.stdout.readline()
            if not announcement.startswith("Serving"):
                raise RuntimeError("The server did not start.")
            yield server, announcement.split()[-1]
        finally:
            server.kill()


def crash(server: subprocess.Popen[str], url: str, actors: Sequence[Actor], delay: float) -> None:
    """Actors join in turn, each when the last has had an answer, and then the delay begins.

    Otherwise most kills would land in the server's imports.
    """
    killed, work = threading.Event(), []
    with ThreadPoolExecutor(len(actors)) as pool:
        try:
            for actor in actors:
                warm = threading.Event()
                work.append(pool.submit(actor.work, url, warm, killed))
                warm.wait()
            time.sleep(delay)
        finally:
            killed.set()
            server.kill()
            server.wait()
    for each in work:
        each.result()


def run(
    folder: Path, rounds: int, seed: int, train_every: int
) -> tuple[Counter[tuple[str, str]], list[str]]:
    """How many statements of each kind met each fate, and every fault that was found."""
    random, faults = Random(seed), list[str]()
    writers = [Writer(f"w{n}", Random(random.random())) for n in range(WRITERS)]
    actors = [Trainer(0), Refitter((1, 1)), *writers]
    with cfgdb.connect(folder) as db:
        db.query("CREATE COLLECTION c")
        db.query("INSERT INTO c $g", {"g": random_graphs(seed, 30, prefix="fixed")})
        db.query("CREATE INDEX ON c WITH (seed = 1)")
    for done in range(rounds + 1):
        faults += (f"Round {done}: {each}" for each in check_folder(folder, Control()).problems)
        with closing(Store(folder)) as store, store.transaction() as transaction:
            (stored,) = transaction.descriptors()
        with serving(folder) as (server, url):
            with cfgdb.connect(url) as db:
                unsound = [type(actor).__name__ for actor in actors if not actor.settle(db, stored)]
            faults += (
                f"Round {done}: a {name} lost a write, or got part of one." for name in unsound
            )
            print(f"{done} of {rounds} rounds, {len(faults)} faults", end="\r", file=sys.stderr)
            if done < rounds:
                trains = (done + 1) % train_every == 0
                crash(server, url, actors if trains else actors[1:], random.uniform(0, 1))
    return sum((actor.tally for actor in actors), Counter()), faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0, help="chooses statements and delays")
    parser.add_argument("--train-every", type=int, default=10, metavar="ROUNDS")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally, faults = run(Path(folder), given.rounds, given.seed, given.train_every)
    print_row("statement", "acknowledged", "cut off: whole", "cut off: absent", header=True)
    for kind in sorted({kind for kind, _ in tally}):
        print_row(kind, *(f"{tally[kind, fate]:,}" for fate in ("acknowledged", "whole", "absent")))
    print(f"\n{given.rounds} rounds, {len(faults)} faults.", *faults, sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
