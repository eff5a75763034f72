"""PAIRS: each graph but those of the commonest outcome is a guest of every shard, in pages."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cfgdb.engine.operators.base import Context
from cfgdb.engine.operators.pairs import ClosestPairs
from cfgdb.graph import Value
from cfgdb.server.shards.operators.base import Found, Scatter, account

_FIRST_GUESTS, _MOST_GUESTS = 16, 1024


@dataclass(frozen=True, eq=False)
class ScatterPairs(Scatter):
    source: ClosestPairs

    merging = "each searched from the graphs of all, under one threshold"

    def run(self, context: Context) -> Found:
        operator, replies = self.source, self.ask_all("outcomes")
        account(context, operator.source, replies)
        counts = Counter[Value]()
        for reply in replies:
            counts.update(dict(reply["commonest"]))
        work, pairs = Counter(candidates=0, solved=0), list[list[Any]]()
        limit, within = operator.limit, np.inf if operator.within is None else operator.within
        if counts and limit != 0:
            ((last, common),), done = counts.most_common(1), 0
            total = sum(reply["known"] for reply in replies) - common
            for guests in self._guests(last):
                round_ = {"guests": guests, "last": last, "limit": limit, "within": within}
                for reply in self.ask_all("pairs", **round_):
                    pairs += reply["pairs"]
                    work.update(reply["work"])
                if limit is not None and len(pairs) >= limit:
                    pairs = sorted(pairs)[:limit]
                    within = pairs[-1][0]
                self.settings.enforce("max_pairs", len(pairs), "pairs or more")
                context.control.report("Pairing", done := done + len(guests["keys"]), total)
        context.stats |= work
        context.record(operator, pairs)
        distances, partners, ids = zip(*sorted(pairs), strict=True) if pairs else ((), (), ())
        return Found(ids, partners=partners, distances=distances)

    def _guests(self, last: Value) -> Iterator[Any]:
        """Pages start small, since the first are searched without a threshold."""
        count = _FIRST_GUESTS
        for shard in range(self.shards.count):
            skip = 0
            while True:
                asked = {"statement": self.statement, "last": last, "skip": skip, "count": count}
                guests = self.shards.ask("guests", self.name, {shard: asked})[shard]
                if guests["keys"]:
                    yield guests
                if len(guests["keys"]) < count:
                    break
                skip, count = skip + count, min(2 * count, _MOST_GUESTS)
