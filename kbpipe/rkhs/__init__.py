"""Ridge regression, Rademacher complexity and Green's functions."""
