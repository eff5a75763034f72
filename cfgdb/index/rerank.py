"""Exact distances for a search's candidates, as an answer gives them."""

import numpy as np

from cfgdb.control import Control
from cfgdb.index.arrays import Positions, Probe, Reals
from cfgdb.index.distance import DECIMALS, nearest
from cfgdb.index.options import Penalties
from cfgdb.index.snapshot import Index


def rerank(
    index: Index,
    probe: Probe,
    node: Penalties,
    factor: Penalties,
    rows: Positions,
    bounds: Reals,
    limit: int | None,
    threshold: Reals,
    control: Control,
) -> tuple[Positions, Reals, int]:
    """The rows that were solved to the end, their rounded Δ, and how many the solver was given.

    They include every row that is among the `limit` nearest and within `threshold[0]`, in no order.
    """
    order = bounds.argsort()
    rows, wanted = rows[order], limit or len(rows) + 1
    distances, solved = nearest(
        probe,
        index.vectors,
        index.bags,
        node,
        factor,
        rows,
        bounds[order],
        wanted,
        threshold,
        control.flag,
    )
    control.check()
    finished = np.flatnonzero(distances < np.inf)
    return rows[finished], distances[finished].round(DECIMALS), solved
