"""The array types that compiled kernels share, and the decorator that compiles them."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Reals = NDArray[np.float64]
Counts = NDArray[np.int32]
Positions = NDArray[np.int64]
Words = NDArray[np.int32]
"""Each number holds two of 16 bits."""
Flag = NDArray[np.bool_]

GRID = 2.0**-11
"""Embeddings lie in the unit ball, on multiples of this step.

Such numbers fit float16, and their products and sums fit float32 without rounding. So equal
neighbourhoods get equal bits, and a squared distance is the same in whatever order it is added up.
"""

ROUNDING = 2.0**-22
"""More than float32 loses, relatively, for each number that it adds up."""


class Bags(NamedTuple):
    """Graphs as multisets of embeddings. Graph g owns the items `starts[g]:starts[g + 1]`.

    An item is one distinct embedding of a graph. A graph's items are ordered by concept, so the
    items of one factor are adjacent. The last two arrays have one number per graph.
    """

    starts: Positions
    entries: Counts
    """The item's row among the embeddings."""
    counts: Counts
    """How many of the graph's nodes have it."""
    factors: Counts
    """Which of the graph's factors it belongs to, counting from 0."""
    shares: Reals
    """Its count as a fraction of its factor's nodes."""
    spreads: Reals
    """The mean squared distance of its factor's nodes from their mean. In float32, this and the
    share would leave a graph at some distance from itself once `factor_substitute` is large."""
    node_counts: Counts
    factor_counts: Counts


class Probe(NamedTuple):
    """One graph's items, as in `Bags`, with their embeddings and concepts at hand."""

    vectors: Vectors
    concepts: Counts
    counts: Counts
    factors: Counts
    shares: Reals
    spreads: Reals
    node_count: int
    factor_count: int
    tiles: Words
    """The embeddings again, as `tiles.tiled` lays them out."""


_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, keep the machine code on disk, and run without the GIL."""
    # Reordering sums lets loops vectorise. The other fast-math flags would break infinities.
    compiler = numba.njit(
        nogil=True,
        cache=True,
        fastmath={"reassoc", "contract", "nsz"},
        error_model="numpy",
        no_cfunc_wrapper=True,
    )
    return cast(_Function, compiler(function))


def inlined(function: _Function) -> _Function:
    """A part of other kernels, which is compiled into each and cannot be called from Python."""
    return cast(_Function, numba.njit(inline="always")(function))


def on_grid(vectors: NDArray[np.floating[Any]]) -> Vectors:
    # Adding zero turns -0.0 into 0.0, which would otherwise be a second spelling of one vector.
    return (np.rint(vectors / GRID) * GRID + 0.0).astype(np.float32)
