"""A lower bound on Δ from every query of a batch to every stored graph.

Write cap = delete + insert, and call (cap − substitute·d²)⁺ the saving of matching two items. A
term of Δ between n query items and m hit items is delete·n + insert·m − the greatest total saving
of a matching.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from cfgdb.index.gpu.graphs import Comparison, Graphs


def lower_bounds(comparison: Comparison) -> Tensor:
    """What it costs if each hit item is matched to its nearest query item: (queries, stored).

    Proof: with s the best saving of a hit item and any price p ≥ 0, a matching of at most n pairs
    saves at most n·p + Σ (s − p)⁺. For a hit factor g with nodes x, |f − g|² = E|f − x|² −
    spread(g), and (·)⁺ is convex, so g saves at most the mean of what its nodes would.
    """
    queries, stored, node, factor = comparison
    device = stored.starts.device
    query = queries.sizes(torch.arange(len(queries.node_counts), device=device)[None, :])
    hit = stored.sizes(torch.arange(len(stored.node_counts), device=device)[:, None])
    to_node, to_factor = _nearest(queries, stored.vectors)

    cap = node.delete + node.insert
    saved = torch.minimum(query.nodes, hit.nodes) * cap
    for price in (0.0, cap / 2):
        savings = (cap - price - node.substitute * to_node).clamp_(min=0)
        total = _sums(savings, stored.entries, stored.starts, stored.counts)
        saved = torch.minimum(saved, total + query.nodes * price)
    bounds: Tensor = node.delete * query.nodes + node.insert * hit.nodes - saved

    cap = factor.delete + factor.insert
    savings = to_factor.index_select(0, stored.entries).sub_(stored.spreads[:, None])
    savings.mul_(-factor.substitute).add_(cap).clamp_(min=0)
    total = _sums(savings, torch.arange(len(savings), device=device), stored.starts, stored.shares)
    saved = torch.minimum(total, torch.minimum(query.factors, hit.factors) * cap)
    bounds += factor.delete * query.factors + factor.insert * hit.factors - saved
    return (bounds - comparison.rounding(query, hit)).T


def cost_table(queries: Tensor, entries: Tensor) -> Tensor:
    """Squared distances, (…, queries, entries).

    They are exact even if the process allows TF32, whose 11 bits hold any number on the grid. That
    is not so of shares, which therefore never go through a float32 matrix product.
    """
    queries, entries = queries.float(), entries.float()
    table = (queries @ entries.mT).mul_(-2).add_(queries.square().sum(-1)[..., :, None])
    return table.add_(entries.square().sum(-1)[..., None, :])


def _nearest(queries: Graphs, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Each entry's squared distance to each query's nearest node and factor: (entries, queries)."""
    table = cost_table(queries.vectors, vectors)
    factor_starts = torch.nn.functional.pad(queries.factor_counts.cumsum(0), (1, 0))
    factors = factor_starts[queries.owners()] + queries.factors
    sizes = factors.bincount()
    first_items = torch.nn.functional.pad(sizes.cumsum(0), (1, 0))
    to_factors = _sums(table, queries.entries, first_items, queries.shares)
    to_factors -= queries.spreads[first_items[:-1], None]
    return _least(table, queries.starts), _least(to_factors, factor_starts)


def _sums(table: Tensor, rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of the table's `rows[starts[g]:starts[g + 1]]`, for each g."""
    return embedding_bag(rows, table, starts[:-1], mode="sum", per_sample_weights=weights)


def _least(table: Tensor, starts: Tensor) -> Tensor:
    return torch.segment_reduce(table, "min", offsets=starts, unsafe=True).T.contiguous()
