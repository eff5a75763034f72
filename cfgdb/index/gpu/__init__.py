"""Batches of searches on a GPU. Everything here also runs on CPU tensors: see docs/gpu.md."""
