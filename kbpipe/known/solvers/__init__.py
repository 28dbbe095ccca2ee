"""From points to the eigenvalues of the kernel matrix and their numerical errors."""
