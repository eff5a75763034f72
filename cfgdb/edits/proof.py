"""Branch and bound over pairings: it proves that a gain is the greatest, or finds a greater one.

The bound sorts what is not yet paired into pools: the free nodes, their self-loops, the edges
between free nodes, and for each pair of nodes the edges from it to free nodes. Then

    gain to come ≤ Σ over pools of min(ours, theirs) + Σ over pools and kinds of min(ours, theirs).

Proof: an item can only be paired within its pool, where it gains 1, and 1 more with its own kind.
The first sum is the most pairs that the pools allow, and the second the most of one kind.
"""

import numpy as np

from cfgdb.edits.coding import Coded, wide
from cfgdb.edits.pairing import FREE, degree, pair, release, unpaired
from cfgdb.index.arrays import Counts, kernel

_NODES, _LOOPS, _EDGES, _FIRST_PAIR = range(4)
"""The pools. Those of the pairs follow in the order of our nodes."""

_OURS, _THEIRS = range(2)


@kernel
def gain_ceiling(ours: Coded, theirs: Coded) -> int:
    """The bound with nothing paired."""
    return _fill(ours, theirs, wide(_FIRST_PAIR))[1]


@kernel
def prove(ours: Coded, theirs: Coded, best: Counts, best_gain: int, budget: int) -> bool:
    """Whether all pairings were ruled out within `budget` steps. A better one overwrites `best`."""
    rows, columns = len(ours.kinds), len(theirs.kinds)
    pairing, order = unpaired(ours, theirs), _order(ours)
    partners, owners, gains = pairing
    tally, bound = _fill(ours, theirs, _FIRST_PAIR + rows)
    # The pool of each node's pair, or 0 while it is free.
    our_pools, their_pools = np.zeros(rows, np.int32), np.zeros(columns, np.int32)
    us, them, enter, leave = wide(_OURS), wide(_THEIRS), wide(1), wide(-1)

    # `bound` is the gain so far plus the bound on the rest. Each depth tries their nodes in turn.
    depth, partner = 0, wide(0)
    while budget > 0:
        node = wide(order[depth])
        pool = _FIRST_PAIR + node
        if not our_pools[node]:
            bound += _settle(ours, tally, us, our_pools, node, pool, enter)
        while partner < columns:
            if owners[partner] == FREE:
                budget -= 1 + degree(theirs, partner)
                change = _settle(theirs, tally, them, their_pools, partner, pool, enter)
                if bound + change + gains[node, partner] > best_gain:
                    bound += change + pair(ours, theirs, pairing, node, partner)
                    break
                _settle(theirs, tally, them, their_pools, partner, pool, leave)
            partner += 1

        if partner == columns:
            if depth == 0:
                return True
            bound += _settle(ours, tally, us, our_pools, node, pool, leave)
            depth -= 1
        elif depth < rows - 1:
            depth, partner = depth + 1, wide(0)
            continue
        else:
            best_gain = bound
            for node in range(rows):
                best[node] = partners[node]
        node = wide(order[depth])
        partner = wide(partners[node])
        bound += release(ours, theirs, pairing, node)
        bound += _settle(theirs, tally, them, their_pools, partner, _FIRST_PAIR + node, leave)
        partner += 1
    return False


@kernel
def _order(graph: Coded) -> Counts:
    """Each node is the one most tied to those before it, so that a wrong pair fails early."""
    size = len(graph.kinds)
    order, ties = np.zeros(size, np.int32), np.zeros(size, np.int32)
    for place in range(size):
        top = -1
        for node in range(size):
            rank = ties[node] * 2 * size + degree(graph, node)
            if ties[node] >= 0 and rank > top:
                top, order[place] = rank, node
        ties[order[place]] = -1
        for arc in range(graph.starts[order[place]], graph.starts[order[place] + 1]):
            ties[graph.targets[arc]] += ties[graph.targets[arc]] >= 0
    return order


@kernel
def _fill(ours: Coded, theirs: Coded, pools: int) -> tuple[Counts, int]:
    """The tally (pool, kind, side) with nothing paired, and its bound. Kind 0 counts all kinds."""
    last_kind = 0
    for graph in (ours, theirs):
        for node in range(len(graph.kinds)):
            last_kind = max(last_kind, graph.kinds[node], graph.loops[node])
        for link in graph.links:
            last_kind = max(last_kind, link >> 1)
    tally, bound, side = np.zeros((pools, last_kind + 1, 2), np.int32), 0, wide(_OURS)
    for graph in (ours, theirs):
        for node in range(len(graph.kinds)):
            bound += _count(tally, side, _NODES, graph.kinds[node], 1)
            if graph.loops[node]:
                bound += _count(tally, side, _LOOPS, graph.loops[node], 1)
            for arc in range(graph.starts[node], graph.starts[node + 1]):
                if node < graph.targets[arc]:
                    bound += _count(tally, side, _EDGES, graph.links[arc] >> 1, 1)
        side += 1
    return tally, bound


@kernel
def _settle(
    graph: Coded, tally: Counts, side: int, pools: Counts, node: int, pool: int, step: int
) -> int:
    """Move a node's items as it gets paired (step 1) or freed (-1). Gives the bound's change."""
    pools[node] = pool if step > 0 else 0
    change = _count(tally, side, _NODES, graph.kinds[node], -step)
    if graph.loops[node]:
        change += _count(tally, side, _LOOPS, graph.loops[node], -step)
    for arc in range(graph.starts[node], graph.starts[node + 1]):
        kind, far_pool = graph.links[arc] >> 1, pools[graph.targets[arc]]
        if far_pool:
            change += _count(tally, side, far_pool, kind, -step)
        else:
            change += _count(tally, side, _EDGES, kind, -step)
            change += _count(tally, side, pool, kind, step)
    return change


@kernel
def _count(tally: Counts, side: int, pool: int, kind: int, step: int) -> int:
    """Add an item to a pool (step 1) or take it out (-1). Gives the bound's change."""
    change = 0
    for slot in (0, wide(kind)):
        before, other = tally[pool, slot, side], tally[pool, slot, 1 - side]
        tally[pool, slot, side] = before + step
        change += min(before + step, other) - min(before, other)
    return change
