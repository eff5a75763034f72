"""Recognise one graph in two node orders, even where all neighbourhoods look the same.

This is individualisation and refinement. Growth settles nearly every identical pair before it, so
it is left in NumPy, which costs no time to compile.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cfgdb.edits.coding import Coded
from cfgdb.index.arrays import Counts

_Colours = NDArray[np.uint64]
"""(2, nodes): a hash for each of our nodes, and for each of theirs."""

_ROUND_OVERHEAD = 2_000
"""What NumPy's calls cost a round, counted in arcs."""


def isomorphism(ours: Coded, theirs: Coded, budget: int) -> Counts | None:
    """A partner of equal colour for each node, if found within about `budget` visits to arcs.

    The graphs have equally many nodes, and equally many arcs.
    """
    graphs = ours, theirs
    rounds = budget // (len(ours.kinds) + len(ours.links) + _ROUND_OVERHEAD)
    kinds = np.array([graph.kinds for graph in graphs], np.uint64)
    loops = np.array([graph.loops for graph in graphs], np.uint64)
    branches: list[Iterator[_Colours]] = [iter([_mix(_mix(kinds) + loops)])]
    while branches and rounds > 0:
        if (colours := next(branches[-1], None)) is None:
            branches.pop()
            continue
        classes = 0
        while rounds > 0 and np.array_equal(*np.sort(colours)):
            rounds -= 1
            palette, sizes = np.unique(colours[0], return_counts=True)
            if len(palette) > classes:
                colours, classes = np.array(list(map(_refine, graphs, colours))), len(palette)
            elif len(palette) < len(ours.kinds):
                shared = sizes > 1
                branches.append(_single_out(colours, palette[shared][sizes[shared].argmin()]))
                break
            else:
                partners = np.empty(len(palette), np.int32)
                partners[colours[0].argsort()] = colours[1].argsort()
                return partners
    return None


def _single_out(colours: _Colours, colour: np.uint64) -> Iterator[_Colours]:
    """Give one of our nodes of that colour a new one, and each of theirs in turn the same."""
    nodes, partners = (np.flatnonzero(side == colour) for side in colours)
    # The leaves of a hub can be paired in any order, so first try all of the colour at once.
    guess = colours.copy()
    guess[0, nodes] = guess[1, partners] = _mix(colour + np.arange(len(nodes), dtype=np.uint64))
    yield guess
    for partner in partners:
        guess = colours.copy()
        guess[0, nodes[0]] = guess[1, partner] = ~colour
        yield guess


def _refine(graph: Coded, colours: NDArray[np.uint64]) -> NDArray[np.uint64]:
    heard = np.zeros(len(graph.links) + 1, np.uint64)
    np.cumsum(_mix(colours[graph.targets] + graph.links.astype(np.uint64)), out=heard[1:])
    return _mix(colours + np.diff(heard[graph.starts]))


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0x3C79AC492BA7B653)
    return (bits ^ (bits >> np.uint64(29))) * np.uint64(0x1C69B3F74AC4AE35)
