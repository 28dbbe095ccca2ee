"""From a known spectrum to limits on the matrix's eigenvalues."""
