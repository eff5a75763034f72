"""An exact search whose bounds are worked out on a GPU, for many queries at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from cfgdb.engine.collection import Collection
from cfgdb.engine.frames import Frame, Query
from cfgdb.engine.operators.base import Context, Operator, Target
from cfgdb.engine.operators.search import EachQuery
from cfgdb.engine.table import StoredField
from cfgdb.index.arrays import Flag, Probe

if TYPE_CHECKING:
    import torch

    from cfgdb.index.gpu.search import Shortlist

_Encoded = Iterable[tuple[Query, Probe | None]]

_MOST_MASK_BYTES = 2**28
"""Each query may have filters of its own, and so a mask over the whole collection."""


@dataclass(frozen=True, kw_only=True)
class _Shortlisted(Query):
    shortlist: "Shortlist | None"
    """None if no graph passes the query's filters."""


@dataclass(frozen=True, eq=False)
class SharedFilters(Operator[Frame]):
    """A search's candidates, found once for all the queries that agree in the fields they read."""

    source: Operator[Frame]
    read: Sequence[StoredField]

    def describe(self) -> str:
        names = ", ".join(stored.name for stored in self.read)
        return f"once for each distinct {names} of the queries" if names else "once for all queries"

    def run(self, context: Context) -> Frame:
        return context.pull(self.source)

    def pools(self, context: Context, encoded: _Encoded) -> Iterator[tuple[Flag, int]]:
        """Each query's mask of rows, which may hold the query, and its number of candidates."""
        known: dict[tuple[str, ...], tuple[Flag, int]] = {}
        for query, probe in encoded:
            key = tuple(repr(stored.of(query.head)) for stored in self.read)
            if key not in known:
                anyone = Target(replace(query, row=None), probe, np.array([np.inf]))
                inner = context.for_target(anyone)
                frame = inner.pull(self.source)
                context.absorb(inner)
                mask = np.zeros(len(frame.collection.fitted_index.bags.node_counts), np.bool_)
                mask[frame.rows] = True
                known[key] = mask, len(frame)
            mask, size = known[key]
            yield mask, size - int(query.row is not None and mask[query.row])


@dataclass(frozen=True, eq=False)
class GpuBound(Operator[Frame]):
    """The hits and the undecided, each with a lower bound, and the threshold that they leave."""

    source: SharedFilters
    collection: Collection
    limit: int | None
    within: float | None
    device: "torch.device"

    def describe(self) -> str:
        first = "" if self.limit is None else "CDI and CSI, "
        return f"{first}nearest nodes and factors, then Sinkhorn, device {self.device}"

    def prepare(self, context: Context, encoded: _Encoded) -> _Encoded:
        """The queries again, each carrying what `run` will give for it."""
        from cfgdb.index.gpu.search import BatchSearch, Request  # torch takes seconds to import.

        index, encoded = self.collection.fitted_index, iter(encoded)
        search = BatchSearch(index, self.limit, self.within, self.device, context.control)
        while chunk := list(islice(encoded, _MOST_MASK_BYTES // len(index.bags.node_counts) + 1)):
            pools = list(self.source.pools(context, chunk))
            requests = [
                Request(probe, mask, query.row)
                for (query, probe), (mask, size) in zip(chunk, pools, strict=True)
                if size and probe is not None
            ]
            context.tally.rows[self.source] += sum(size for _, size in pools)
            shortlists = search.shortlists(requests)
            for (query, probe), (_, size) in zip(chunk, pools, strict=True):
                shortlist = next(shortlists) if size else None
                yield _Shortlisted(**vars(query), shortlist=shortlist), probe

    def run(self, context: Context) -> Frame:
        query, threshold = context.searching.query, context.searching.threshold
        assert isinstance(query, _Shortlisted)
        if query.shortlist is None:
            return context.pull(self.source)  # Which finds out what to tell the user.
        rows, bounds, threshold[0] = query.shortlist
        return Frame(
            context.view, context.control, self.collection, rows, [query], distances=bounds
        )


@dataclass(frozen=True, eq=False)
class GpuBatch(EachQuery):
    """Shows all the queries to the card before the operators below run for each.

    So it is here, and not at `GpuBound`, that PROFILE counts the card's time.
    """

    prepare: Callable[[Context, _Encoded], _Encoded]
    prepared: _Encoded = ()

    def run(self, context: Context) -> Frame:
        prepared = self.prepare(context, super()._encoded())
        return EachQuery.run(replace(self, prepared=prepared), context)

    def _encoded(self) -> Iterator[tuple[Query, Probe | None]]:
        return iter(self.prepared)
