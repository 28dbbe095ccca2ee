"""Helpers that know nothing of kernels."""
