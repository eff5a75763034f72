"""A good pairing: grow it outwards from anchors, then tear out and regrow one region at a time."""

import numpy as np

from cfgdb.edits.affinity import scramble
from cfgdb.edits.coding import Coded, wide
from cfgdb.edits.pairing import FREE, Pairing, degree, largest_unchanged, pair, release, unpaired
from cfgdb.index.arrays import Counts, Vectors, kernel

_JITTER = 0.3
"""The most that chance adds to an affinity, so that a region can grow back another way."""

_RESCANS = 8
"""How many nodes may find their choice taken before one is paired anyway. It keeps growth O(n²)."""

_RESTART_EVERY = 7

_LARGEST_REGION = 128
"""In a large graph, many small repairs do more than a few that cost as much."""

_ROUNDS_ON_TIES = 8
"""Once no script can be shorter, this many rounds still look for a more connected one."""


@kernel
def improve(
    ours: Coded,
    theirs: Coded,
    affinity: Vectors,
    planned: Counts,
    ceiling: int,
    rounds: int,
    budget: int,
) -> tuple[Counts, int]:
    """A partner for each of our nodes, and their gain, which is at least that of `planned`.

    It stops after `rounds`, once repairs have read about `budget` cells, or soon after `ceiling`.
    """
    rows, columns = affinity.shape
    pairing, jitter = unpaired(ours, theirs), np.zeros(rows + columns, np.float32)
    best = planned.copy()
    gain = _restore(ours, theirs, pairing, best)
    best_gain = best_part = -1
    turn = 0
    while turn < rounds and budget > 0:
        if turn > 1:
            for place in range(len(jitter)):
                jitter[place] = scramble(turn << 32 | place) % 1024 * (_JITTER / 1024)
        # Turn 0 completes the plan, and turn 1 is the first to start afresh from an anchor.
        if turn == 1 or (turn % _RESTART_EVERY == 1 and rows <= _LARGEST_REGION):
            gain += _restore(ours, theirs, pairing, np.full(rows, FREE, np.int32))
        elif turn > 0:
            gain += _disturb(ours, theirs, pairing, affinity, jitter, turn)
        grown, work = _grow(ours, theirs, pairing, affinity, jitter)
        gain += grown
        if turn > 1:
            budget -= work + 4 * (len(ours.links) + len(theirs.links) + rows + columns)

        part = largest_unchanged(ours, theirs, pairing.partners) if gain >= best_gain else 0
        if gain > best_gain or (gain == best_gain and part >= best_part):
            best, best_gain, best_part = pairing.partners.copy(), gain, part
        elif gain < best_gain:  # A tie is explored from, even when it is not the best.
            gain += _restore(ours, theirs, pairing, best)
        turn += 1
        if best_gain == ceiling:
            rounds = turn if best_part == rows else min(rounds, turn + _ROUNDS_ON_TIES)
    return best, best_gain


@kernel
def _restore(ours: Coded, theirs: Coded, pairing: Pairing, wanted: Counts) -> int:
    change = 0
    for node in range(len(wanted)):
        if pairing.partners[node] != FREE and pairing.partners[node] != wanted[node]:
            change += release(ours, theirs, pairing, node)
    for node in range(len(wanted)):
        if pairing.partners[node] != wanted[node]:
            change += pair(ours, theirs, pairing, node, wide(wanted[node]))
    return change


@kernel
def _grow(
    ours: Coded, theirs: Coded, pairing: Pairing, affinity: Vectors, jitter: Vectors
) -> tuple[int, int]:
    """Pair all free nodes, always the most promising pair next. Gives the gain and the work.

    A kept edge outweighs any affinity, so a new anchor is chosen only when growth has stalled.
    """
    partners, owners, gains = pairing
    rows, columns = gains.shape
    # Each free node's best score and who gives it. A score is stale while its choice is taken.
    scores, choices = np.zeros(rows, np.float32), np.full(rows, FREE, np.int32)
    waiting, left = np.zeros(rows, np.int32), 0
    for node in range(rows):
        if partners[node] == FREE:
            scores[node], choices[node] = _choose(gains, owners, affinity, jitter, node)
            waiting[left] = node
            left += 1

    gain, work, rescans = 0, left * columns, 0
    while left:
        first, top = 0, np.float32(-1)
        for place in range(left):
            if scores[waiting[place]] > top:
                first, top = place, scores[waiting[place]]
        node = wide(waiting[first])
        if owners[choices[node]] != FREE:
            scores[node], choices[node] = _choose(gains, owners, affinity, jitter, node)
            work, rescans = work + left + columns, rescans + 1
            if scores[node] < top and rescans < _RESCANS:
                continue
        partner = wide(choices[node])
        gain += pair(ours, theirs, pairing, node, partner)
        left, rescans = left - 1, 0
        waiting[first] = waiting[left]

        work += left + 4 * degree(ours, node) * degree(theirs, partner)
        for arc in range(ours.starts[node], ours.starts[node + 1]):
            near = ours.targets[arc]
            if partners[near] == FREE:
                for other in range(theirs.starts[partner], theirs.starts[partner + 1]):
                    far = theirs.targets[other]
                    score = np.float32(gains[near, far]) + affinity[near, far] + jitter[near + far]
                    if owners[far] == FREE and score > scores[near]:
                        scores[near], choices[near] = score, far
    return gain, work


@kernel
def _choose(
    gains: Counts, owners: Counts, affinity: Vectors, jitter: Vectors, node: int
) -> tuple[np.float32, int]:
    top, choice = np.float32(-1), FREE
    for partner in range(len(owners)):
        if owners[partner] == FREE:
            score = np.float32(gains[node, partner]) + affinity[node, partner]
            score += jitter[node + partner]
            if score > top:
                top, choice = score, partner
    return top, choice


@kernel
def _disturb(
    ours: Coded, theirs: Coded, pairing: Pairing, affinity: Vectors, jitter: Vectors, turn: int
) -> int:
    """Give a node another partner, and free the nodes around both. Gives the change in gain."""
    partners, owners, gains = pairing
    rows, columns = gains.shape
    chance = scramble(turn)

    # Prefer a node that the script touches: only there can it get shorter.
    node = 0
    for _ in range(8 + rows // 4):
        chance = scramble(chance)
        node = chance % rows
        arcs = max(degree(ours, node), degree(theirs, wide(partners[node])))
        if gains[node, partners[node]] < 2 + 2 * arcs:
            break

    # Odd turns favour a partner that keeps an edge, and even turns one that looks alike.
    top, partner = -1.0, wide(partners[node])
    for other in range(columns):
        score = turn % 2 * min(gains[node, other], 3) + affinity[node, other] + 2 * jitter[other]
        if score > top and other != partners[node]:
            top, partner = score, other

    # Regions of every scale are tried, from a plain swap upwards.
    chance = scramble(chance)
    size = 2 * min(rows, _LARGEST_REGION) ** (chance % 1024 / 1024)
    queue, head, tail, change = np.full(rows, node, np.int32), 0, 1, 0
    rival = wide(owners[partner])
    change += release(ours, theirs, pairing, node)
    if rival != FREE and rival != node:
        change += release(ours, theirs, pairing, rival)
        queue[1], tail = rival, 2
    while head < tail:
        for arc in range(ours.starts[queue[head]], ours.starts[queue[head] + 1]):
            near = wide(ours.targets[arc])
            if tail < size and partners[near] != FREE:
                change += release(ours, theirs, pairing, near)
                queue[tail] = near
                tail += 1
        head += 1
    return change + pair(ours, theirs, pairing, node, partner)
