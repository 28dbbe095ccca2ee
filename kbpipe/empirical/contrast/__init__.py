"""Two samples under one kernel: ratios of their eigenvalues, and a test of their operators."""
