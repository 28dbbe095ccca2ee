"""From rows to the eigenvalues of their kernel matrix, with numerical errors."""
