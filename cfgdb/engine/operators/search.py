"""The stages of a search, each run once for each query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cfgdb.cfql import syntax, unparse
from cfgdb.engine import columns
from cfgdb.engine.collection import Collection
from cfgdb.engine.cores import in_parallel
from cfgdb.engine.frames import Frame, Query
from cfgdb.engine.operators.base import Context, Operator, Target
from cfgdb.engine.table import StoredField
from cfgdb.index import bounds, distance, scans
from cfgdb.index.arrays import Probe
from cfgdb.index.rerank import rerank
from cfgdb.index.snapshot import Index

_GAP_TOLERANCE = 1e-9
"""Relative. In binary, 8.2 − 7.2 falls short of 1."""


def far_enough(theirs: columns.Column, own: columns.Column, gap: float | None) -> columns.Mask:
    """Which outcomes are known, and at least `gap` from one's own if there is a gap."""
    if not gap:
        return theirs.known
    return np.abs(theirs.numbers - own.numbers) >= gap * (1 - _GAP_TOLERANCE)


@dataclass(frozen=True, eq=False)
class LabelBuckets(Operator[Frame]):
    """The graphs whose outcome is known and differs from the query's, if that is known."""

    source: Operator[Frame]
    """All graphs but the query."""
    outcome: StoredField
    gap: float | None

    def describe(self) -> str:
        by = "" if self.gap is None else f" by at least {self.gap:g}"
        return f"{self.outcome.name} differs from the query's{by}"

    def run(self, context: Context) -> Frame:
        frame, query = context.pull(self.source), context.searching.query
        table, value = frame.collection.table, self.outcome.of(query.head)

        def differing() -> columns.Mask:
            theirs, own = table.column(self.outcome), columns.Column.of([value])
            wanted = far_enough(theirs, own, self.gap)
            return wanted if value is None else wanted & columns.compare("!=", theirs, own).true

        rows = table.bucket((self.outcome, value, self.gap), differing)
        return replace(frame, rows=rows).without(query.row)

    def why_empty(self, context: Context) -> str:
        name, own = self.outcome.name, self.outcome.of(context.searching.query.head)
        if own is None:
            return f"No stored graph has a value for {name}."
        by = f" by at least {self.gap:g}" if self.gap else ""
        return f"No stored graph's {name} differs from {unparse(syntax.Literal(own))}{by}."


@dataclass(frozen=True, eq=False)
class Stage(Operator[Frame]):
    """An operator that needs the index, and so passes on a frame without rows as it is."""

    source: Operator[Frame]

    def run(self, context: Context) -> Frame:
        frame, probe = context.pull(self.source), context.searching.probe
        if probe is None or not len(frame):
            return frame
        return self.narrow(context, frame, frame.collection.fitted_index, probe)

    def narrow(self, context: Context, frame: Frame, index: Index, probe: Probe) -> Frame:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class CdiScan(Stage):
    keep: int
    window: int | None = None
    """Scan only this many graphs, those nearest in size: their histograms can differ least."""

    def describe(self) -> str:
        among = f", among the {self.window:,} nearest in size" if self.window else ""
        return f"{self.keep:,} nearest concept histograms{among}"

    def narrow(self, context: Context, frame: Frame, index: Index, probe: Probe) -> Frame:
        rows = frame.rows
        if self.window and len(rows) > self.window:
            rows = scans.nearest_in_size(index.bags, probe, rows, self.window)
        return replace(frame, rows=scans.scan_cdi(index, probe, rows, self.keep))


@dataclass(frozen=True, eq=False)
class CsiScan(Stage):
    keep: int

    def describe(self) -> str:
        return f"{self.keep:,} nearest concept means"

    def narrow(self, context: Context, frame: Frame, index: Index, probe: Probe) -> Frame:
        return replace(frame, rows=scans.scan_csi(index, probe, frame.rows, self.keep))


@dataclass(frozen=True, eq=False)
class Bound(Stage):
    """Drops the graphs that are provably past the threshold, and gives the rest a lower bound."""

    first_hits: "Rerank | None"
    """Run only for the threshold that it leaves, and only where that lets size rule most out."""

    def describe(self) -> str:
        return "size gap, then nearest nodes and factors"

    def narrow(self, context: Context, frame: Frame, index: Index, probe: Probe) -> Frame:
        penalties = frame.collection.index_penalties
        if (
            self.first_hits
            and len(frame) > (self.first_hits.limit or 0)  # Or all are hits.
            and bounds.sizes_differ(index.bags, probe, *penalties, frame.rows)
        ):
            context.pull(self.first_hits)
        ceiling = distance.with_slack(context.searching.threshold[0])
        rows, lower = bounds.survivors(
            index, probe, *penalties, frame.rows, ceiling, context.control
        )
        return replace(frame, rows=rows, distances=lower)


@dataclass(frozen=True, eq=False)
class Sinkhorn(Stage):
    device: str

    def describe(self) -> str:
        return f"batched in the log domain, device {self.device}"

    def narrow(self, context: Context, frame: Frame, index: Index, probe: Probe) -> Frame:
        from cfgdb.index.sinkhorn import sinkhorn_bounds  # torch takes seconds to import.

        lower = sinkhorn_bounds(index, probe, frame.rows, self.device, context.control)
        return replace(frame, distances=lower)


@dataclass(frozen=True, eq=False)
class Rerank(Stage):
    """Solves Δ exactly, in order of any lower bounds, and keeps the nearest."""

    limit: int | None
    within: float | None
    prune: bool = True
    """Whether a graph may be abandoned once it is past the threshold."""

    def describe(self) -> str:
        which = "all" if self.limit is None else f"nearest {self.limit:,}"
        within = "" if self.within is None else f" within {self.within:g}"
        return f"{which}{within}, by exact Δ{'' if self.prune else ' of every candidate'}"

    def narrow(self, context: Context, frame: Frame, index: Index, probe: Probe) -> Frame:
        lower = np.zeros(len(frame)) if frame.distances is None else frame.distances
        rows, found, solved = rerank(
            index,
            probe,
            *frame.collection.index_penalties,
            frame.rows,
            lower,
            self.limit if self.prune else None,
            context.searching.threshold if self.prune else np.array([np.inf]),
            context.control,
        )
        context.tally.counts["solved"] += solved

        head, within = frame.collection.table.head, np.inf if self.within is None else self.within
        hits = enumerate(zip(found.tolist(), rows.tolist(), strict=True))
        near = sorted((value, head(row).id, at) for at, (value, row) in hits if value <= within)
        ranked = np.array([at for _, _, at in near[: self.limit]], np.int64)
        return replace(frame, rows=rows[ranked], distances=found[ranked])


@dataclass(frozen=True, eq=False)
class EachQuery(Operator[Frame]):
    """Encodes the queries, runs the operators below for each, and joins their hits in order."""

    body: Operator[Frame]
    collection: Collection
    queries: Sequence[Query]
    within: float | None

    def describe(self) -> str:
        given = sum(query.given is not None for query in self.queries)
        return f"{len(self.queries) - given:,} stored, {given:,} to encode"

    def run(self, context: Context) -> Frame:
        frames = []
        for done, inner in enumerate(self._searched(context), 1):
            frames.append(inner.pull(self.body))
            context.absorb(inner)
            if not len(frames[-1]):
                context.notes.append(self.why_no_hits(inner))
            if len(self.queries) > 1:
                context.control.report("Searching", done, len(self.queries))
        if not self.queries:
            context.notes.append("The batch holds no queries.")
        hits = [frame for frame in frames if len(frame)]
        return Frame(
            context.view,
            context.control,
            self.collection,
            np.concatenate([np.empty(0, np.int64), *(frame.rows for frame in hits)]),
            self.queries,
            np.repeat(np.arange(len(frames)), [len(frame) for frame in frames]),
            np.concatenate([np.empty(0), *(np.asarray(frame.distances) for frame in hits)]),
        )

    def why_no_hits(self, inner: Context) -> str:
        which = f"Query {inner.searching.query.name!r}: " if len(self.queries) > 1 else ""
        why = inner.empty_because or f"No candidate is within {self.within:g} of the query."
        return which + why

    def _searched(self, context: Context) -> Iterator[Context]:
        """For each query, a context in which the body has run."""

        def search(encoded: tuple[Query, Probe | None]) -> Context:
            threshold = encoded[0].threshold
            if threshold is None:
                threshold = np.array([np.inf if self.within is None else self.within], np.float64)
            inner = context.for_target(Target(*encoded, threshold))
            inner.pull(self.body)
            return inner

        if len(self.queries) == 1:
            return map(search, self._encoded())
        return in_parallel(search, self._encoded(), self.collection)

    def _encoded(self) -> Iterator[tuple[Query, Probe | None]]:
        index = self.collection.index
        if index is None or not len(self.collection.table):
            yield from ((query, None) for query in self.queries)
            return
        given = index.embed([query.given.structure for query in self.queries if query.given])
        for query in self.queries:
            if query.embeddings is not None:
                yield query, index.probe(query.embeddings)
            elif query.given or query.row is None:
                yield query, index.probe(next(given))
            else:
                yield query, index.stored_probe(query.row)
