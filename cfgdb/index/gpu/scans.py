"""CDI and CSI scans for a batch of queries, through faiss-gpu if it is installed.

They only choose the pairs that give the first threshold, so their rounding cannot change a hit.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import faiss
import torch
from torch import Tensor

from cfgdb.index.gpu.graphs import Comparison, Graphs

_FAISS_MOST_K = 2048
_FAISS_SCRATCH_BYTES = 2**28


class Pools(NamedTuple):
    """Which stored graphs each query may find. Queries with the same filters share a pool."""

    members: Tensor
    """(pools, stored), true where a graph is in a pool."""
    of_query: Tensor
    allowed: Tensor
    """(queries, stored): a query's pool, without the query itself."""


def nearest_by_concepts(
    comparison: Comparison, centroids: Tensor, pools: Pools, keep: int
) -> Tensor:
    """(queries, stored), true for each query's `keep` nearest candidates by CDI, and by CSI."""
    histograms = [_histograms(graphs, len(centroids)) for graphs in comparison[:2]]
    means = [each / each.sum(1, keepdim=True) @ centroids for each in histograms]
    chosen = torch.zeros_like(pools.allowed)
    knn = faiss_knn(chosen.device)
    # faiss scans one pool at a time, so many small pools are quicker under a mask.
    if knn and keep < _FAISS_MOST_K and len(pools.members) <= max(len(chosen) // 16, 2):
        for pool, members in enumerate(pools.members):
            # On a GPU faiss ignores selectors, so it is given only the pool's rows.
            rows, owners = members.nonzero()[:, 0], (pools.of_query == pool).nonzero()[:, 0]
            if count := min(keep + 1, len(rows)):  # One may be the query itself.
                for (own, theirs), metric in (
                    (histograms, faiss.METRIC_L1),
                    (means, faiss.METRIC_L2),
                ):
                    _, found = knn(own[owners], theirs[rows], count, metric=metric)
                    chosen[owners[:, None], rows[found]] = True
    else:
        for distances in _l1_distances(*histograms), torch.cdist(means[0], means[1]):
            distances.masked_fill_(~pools.allowed, torch.inf)
            _, found = distances.topk(min(keep, distances.shape[1]), largest=False, sorted=False)
            chosen.scatter_(1, found, True)
    return chosen & pools.allowed


@cache
def faiss_knn(device: torch.device) -> Callable[..., tuple[Tensor, Tensor]] | None:
    """faiss's brute-force search over tensors on the card, if it has one."""
    if device.type != "cuda" or not hasattr(faiss, "StandardGpuResources"):
        return None
    if not faiss.get_num_gpus():
        return None
    # Importing this teaches faiss to take tensors, and to work on torch's stream.
    from faiss.contrib import torch_utils  # noqa: F401

    resources = faiss.StandardGpuResources()
    resources.setTempMemory(_FAISS_SCRATCH_BYTES)
    return partial(faiss.knn_gpu, resources)


def _histograms(graphs: Graphs, width: int) -> Tensor:
    cells = graphs.owners() * width + graphs.concepts[graphs.entries]
    histograms = graphs.counts.new_zeros(len(graphs.node_counts) * width)
    return histograms.index_add_(0, cells, graphs.counts).view(-1, width)


def _l1_distances(own: Tensor, theirs: Tensor) -> Tensor:
    """As a matrix product: |a − b| = a + b − 2·min(a, b), and min(a, b) = Σₜ [a > t]·[b > t]."""
    highest = own.amax(0).long()
    concepts = torch.repeat_interleave(highest)
    levels = (
        torch.arange(len(concepts), device=own.device) - (highest.cumsum(0) - highest)[concepts]
    )
    shared = own[:, concepts].gt_(levels) @ theirs[:, concepts].gt_(levels).T
    return shared.mul_(-2).add_(own.sum(1)[:, None]).add_(theirs.sum(1))
