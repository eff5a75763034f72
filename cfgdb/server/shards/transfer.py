"""Between shards and the records of a single store, which is what every backup holds.

Row keys are the same in both, so a backup merges the shards' tables and a restore deals them out.
"""

import heapq
import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby, repeat

import numpy as np

from cfgdb.control import Control
from cfgdb.engine.collection import CODEBOOK
from cfgdb.errors import Error
from cfgdb.server.shards.cluster import Cluster
from cfgdb.server.shards.ledger import OWN, record
from cfgdb.server.shards.placement import shard_of
from cfgdb.server.shards.views import ShardedView
from cfgdb.server.shards.wire import pack
from cfgdb.server.shards.writer import set_size
from cfgdb.storage.backup_file import Record
from cfgdb.storage.environment import FORMAT
from cfgdb.storage.inspection import UNREADABLE
from cfgdb.storage.records import pack_descriptor, unpack_descriptor, unpack_head
from cfgdb.storage.snapshot import Snapshot
from cfgdb.storage.transaction import PREFIX, ROW, Transaction

_ROUND_BYTES = 2**23


def merged_records(view: ShardedView) -> Iterator[Record]:
    """Holds a page of each shard at a time, and one collection's dictionary."""
    own, shards = view.transaction, view.shards.cluster.all
    assert isinstance(own, Snapshot)

    def stored(shard: int, table: str) -> Iterator[Record]:
        def page(after: bytes) -> list[Record]:
            asked = {shard: {"table": table, "after": after}}
            return list(map(Record._make, view.shards.ask("page", "", asked)[shard]))

        return _paged(page)

    for name in ("collections", "format"):
        yield Record("meta", name.encode(), b"%d" % own.counter(name))
    yield from _paged(lambda after: own.page("collections", after))
    for table in ("heads", "structures", "ids"):
        yield from heapq.merge(*(stored(shard, table) for shard in shards))
    models = _paged(lambda after: own.page("models", after))
    yield from (model for model in models if _number(model) != OWN)

    # Each shard has numbered its entries in its own way.
    renumbered = [defaultdict[int, "array[int]"](lambda: array("i")) for _ in shards]
    tagged = (zip(stored(shard, "entries"), repeat(shard)) for shard in shards)
    for number, entries in groupby(heapq.merge(*tagged), lambda each: _number(each[0])):
        known: dict[bytes, int] = {}
        for entry, shard in entries:
            if entry.value not in known:
                yield Record("entries", ROW.pack(number, len(known)), entry.value)
            renumbered[shard][number].append(known.setdefault(entry.value, len(known)))

    def index_rows(shard: int) -> Iterator[Record]:
        for row in stored(shard, "index_rows"):
            numbers = np.asarray(renumbered[shard][_number(row)], "<i4")
            yield row._replace(value=numbers[np.frombuffer(row.value, "<i4")].tobytes())

    yield from heapq.merge(*map(index_rows, shards))


class Dealer:
    """Deals a store's records out to new shards, and keeps the coordinator's for the end."""

    def __init__(self, cluster: Cluster, source: str, control: Control) -> None:
        self._cluster, self._source, self._control = cluster, source, control
        self._own: list[Record] = []
        self._homes = defaultdict[int, "array[int]"](lambda: array("H"))
        """The shard of each row key, by collection."""
        self._sizes = Counter[int]()

    def deal(self, records: Iterable[Record]) -> None:
        everyone = self._cluster.all
        self._cluster.ask("found", {shard: {} for shard in everyone}, self._control)
        for records_of_round in _rounds(records):
            dealt: dict[int, list[Record]] = {shard: [] for shard in everyone}
            for each in records_of_round:
                try:
                    shards, each = self._destinations(each)
                except (*UNREADABLE, struct.error):
                    message = f"{self._source} is damaged: it has a record out of place."
                    raise Error("invalid_file", message) from None
                for shard in shards:
                    dealt[shard].append(each)
            asked = {shard: {"records": own} for shard, own in dealt.items()}
            self._cluster.ask("fill", asked, self._control)

    def commit(self, transaction: Transaction) -> None:
        for each in self._own:
            transaction.put_record(each)
        for descriptor in transaction.descriptors():
            set_size(transaction, descriptor, self._sizes[descriptor.number])
        for shard in self._cluster.all:
            record(transaction, shard, 1, pack([("settle", {})]))

    def _destinations(self, each: Record) -> tuple[Iterable[int], Record]:
        everyone, count = self._cluster.all, len(self._cluster.all)
        match each.table:
            case "meta":
                if each.key == b"format" and int(each.value) > FORMAT:
                    message = f"{self._source} has a newer format. Upgrade cfgdb to restore it."
                    raise Error("incompatible_store", message)
                if each.key != b"collections":
                    return (), each
                self._own.append(each)
                return everyone, each
            case "collections":
                self._own.append(each)
                descriptor = replace(unpack_descriptor(each.value), explainer_target=None)
                return everyone, each._replace(value=pack_descriptor(descriptor))
            case "models":
                self._own.append(each)
                return everyone if each.key[PREFIX.size :] == CODEBOOK.encode() else (), each
            case "entries":
                return everyone, each
            case "ids":
                return [shard_of(each.key[PREFIX.size :].decode(), count)], each
            case "heads":
                number, key = ROW.unpack(each.key)
                homes = self._homes[number]
                homes.frombytes(bytes(homes.itemsize * (key - len(homes))))
                homes.append(shard_of(str(unpack_head(each.value).id), count))
                self._sizes[number] += 1
                return homes[key:], each
            case "structures" | "index_rows":
                number, key = ROW.unpack(each.key)
                return [self._homes[number][key]], each
        raise LookupError(each.table)


def _paged(page: Callable[[bytes], list[Record]]) -> Iterator[Record]:
    after = b""
    while records := page(after):
        yield from records
        after = records[-1].key


def _rounds(records: Iterable[Record]) -> Iterator[list[Record]]:
    held, size = list[Record](), 0
    for each in records:
        held.append(each)
        if (size := size + len(each.key) + len(each.value)) >= _ROUND_BYTES:
            yield held
            held, size = [], 0
    yield held


def _number(each: Record) -> int:
    return int.from_bytes(each.key[: PREFIX.size])
