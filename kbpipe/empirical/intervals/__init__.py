"""From the eigenvalues of one kernel matrix to limits on the true ones."""
