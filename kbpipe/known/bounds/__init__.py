"""Bounds on the distance between the matrix's eigenvalues and the true ones."""
