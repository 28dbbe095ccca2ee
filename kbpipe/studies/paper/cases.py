"""The cases that the paper shows, shared by its figures and by the claims about them."""

import pandas as pd

from kbpipe.results.tables import Results

#: The decay laws, as the endings of their experiments' folders, and their labels in figures.
POLY2, POLY10, EXP = "poly.rate-2", "poly.rate-10", "exp"
LAWS = {
    POLY2: r"$\lambda_i = i^{-2}$",
    POLY10: r"$\lambda_i = i^{-10}$",
    EXP: r"$\lambda_i = e^{-i}$",
}
#: The experiments with the sine kernel, and all that Figures 1 to 4 sample.
SINES = tuple(f"paper.sine_{law}" for law in LAWS)
SAMPLED = ("paper.legendre", *SINES, "paper.indicator")

#: The truncation point r of Figures 1 and 2. It must be among that experiment's `measured_r`.
LEGENDRE_R = 20
#: The truncation points of Figure 3, and of Figure 4.
SINE_R = (10, 35, 50, 100)
INDICATOR_R = (10, 50, 200, 500)
#: The indices i of Figure 5.
SINGLE_INDICES = (1, 5, 10, 50, 100, 500)


def legendre_bounds(results: Results) -> tuple[pd.Series, pd.Series]:
    """The curves of Figure 2: Theorem 1 with the largest observed terms, and Theorem 3."""
    entry = "paper.legendre"
    truth = results.table(entry, "eigenvalues").groupby("i").true_eigenvalue.first()
    measured = results.table(entry, "measured", r=LEGENDRE_R)
    return (
        truth * measured.relative_term.max() + measured.absolute_term.max(),
        results.at_fixed_r(entry, "bounded_eigenfunctions", [LEGENDRE_R])[LEGENDRE_R],
    )
