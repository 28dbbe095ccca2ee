"""Kernels with their measures, eigenvalues and eigenfunctions."""
