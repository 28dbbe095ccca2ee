"""The spectrum of any kernel on a box, by quadrature. docs/covariance.md has the method."""
