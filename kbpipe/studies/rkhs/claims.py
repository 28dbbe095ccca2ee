"""The claims of the lecture notes, and their slips."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.verdicts import ROUNDING, Claim, at_most, coverage_claim, every, slope, within

Parts = dict[str, pd.DataFrame]

_KERNELS = {1: "min(x,z)", 2: "the cubic spline kernel"}
#: Two ways to the same numbers agree to this relative distance.
_EQUAL = 1e-8


def claims(results: Results) -> Iterator[Claim]:
    parts = results.parts("rkhs_spaces") | results.parts("rkhs_spectra")
    for topic in (_reproducing, _green, _representer, _rademacher, _fourier, _filter, _operator):
        yield from topic(parts)
    yield coverage_claim(
        "dimension_limits",
        "Both sources",
        "The limits on the effective dimension hold for all ridges at once",
        results.parts("rkhs_dimension")["dimension_coverage"],
    )


def _slip(id: str, source: str, claim: str, fix: str, printed: float, fixed: float) -> Claim:
    measured = f"relative error {printed:.2g} as printed, {fixed:.2g} {fix}"
    return Claim(
        id, source, claim, measured, f"at most {_EQUAL:g}", printed <= _EQUAL, fixed <= _EQUAL
    )


def _reproducing(parts: Parts) -> Iterator[Claim]:
    source, rows = "Reproducing property", parts["reproduction"]
    for order, error in abs(rows.inner - rows.value).groupby(rows.order).max().items():
        claim = f"⟨f,k_x⟩ = f(x) for {_KERNELS[order]}"
        yield at_most(f"reproducing_{order}", source, claim, "largest error", error, _EQUAL)
    least = parts["grams"].least_over_largest.min()
    claim, quantity = "Gram matrices are positive semidefinite", "least over largest eigenvalue"
    yield within("semidefinite", source, claim, quantity, least, -1e-14, np.inf)
    ratio = (abs(rows.value) / rows.bound).max()
    yield at_most("norm_bound", source, "|f(x)| ≤ ‖k_x‖‖f‖", "largest ratio", ratio, ROUNDING)


def _green(parts: Parts) -> Iterator[Claim]:
    source, errors = "Green's functions", parts["green_errors"]
    quantity = f"relative error on {errors.cells.max()} cells"
    for order, error in errors.groupby("order").error.last().items():
        claim = f"The Green's function for m = {order} is {_KERNELS[order]}"
        yield at_most(f"green_{order}", source, claim, quantity, error, 1e-4)
    for id, claim, rows in [
        (
            "smoothness",
            "k(x,x) is bounded exactly when m > d/2",
            parts["smoothness"].query("m > 0"),
        ),
        ("no_kernel_in_l2", "Plain L² has no kernel", parts["smoothness"].query("m == 0")),
    ]:
        agree = rows.bounded == (rows.m > rows.d / 2)
        exponents = ", ".join(f"{value:g}" for value in rows.measured_exponent)
        measured = (
            f"{agree.sum()} of {len(rows)} cases agree; exponents of the increments {exponents}"
        )
        criterion = "bounded, with an exponent below −½, in just the cases with m > d/2"
        yield Claim(id, source, claim, measured, criterion, every(agree))


def _representer(parts: Parts) -> Iterator[Claim]:
    source, distance = "Representer theorem", parts["distances"].iloc[0]
    claim = "Ridge regression in dual form equals the primal solution"
    yield at_most("dual_primal", source, claim, "relative distance", distance.dual, _EQUAL)
    for loss, rows in parts["descents"].groupby("loss", sort=False):
        claim = f"A free optimiser of the {loss} loss ends in the span of the k(x_a,·)"
        quantity = f"share of the norm outside it, from {rows.share.iloc[0]:.2f} at the start"
        yield at_most(f"span_{loss}", source, claim, quantity, rows.share.iloc[-1], 1e-5)
    claim = "The minimiser is Σ k(x_a,·)"
    yield _slip("slip_alpha", source, claim, "with α_a", distance.without_alpha, distance.dual)
    claim, errors = "The ridge solution is α = (G + nρI)^−1 Xᵀy", distance.filter(like="transpose")
    yield _slip("slip_transpose", source, claim, "without Xᵀ", *errors)


def _rademacher(parts: Parts) -> Iterator[Claim]:
    source, rows = "Rademacher complexity", parts["rademacher"]
    ratios, slack = rows.value / rows.upper, 4 * rows.standard_error
    below = every(rows.value - slack <= rows.upper)
    measured = f"value ÷ trace bound from {ratios.min():.3f} to {ratios.max():.3f}"
    yield Claim(
        "trace_bound",
        source,
        "The complexity lies between the trace bound over √2 and the trace bound",
        f"{measured}, in {len(rows)} cases",
        "from 0.707 to 1, within 4 standard errors",
        below and (rows.value + slack >= rows.lower).all(),
    )
    n = rows.n.max()
    last = rows[rows.n == n]
    error, quantity = abs(last.trace / last.true_trace - 1).max(), f"relative error at n = {n}"
    yield at_most("trace_limit", source, "tr G/n tends to Σλ_i", quantity, error, 0.12)
    yield Claim(
        "slip_jensen",
        source,
        "Jensen's step holds because the square root is convex",
        measured,
        "convexity would give at least 1; concavity gives at most 1",
        every(rows.value + slack >= rows.upper),
        below,
    )


def _fourier(parts: Parts) -> Iterator[Claim]:
    source, circle, angles = "Shift invariance", parts["circle"], parts["angles"]
    claim, quantity = "The eigenvalues are the Fourier coefficients", "largest relative error"
    error = abs(circle.eigenvalue / circle.coefficient - 1).max()
    yield at_most("fourier_values", source, claim, f"{quantity} on a grid", error, _EQUAL)
    claim, largest = "The eigenvectors span the Fourier modes", angles.query("points == 'grid'")
    yield at_most("fourier_modes", source, claim, "largest angle", largest.angle.max(), _EQUAL)
    medians = angles.query("points == 'iid'").groupby("n").angle.median()
    few, many = medians.index
    claim = "On random points they approach them"
    quantity = f"median angle at n = {many} over n = {few}"
    yield at_most("fourier_random", source, claim, quantity, medians[many] / medians[few], 1)


def _filter(parts: Parts) -> Iterator[Claim]:
    source, distance = "Ridge as a filter", parts["distances"].iloc[0]
    claim, rebuilt = "The weights l_i/(l_i + ρ) rebuild the ridge fit", distance["filter"]
    yield at_most("filter_fit", source, claim, "relative distance", rebuilt, _EQUAL)
    claim = "The fit is Σ l_i/(l_i + ρ)·⟨y,u_i⟩"
    yield _slip("slip_vectors", source, claim, "times u_i", distance.without_vectors, rebuilt)
    rows = parts["weights"]
    agree = (rows.kept_by_fit < 0.5) == (rows.eigenvalue < rows.ridge)
    claim = "The weight is below ½ exactly where l_i < ρ"
    measured = f"ridge fits to {len(rows)} eigenvectors, by a linear solve: {(~agree).sum()} differ"
    yield Claim("half_weight", source, claim, measured, "none differs", every(agree))
    error = abs(parts["dimensions"].dimension / parts["dimensions"].hat_trace - 1).max()
    claim = "The weights sum to the effective dimension, the trace of the hat matrix"
    yield at_most("effective_dimension", source, claim, "relative error", error, _EQUAL)

    norms = parts["norms"].set_index("terms")
    terms = norms.index.max()
    growth = norms.loc[terms] / norms.loc[terms // 2]
    quantity = f"sum of {terms} terms over that of {terms // 2}"
    claim = "Σ⟨f,ψ_i⟩²/λ_i is finite for a target in the space"
    yield at_most("norm_inside", source, claim, quantity, growth.inside, 1.05)
    claim = "It diverges for a step, which lies outside"
    yield within("norm_outside", source, claim, quantity, growth.outside, 1.5, np.inf)
    means = parts["learning"].groupby(["target", "n"], as_index=False).error.mean()
    rate = {name: slope(np.log(r.n), np.log(r.error)) for name, r in means.groupby("target")}
    yield Claim(
        "learning_curves",
        source,
        "A target outside the space is learnt more slowly",
        "slope of log error: {inside:.2f} inside, {outside:.2f} outside".format(**rate),
        "both fall, and the slopes differ by at least 0.1",
        rate["inside"] + 0.1 <= rate["outside"] < 0,
    )


def _operator(parts: Parts) -> Iterator[Claim]:
    statements = {
        "operator": "The matrix tends to the integral operator as 1/√n",
        "eigenfunctions": "Extended eigenvectors tend to the eigenfunctions as 1/√n",
    }
    for name, rows in parts["convergence"].groupby("of"):
        rate, quantity = slope(np.log(rows.n), np.log(rows.error)), "slope of log error"
        yield within(
            f"rate_{name}", "Matrix as operator", statements[name], quantity, rate, -0.7, -0.35
        )
