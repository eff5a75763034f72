"""A lower and an upper bound on Δ for each of many pairs, whatever their sizes."""

import os
import shutil
from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor

from cfgdb.control import Control
from cfgdb.index.gpu import padded
from cfgdb.index.gpu.graphs import Comparison
from cfgdb.index.options import Penalties

_LEAST_SIDE = 16


@cache
def can_fuse(device: torch.device) -> bool:
    """Triton builds its launcher with a C compiler, and its kernels need an Ampere or later."""
    return (
        device.type == "cuda"
        and torch.cuda.get_device_capability(device) >= (8, 0)
        and find_spec("triton") is not None
        and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
    )


def brackets(
    comparison: Comparison,
    owners: Tensor,
    rows: Tensor,
    ceilings: Tensor,
    budget: int,
    control: Control,
    *,
    fuse: bool,
) -> tuple[Tensor, Tensor]:
    """lower ≤ Δ ≤ upper, in float64, from the query `owners[p]` to the stored graph `rows[p]`.

    They may be far apart once `lower` is past the pair's ceiling. Pairs too large for the kernel's
    tiles go to torch, and one too large for `budget` bytes gets only what its sizes imply.
    """
    query, hit = comparison.queries.sizes(owners), comparison.stored.sizes(rows)
    fixed = _surplus_cost(hit.nodes - query.nodes, comparison.node)
    fixed += _surplus_cost(hit.factors - query.factors, comparison.factor)
    rounding = comparison.rounding(query, hit)
    room = (ceilings - fixed + 2 * rounding).float()

    # A side is the least power of two with a slot to spare for the surplus.
    powers = torch.frexp(torch.maximum(query.items, hit.items).float()).exponent
    powers, order = powers.clamp(min=_LEAST_SIDE.bit_length() - 1).sort(stable=True)
    found = torch.full((2, len(rows)), torch.nan, device=rows.device)
    for power, group in enumerate(torch.split(order, powers.bincount(minlength=1).tolist())):
        side = 2**power
        control.check()
        if not len(group):
            continue
        if fuse:
            from cfgdb.index.gpu import fused  # Only a CUDA build of torch brings Triton.

            if side in fused.SIDES:
                pairs = owners[group], rows[group]
                found[:, group] = fused.transport_bounds(comparison, *pairs, side, room[group])
                continue
        if step := budget // padded.pair_bytes(side, comparison.stored.vectors.shape[1]):
            for part in torch.split(group, step):
                pairs = owners[part], rows[part]
                found[:, part] = padded.transport_bounds(comparison, *pairs, control)

    lower, upper = found[0] - rounding, found[1] + rounding
    return (
        fixed + torch.where(lower.isfinite(), lower.clamp(min=0), 0),
        fixed + torch.where(upper.isfinite(), upper, torch.inf),
    )


def _surplus_cost(surplus: Tensor, penalties: Penalties) -> Tensor:
    surplus = surplus.double()
    return torch.maximum(surplus * penalties.insert, -surplus * penalties.delete)
