"""Bounds, kernels and points that go past the paper."""
