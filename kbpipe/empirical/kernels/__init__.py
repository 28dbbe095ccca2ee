"""Kernels for rows of data, as immutable values."""
