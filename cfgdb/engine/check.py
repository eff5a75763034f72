"""Checking that a store agrees with itself, and its index with its graphs. Nothing is written."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from cfgdb.control import Control
from cfgdb.engine.audit import Audit, Problem
from cfgdb.engine.catalog import Catalog, refuse_sharded
from cfgdb.engine.collection import Collection
from cfgdb.errors import Error
from cfgdb.results import Answer
from cfgdb.storage.folder import DATA
from cfgdb.storage.inspection import UNREADABLE, Inspection
from cfgdb.storage.records import Descriptor
from cfgdb.storage.store import Store


class CheckReport(NamedTuple):
    collections: int
    graphs: int
    problems: list[Problem]
    """Empty when the store is sound."""

    def answer(self) -> Answer:
        rows = [problem._asdict() for problem in self.problems]
        stats = {"collections": self.collections, "graphs": self.graphs, "notes": []}
        return Answer(list(Problem._fields), rows, stats)


def check(catalog: Catalog, control: Control) -> CheckReport:
    """Check one commit of an open database, on disk and in memory. Nobody waits for it."""
    with catalog.read() as view:
        return _check(Inspection.of(view.transaction), view.collections, control)


def check_folder(folder: Path, control: Control) -> CheckReport:
    """Check a store that no one has open, even one whose collections are too damaged to open."""
    if not (folder / DATA).is_file():
        raise Error("not_found", f"There is no database in {folder}.")
    with closing(Store(folder)) as store:
        refuse_sharded(store)
        with store.transaction() as transaction:
            return _check(Inspection.of(transaction), None, control)


def _check(
    stored: Inspection, memory: Mapping[str, Collection] | None, control: Control
) -> CheckReport:
    try:
        descriptors = stored.descriptors()
        problems = list(_between_collections(stored, descriptors))
    except UNREADABLE:
        return CheckReport(0, 0, [Problem(None, None, "The list of collections is unreadable.")])
    if memory is not None:
        for name in sorted(memory.keys() ^ {descriptor.name for descriptor in descriptors}):
            problems.append(Problem(name, None, "It is only in memory, or only on disk."))
    graphs = 0
    for descriptor in descriptors:
        audit = Audit(stored, descriptor, control)
        problems += audit.run((memory or {}).get(descriptor.name))
        graphs += len(audit.heads)
    return CheckReport(len(descriptors), graphs, problems)


def _between_collections(
    stored: Inspection, descriptors: Sequence[Descriptor]
) -> Iterator[Problem]:
    numbers = [descriptor.number for descriptor in descriptors]
    for descriptor in descriptors:
        if numbers.count(descriptor.number) > 1:
            yield Problem(descriptor.name, None, "It shares its number with another collection.")
        if descriptor.number > stored.counter("collections"):
            yield Problem(descriptor.name, None, "A new collection could be given its number.")
    for (table, number), count in stored.owners().items():
        if number not in numbers:
            yield Problem(None, None, f"{count:,} of the {table!r} belong to no collection.")
