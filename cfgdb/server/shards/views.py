"""One commit of a sharded database, as the coordinator reads it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from cfgdb.control import Control
from cfgdb.engine.collection import Collection, View
from cfgdb.engine.table import StoredField
from cfgdb.graph import Value
from cfgdb.index.arrays import Reals
from cfgdb.server.shards.cluster import Arguments, Cluster, Version
from cfgdb.server.shards.excerpts import Excerpt, Parts
from cfgdb.server.shards.placement import by_shard
from cfgdb.storage.transaction import Transaction


@dataclass(frozen=True)
class Shards:
    """Asks shards for `Reads` of one version, on behalf of one statement."""

    cluster: Cluster
    version: Version
    control: Control

    @property
    def count(self) -> int:
        return len(self.cluster.all)

    def ask(
        self,
        task: str,
        name: str,
        arguments: Mapping[int, Arguments],
        thresholds: Reals | None = None,
    ) -> dict[int, Any]:
        """Of some shards, each with arguments of its own. `name` is the collection's."""
        self.cluster.deliver(self.version, arguments, self.control)
        stamped = {
            shard: {**given, "name": name, "step": self.version.steps[shard]}
            for shard, given in arguments.items()
        }
        return self.cluster.ask(task, stamped, self.control, thresholds)

    def ask_all(self, task: str, name: str, **arguments: Any) -> list[Any]:
        return list(self.ask(task, name, dict.fromkeys(self.cluster.all, arguments)).values())


class ShardedView(View):
    """Its collections know their sizes and codebooks. Their graphs are on the shards."""

    def __init__(
        self, transaction: Transaction, collections: Mapping[str, Collection], shards: Shards
    ) -> None:
        super().__init__(transaction, collections)
        self.shards = shards

    def under(self, control: Control) -> "ShardedView":
        shards = replace(self.shards, control=control)
        return ShardedView(self.transaction, self.collections, shards)

    def stored_ids(self, collection: Collection, ids: Iterable[str]) -> set[str]:
        asked = {shard: {"ids": own} for shard, own in by_shard(ids, self.shards.count).items()}
        return set().union(*self.shards.ask("stored_ids", collection.name, asked).values())

    def has_id_from(self, collection: Collection, beginning: str) -> bool:
        return any(self.shards.ask_all("has_id_from", collection.name, beginning=beginning))

    def excerpt(
        self, name: str, parts: Parts, ids: Iterable[str] = (), keys: Sequence[int] = ()
    ) -> Excerpt:
        """The stored graphs that have these ids or row keys. Any shard may hold a key."""
        placed = by_shard(dict.fromkeys(ids), self.shards.count)
        asked = {
            shard: {"ids": placed.get(shard, []), "keys": keys, "parts": parts.value}
            for shard in (self.shards.cluster.all if keys else placed)
        }
        parcels = self.shards.ask("fetch", name, asked).values()
        return Excerpt(self, self.collection(name), parcels, partial(self._any_value, name))

    def _any_value(self, name: str, field: StoredField) -> Value:
        firsts = chain(*self.shards.ask_all("first_value", name, field=field))
        return min(firsts, default=(0, None))[1]
