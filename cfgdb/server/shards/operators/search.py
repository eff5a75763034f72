"""Searches: every shard finds its own nearest, and all prune by the best threshold of any."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cfgdb.engine.frames import Frame, Query
from cfgdb.engine.operators.base import Context, Operator, Target
from cfgdb.engine.operators.search import EachQuery
from cfgdb.server.shards.excerpts import Excerpt
from cfgdb.server.shards.operators.base import Found, Scatter, account, summed
from cfgdb.server.shards.trees import Figures, upwards

_QUERIES_PER_ROUND = 1024


@dataclass(frozen=True, eq=False)
class ScatterSearch(Scatter):
    source: EachQuery
    excerpt: Excerpt
    """Holds the stored queries."""
    candidates: Operator[Frame]
    limit: int | None

    merging = "which share each query's threshold; merged by distance and id"

    def run(self, context: Context) -> Found:
        queries, hits = list(self._encoded()), list[list[tuple[float, str]]]()
        tallies: list[Figures] = []
        work = [Counter[str]() for _ in range(self.shards.count)]
        for start in range(0, len(queries), _QUERIES_PER_ROUND):
            some = queries[start : start + _QUERIES_PER_ROUND]
            replies = self._search(some)
            hits += self._merged(replies, len(some))
            self.settings.enforce("max_result_rows", sum(map(len, hits)), "rows in the answer")
            self._explain_misses(context, some, hits[start:])
            for done, reply in zip(work, replies, strict=True):
                done.update(reply["work"])
                tallies.append(reply["figures"])
            if len(queries) > 1:
                context.control.report("Searching", len(hits), len(queries))
        if not queries:
            context.notes.append("The batch holds no queries.")

        for operator in upwards(self.source):
            context.tally.rows[operator], context.tally.seconds[operator] = summed(
                operator, tallies
            )
        context.tally.rows[self.candidates] = sum(done["candidates"] for done in work)
        context.tally.counts["solved"] = sum(done["solved"] for done in work)
        context.stats["shards"] = list(map(dict, work))
        return Found(
            [graph_id for own in hits for _, graph_id in own],
            queries,
            np.repeat(np.arange(len(hits)), [len(own) for own in hits]).astype(np.int64),
            distances=[distance for own in hits for distance, _ in own],
        )

    def _encoded(self) -> Iterator[Query]:
        part, queries = self.excerpt.part, self.source.queries
        if part.index is None or not len(part.table):
            yield from queries
            return
        given = part.index.embed([query.given.structure for query in queries if query.given])
        for query in queries:
            self.shards.control.check()
            if query.given or query.row is None:
                yield replace(query, embeddings=next(given))
            else:
                entries = self.excerpt.node_entries(part, query.row)
                yield replace(query, embeddings=part.index.vectors[entries])

    def _search(self, queries: Sequence[Query]) -> list[Any]:
        within, count = self.source.within, self.shards.count
        thresholds = np.full(len(queries), np.inf if within is None else within, np.float64)
        packed = [
            (query.head, None if query.embeddings is None else query.embeddings.astype("<f2"))
            for query in queries
        ]
        common = {"statement": self.statement, "queries": packed, "thresholds": thresholds}
        asked = {shard: common | {"start": shard * len(queries) // count} for shard in range(count)}
        return list(self.shards.ask("search", self.name, asked, thresholds).values())

    def _merged(self, replies: Iterable[Any], count: int) -> list[list[tuple[float, str]]]:
        hits: list[list[tuple[float, str]]] = [[] for _ in range(count)]
        for reply in replies:
            for at, *hit in zip(reply["queries"], reply["distances"], reply["ids"], strict=True):
                hits[at].append((hit[0], hit[1]))
        return [sorted(own)[: self.limit] for own in hits]

    def _explain_misses(
        self, context: Context, queries: Sequence[Query], hits: Sequence[Sequence[object]]
    ) -> None:
        missed = [query for query, own in zip(queries, hits, strict=True) if not own]
        if not missed:
            return
        replies = self.ask_all("candidates", queries=[(query.head, None) for query in missed])
        for query, *tallies in zip(missed, *replies, strict=True):
            inner = context.for_target(Target(query, None, np.zeros(1)))
            account(inner, self.candidates, ({"figures": tally} for tally in tallies))
            inner.record(self.source.body, ())
            context.notes.append(self.source.why_no_hits(inner))
