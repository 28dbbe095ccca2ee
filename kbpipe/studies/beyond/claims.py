"""The claims for the bounds, kernels and points that go past the paper."""

from collections.abc import Iterator

import numpy as np

from kbpipe.results.tables import Results
from kbpipe.studies.verdicts import (
    ROUNDING,
    Claim,
    at_most,
    coverage_claim,
    every,
    misses_too_often,
    slope,
    within,
    worst_ratio,
)

_SOURCE = "Sharper bounds"


def claims(results: Results) -> Iterator[Claim]:
    parts = results.parts("sharpness")
    rows = parts["curves"]
    hard, others = rows[rows.replicates >= 2000], rows[rows.replicates < 2000]
    for name, cases in hard[hard.bound != "shrunken"].groupby("bound", sort=False):
        claim = f"The bound {name} holds on flat, tied and tiny cases, and at δ = 0.5"
        yield coverage_claim(f"coverage_{name}", _SOURCE, claim, cases)
    claim = "Every bound holds on the paper's kernels and on those that people use"
    yield coverage_claim("coverage_kernels", _SOURCE, claim, others[others.bound != "shrunken"])
    claim = "The Ky Fan bound on tail sums holds"
    yield coverage_claim("coverage_tail_sum", _SOURCE, claim, parts["tails"])

    shrunken = hard[hard.bound == "shrunken"].groupby("experiment")
    caught = [misses_too_often(r.misses, r.replicates, r.delta) for _, r in shrunken]
    yield Claim(
        "check_can_fail",
        _SOURCE,
        "The coverage check rejects limits that were shrunk tenfold",
        f"rejected in {sum(caught)} of {len(caught)} hard cases",
        "rejected in every one",
        every(caught),
    )

    pooled = parts["tightness"].set_index("experiment").loc["paper, pooled"]
    quantity = f"Theorem 3 has {pooled.bounded_eigenfunctions:.0f}; median bound ÷ error quantile"
    # From 100 samples, the observed quantiles move this median by about a tenth either way.
    for name, most in (("relative", 5), ("mgf", 3), ("best", 3)):
        claim = f"On the paper's kernels, {name} is within a small factor of the real error"
        yield at_most(f"tightness_{name}", _SOURCE, claim, quantity, pooled[name], most)
    smooth = rows[rows.experiment == "beyond.matern.kernel.nu-2.5"]
    ratios = smooth.pivot(index="i", columns="bound", values="ratio")
    for i, target in ((5, 4.5), (10, 7), (20, 15)):
        claim = f"For the Matérn kernel with ν = 5/2, mgf is near the real error of l_{i}"
        quantity = f"chernoff has {ratios.chernoff[i]:.0f}; bound ÷ error quantile"
        yield at_most(f"tightness_matern_{i}", _SOURCE, claim, quantity, ratios.mgf[i], target)
    fast = rows[(rows.experiment == "paper.sine_exp") & (rows.bound == "relative")]
    yield at_most(
        "fully_relative",
        "Section 8",
        "Fully relative bounds exist: no absolute term is needed",
        "largest bound ÷ λ_i for exp(−i), over all 200 indices",
        (fast.error_bound / fast.true_eigenvalue).max(),
        2,
    )
    yield from _schemes(results)
    yield from _matern(results)


def _matern(results: Results) -> Iterator[Claim]:
    for nu, rows in results.parts("matern")["curves"].groupby("nu"):
        # The rate is a limit, so it is fitted to the later half of the indices.
        late, rate = rows[rows.i > rows.i.max() / 2], 2 * rows.nu.max() + 1
        yield within(
            f"rate_matern_{rate - 1:g}_2",
            "Covariances",
            f"The Matérn kernel with ν = {nu} has eigenvalues that fall as i^−{rate:g}",
            f"slope of log λ_i against log i, from i = {late.i.min()} to {late.i.max()}",
            slope(np.log(late.i), np.log(late.true_eigenvalue)),
            -1.06 * rate,
            -0.94 * rate,
        )


def _schemes(results: Results) -> Iterator[Claim]:
    parts = results.parts("schemes")
    designed = parts["samples"].query("scheme != 'iid'")
    claim, quantity = "Theorem 1 holds on grid, Gauss and Sobol points", "largest error ÷ bound"
    yield at_most(
        "theorem1_designed", "Section 9", claim, quantity, worst_ratio(designed), ROUNDING
    )
    medians = parts["medians"].query("n >= 32").groupby("scheme")
    rates = {name: slope(np.log(r.n), np.log(r.error)) for name, r in medians if name != "gauss"}
    quantity = "slope of log error against log n"
    claim = "On independent points the error falls as 1/√n"
    yield within("rate_iid", "Section 1", claim, quantity, rates["iid"], -0.8, -0.25)
    claim = "On a grid and on Sobol points it falls at least as 1/n"
    worst = max(rates["grid"], rates["sobol"])
    yield at_most("rate_designed", "Section 9", claim, f"shallower {quantity}", worst, -1)
    claim = "A Gauss rule that integrates the eigenfunctions exactly gives the true eigenvalues"
    exact = designed.query("scheme == 'gauss' and n >= 32").error.max()
    yield at_most("gauss_exact", "Section 9", claim, "largest error", exact, 1e-11)
