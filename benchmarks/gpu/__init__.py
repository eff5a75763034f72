"""Checks and times the GPU's search, beside batched torch Sinkhorn and the CPU. See docs/gpu.md."""
