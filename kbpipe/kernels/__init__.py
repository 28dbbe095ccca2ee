"""Kernels whose true spectrum is known, and kernels for data."""
