"""From a batch of queries to the few graphs that the exact solver must still see for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cfgdb.control import Control
from cfgdb.index.arrays import Flag, Positions, Probe, Reals
from cfgdb.index.distance import with_slack
from cfgdb.index.gpu import memory
from cfgdb.index.gpu.bounds import lower_bounds
from cfgdb.index.gpu.brackets import brackets, can_fuse
from cfgdb.index.gpu.graphs import Comparison, Graphs
from cfgdb.index.gpu.scans import Pools, nearest_by_concepts
from cfgdb.index.snapshot import Index

_SEEDS_PER_HIT, _LEAST_SEEDS = 4, 64
"""How many graphs each scan offers for the first threshold."""

_PAIR_BYTES = 160
"""What is kept about a pair of a query and a stored graph, if no bound rules it out."""


class Request(NamedTuple):
    probe: Probe
    pool: Flag
    """Which rows pass its filters. Requests that share one array share one upload and scan."""
    own_row: int | None
    """Never a hit, even if it is in the pool."""


class Shortlist(NamedTuple):
    """Every candidate that may be a hit, with a lower bound on its Δ."""

    rows: Positions
    bounds: Reals
    threshold: float
    """No hit is farther."""


@dataclass(frozen=True)
class BatchSearch:
    index: Index
    limit: int | None
    within: float | None
    device: torch.device
    control: Control

    def shortlists(self, requests: Sequence[Request]) -> Iterator[Shortlist]:
        """One for each request, in order, worked out in batches that fit the card's free memory."""
        needs = np.cumsum([0, *(self._bytes_for(request.probe) for request in requests)])
        start = 0
        while start < len(requests):
            self.control.check()
            with memory.turn():
                stored = Graphs.stored(self.index, self.device)
                budget = memory.batch_bytes(self.device)
                stop = max(int(needs.searchsorted(needs[start] + budget, "right")) - 1, start + 1)
                batch = self._batch(stored, requests[start:stop], budget // 2)
            yield from batch
            start = stop

    def _bytes_for(self, probe: Probe) -> int:
        """A query's share of the most that any one step holds."""
        bags = self.index.bags
        tables = 4 * len(self.index.vectors) * (len(probe.counts) + probe.factor_count + 6)
        by_graph = len(bags.node_counts) * (_PAIR_BYTES + 4 * probe.node_count)
        return max(tables + 4 * len(bags.entries), by_graph) + 32 * len(bags.node_counts)

    def _batch(self, stored: Graphs, requests: Sequence[Request], budget: int) -> list[Shortlist]:
        comparison = Comparison.of([request.probe for request in requests], stored, self.index)
        pools = self._pools(requests)
        start = np.inf if self.within is None else self.within
        thresholds = torch.full((len(requests),), start, dtype=torch.float64, device=self.device)
        if self.limit is not None:
            centroids = memory.resident(self.index.codebook.centroids, self.device, torch.float32)
            keep = max(_SEEDS_PER_HIT * self.limit, _LEAST_SEEDS)
            seeds = nearest_by_concepts(comparison, centroids, pools, keep)
            *_, thresholds = self._narrow(comparison, seeds, thresholds, budget)

        near = pools.allowed & (lower_bounds(comparison) <= _ceilings(thresholds)[:, None])
        owners, rows, lower, thresholds = self._narrow(comparison, near, thresholds, budget)
        kept = (lower <= _ceilings(thresholds)[owners]).nonzero()[:, 0]
        owner_of, row_of, bounds = (each[kept].cpu().numpy() for each in (owners, rows, lower))
        starts = owner_of.searchsorted(np.arange(len(requests) + 1)).tolist()
        return [
            Shortlist(row_of[start:stop], bounds[start:stop], threshold)
            for start, stop, threshold in zip(starts, starts[1:], thresholds.tolist(), strict=False)
        ]

    def _narrow(
        self, comparison: Comparison, chosen: Tensor, thresholds: Tensor, budget: int
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The chosen pairs in order, their lower bounds, and the thresholds that they leave.

        Proof: k candidates are no farther than the k-th least upper bound, so no hit is.
        """
        owners, rows = chosen.nonzero(as_tuple=True)
        ceilings, fuse = _ceilings(thresholds)[owners], can_fuse(self.device)
        lower, upper = brackets(comparison, owners, rows, ceilings, budget, self.control, fuse=fuse)
        if self.limit is not None and self.limit <= chosen.shape[1]:
            uppers = upper.new_full(chosen.shape, torch.inf)
            uppers[owners, rows] = upper
            least = uppers.topk(self.limit, largest=False, sorted=False).values
            thresholds = torch.minimum(thresholds, least.amax(1))
        return owners, rows, lower, thresholds

    def _pools(self, requests: Sequence[Request]) -> Pools:
        distinct = {id(request.pool): request.pool for request in requests}
        number_of = {key: number for number, key in enumerate(distinct)}
        masks = np.stack(list(distinct.values()))
        members = memory.upload(masks, self.device, torch.bool)
        numbers = [(number_of[id(pool)], -1 if own is None else own) for _, pool, own in requests]
        of_query, own_rows = memory.upload(np.array(numbers), self.device, torch.int64).T
        others = torch.arange(masks.shape[1], device=self.device) != own_rows[:, None]
        return Pools(members, of_query, members[of_query] & others)


def shortlist_bounds(
    index: Index, probe: Probe, rows: Positions, device: torch.device, control: Control
) -> Reals:
    """Sinkhorn's lower bound on Δ for a few rows. Only they are uploaded, and not the index."""
    with memory.turn():
        stored = Graphs.of([index.stored_probe(row) for row in rows], device)
        hits = torch.arange(len(rows), device=device)
        lower, _ = brackets(
            Comparison.of([probe], stored, index),
            torch.zeros_like(hits),
            hits,
            torch.full(hits.shape, torch.inf, device=device),
            memory.batch_bytes(device),
            control,
            fuse=can_fuse(device),
        )
        return lower.cpu().numpy()


def _ceilings(thresholds: Tensor) -> Tensor:
    ceilings: Tensor = with_slack.py_func(thresholds)  # type: ignore[attr-defined]
    return ceilings
