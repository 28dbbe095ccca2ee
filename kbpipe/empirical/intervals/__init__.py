"""From the eigenvalues of one kernel matrix to intervals for the true ones."""
