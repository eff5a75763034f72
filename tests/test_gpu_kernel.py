"""The Triton kernel without a GPU: run by the interpreter, and compiled for an H100.

Triton chooses between the two when it is imported, so each has a process of its own.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
import torch

from cfgdb.control import Control
from cfgdb.index.gpu import padded
from cfgdb.index.gpu.brackets import brackets
from tests.test_gpu_index import UNEQUAL, Sample

pytest.importorskip("triton")

# Each tile, filled to its last slot and just past it. The last graph fits none.
ITEMS = [1, 6, 15, 16, 31, 40, 63, 64]
PAIRS = [(0, 0), (1, 2), (3, 1), (4, 3), (5, 6), (1, 7)]


def in_new_process(function):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function).result()


def bracket(*, fuse, ceiling=torch.inf):
    owners, rows = torch.tensor(PAIRS).T
    comparison, ceilings = Sample(0, UNEQUAL, ITEMS).comparison, torch.full(rows.shape, ceiling)
    found = brackets(comparison, owners, rows, ceilings, 2**24, Control(), fuse=fuse)
    return torch.stack(found).numpy()


def interpret():
    return bracket(fuse=True), bracket(fuse=True, ceiling=-1.0)


def test_the_interpreted_kernel_agrees_with_float64_and_brackets_the_distance(monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    finished, dropped = in_new_process(interpret)
    exact = Sample(0, UNEQUAL, ITEMS).distances[*zip(*PAIRS, strict=True)]
    for lower, upper in (finished, dropped):
        assert (lower <= exact).all()
        assert (exact <= upper).all()
    assert (finished[1] - finished[0] <= 0.05 + 0.03 * exact).all()
    assert np.isinf(dropped[1, :-1]).all(), "A pair past its ceiling was not dropped at once."

    in_float64 = partial(padded.transport_bounds, dtype=torch.float64)
    monkeypatch.setattr(padded, "transport_bounds", lambda *given: in_float64(*given).float())
    assert finished == pytest.approx(bracket(fuse=False), abs=2e-3)


def compile_for_hopper():
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource
    from triton.runtime.jit import mangle_type

    from cfgdb.index.gpu import fused

    comparison = Sample(0, UNEQUAL, ITEMS[:1], width=96).comparison
    rows, reals = torch.zeros(1, dtype=torch.int64), torch.zeros(1)
    arguments = fused.arguments(comparison, rows, rows, reals, reals, reals)
    constants = fused.constants(comparison, 32)
    types = [*map(mangle_type, arguments), *["constexpr"] * len(constants)]
    signature = dict(zip(fused.sinkhorn.arg_names, types, strict=True))
    # A launch tells the compiler that torch's pointers are aligned, which changes the code.
    aligned = {(at,): [["tt.divisibility", 16]] for at, kind in enumerate(types) if "*" in kind}
    source = ASTSource(fused.sinkhorn, signature, constants, aligned)
    return triton.compile(source, GPUTarget("cuda", 90, 32), fused.options(32)).asm["ptx"]


def test_the_kernel_compiles_for_sm_90_without_tf32(monkeypatch, tmp_path):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    assembly = in_new_process(compile_for_hopper)
    assert ".target sm_90" in assembly
    assert "f32.f16.f16.f32" in assembly
    assert ".tf32" not in assembly
