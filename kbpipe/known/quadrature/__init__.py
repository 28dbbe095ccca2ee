"""The spectrum of any kernel on a box, by quadrature. docs/solvers.md has the method."""
