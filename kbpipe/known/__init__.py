"""Kernels whose true spectrum is known."""
