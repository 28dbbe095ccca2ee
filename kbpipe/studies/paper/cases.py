"""The cases that the paper shows, shared by its figures and by the claims about them."""

#: The decay laws, by the ending of their experiments' names, with their labels in figures.
LAWS = {
    "poly2": r"$\lambda_i = i^{-2}$",
    "poly10": r"$\lambda_i = i^{-10}$",
    "exp": r"$\lambda_i = e^{-i}$",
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
