"""What the paper says about each of its figures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import (
    EXP,
    INDICATOR_R,
    LAWS,
    POLY2,
    POLY10,
    SINE_R,
    SINES,
    SINGLE_INDICES,
    legendre_bounds,
)
from kbpipe.studies.verdicts import Claim, at_most, slope, within

_THEOREM3 = "bounded_eigenfunctions"


def figure_claims(results: Results) -> Iterator[Claim]:
    for part in (_legendre, _sine, _indicator, _single, _tails):
        yield from part(results)


def _legendre(results: Results) -> Iterator[Claim]:
    by_index = results.errors("paper.legendre").groupby("i")
    truth, typical = by_index.true_eigenvalue.first(), by_index.error.median()
    largest = by_index.error.max()
    from_samples, bound = legendre_bounds(results)
    yield within(
        "figure1_scaling",
        "Figure 1",
        "The error scales with the true eigenvalue",
        "slope of log median error against log λ_i",
        slope(np.log(truth), np.log(typical)),
        0.8,
        1.2,
    )
    yield within(
        "figure1_non_scaling",
        "Figure 1",
        "The least non-scaling bound is far too large for all but the first four eigenvalues",
        "its smallest ratio to the median error from i = 5 on",
        (largest.max() / typical.loc[5:]).min(),
        10,
        np.inf,
    )
    yield at_most(
        "figure2_order",
        "Figures 1 and 2",
        "The bound that knows the eigenfunctions is the smaller of the two",
        "largest Theorem 1 ÷ Theorem 3",
        (from_samples / bound).max(),
        1,
    )
    yield within(
        "figure2_shape",
        "Figure 2",
        "Theorem 3 reflects how the error behaves",
        f"it is {(bound / largest).median():.0f} times the largest error; their log-log slope",
        slope(np.log(largest), np.log(bound)),
        0.8,
        1.2,
    )
    yield within(
        "figure2_first_few",
        "Figure 2",
        "Theorem 3 lies above the least non-scaling bound only for the first few eigenvalues",
        "number of such eigenvalues, of 20",
        (bound > largest.max()).sum(),
        1,
        10,
    )


def _sine(results: Results) -> Iterator[Claim]:
    sections = results.parts("paper_checks")["sections"]
    bends = sections.groupby(["entry", "x"]).k.agg(lambda k: abs(np.diff(k, 2)).max() / k.max())
    poly2, poly10, exp = (bends[entry].max() for entry in SINES)
    claim, quantity = "Faster decay gives a smoother kernel", "sharpest bend, i^−2 ÷ the other two"
    yield within("figure3a", "Figure 3(a)", claim, quantity, poly2 / max(poly10, exp), 10, np.inf)

    quantity = "least non-scaling bound ÷ the best plotted bound at i = 200"
    for panel, law, amount, low, high in [
        ("b", POLY2, "only slightly", 1, 100),
        ("c", POLY10, "much", 1e6, np.inf),
        ("d", EXP, "much", 1e6, np.inf),
    ]:
        entry = f"paper.sine_{law}"
        gain = (
            results.errors(entry).error.max()
            / results.at_fixed_r(entry, _THEOREM3, SINE_R).iloc[-1].min()
        )
        claim = f"For small eigenvalues the bounds are {amount} better than any non-scaling one"
        yield within(f"figure3{panel}", f"Figure 3({panel})", claim, quantity, gain, low, high)

    curves = results.at_fixed_r("paper.sine_poly.rate-10", _THEOREM3, SINE_R)
    first, last = curves.iloc[0], curves.iloc[-1]
    least, most = SINE_R[0], SINE_R[-1]
    yield Claim(
        "figure3_trade",
        "Section 7.1",
        "A larger r raises the bound for large eigenvalues and lowers it for small ones",
        f"for i^−10, from r = {least} to {most}: "
        f"{first[least]:.3g} to {first[most]:.3g} at i = 1, "
        f"{last[least]:.3g} to {last[most]:.3g} at i = 200",
        "monotone in r at both ends",
        first.is_monotonic_increasing and last.is_monotonic_decreasing,
    )
    claim = "With a dense solver, rounding lifts the error above the bound from about i = 40"
    quantity = "first i with the median error above the bound"
    yield within("figure3d_floor", "Figure 3(d)", claim, quantity, dense_floor(results), 35, 50)


def dense_floor(results: Results) -> float:
    entry = "paper.sine_exp_dense"
    bound = results.at_fixed_r(entry, _THEOREM3, SINE_R).min(axis=1)
    return float(bound[results.errors(entry).groupby("i").error.median() > bound].index.min())


def _looseness(results: Results, entry: str, bound: str, r: tuple[int, ...]) -> float:
    observed = results.errors(entry).groupby("i").error.quantile(0.95)
    return float((results.at_fixed_r(entry, bound, r).min(axis=1) / observed).loc[:100].median())


def _indicator(results: Results) -> Iterator[Claim]:
    entry = "paper.indicator"
    errors = results.errors(entry)
    yield within(
        "figure4_rank",
        "Figure 4",
        "Past about l_20 the eigenvalues are 0, so the error is λ_i and doesn't fluctuate",
        "median number of nonzero eigenvalues",
        (errors.eigenvalue > 0).groupby(errors.replicate).sum().median(),
        17,
        23,
    )
    i = np.arange(1, 21)
    bound = results.table(entry, "optimal", bound="indicator").set_index("i").error_bound[i]
    observed = errors.groupby("i").error.quantile(0.95)[i]
    yield within(
        "figure4_rate",
        "Figure 4",
        "Over the first 20 eigenvalues the bound matches the error's slower rate",
        "decay rate of the bound ÷ that of the 95% error quantile",
        slope(i, np.log(bound)) / slope(i, np.log(observed)),
        0.7,
        1.4,
    )
    special, general = (
        results.at_fixed_r(entry, b, INDICATOR_R) for b in ("indicator", "chebyshev")
    )
    claim = "Equation 6 improves on the general bound"
    quantity = "largest ratio of the two at i = 1"
    yield at_most("figure4a", "Figure 4(a)", claim, quantity, (special / general).loc[1].max(), 1)
    r = INDICATOR_R[-1]
    claim, quantity = "The bound becomes very large for large r", f"Equation 2 at r = {r}, i = 1"
    yield within("figure4b", "Figure 4(b)", claim, quantity, general.loc[1, r], 1e6, np.inf)
    yield within(
        "figure4_looser",
        "Section 7.2",
        "These bounds are considerably less tight than those for bounded eigenfunctions",
        "median bound ÷ error up to i = 100, Equation 2 here over Theorem 3 in Figure 3(d)",
        _looseness(results, entry, "chebyshev", INDICATOR_R)
        / _looseness(results, "paper.sine_exp", _THEOREM3, SINE_R),
        3,
        np.inf,
    )


def _over_yardstick(rows: pd.DataFrame, bound: str, position: str) -> pd.Series:
    wide = rows.pivot(index=["n", position], columns="bound", values="error_bound")
    return wide[bound] / wide["hoeffding"]


def _single(results: Results) -> Iterator[Claim]:
    tables = {law: results.table(f"paper.single_{law}", "optimal") for law in LAWS}
    slow = tables[POLY2][tables[POLY2].i.isin(SINGLE_INDICES)]
    other = _over_yardstick(slow, _THEOREM3, "i").min()
    yield within(
        "figure5a",
        "Figure 5(a)",
        "For i^−2 the bounds are inferior to the yardstick (assuming Equation 2 and K = 1)",
        f"Theorem 3 would give {other:.2g}; smallest bound ÷ yardstick",
        _over_yardstick(slow, "chebyshev", "i").min(),
        1,
        np.inf,
    )
    curves = slow[slow.bound == "chebyshev"].groupby("i")
    steepest = min(slope(np.log(rows.n), np.log(rows.error_bound)) for _, rows in curves)
    claim = "For i^−2 the bounds fall more slowly than 1/√n"
    quantity = "steepest slope against log n"
    yield within("figure5a_rate", "Figure 5(a)", claim, quantity, steepest, -0.45, 0)
    for panel, law in (("b", POLY10), ("c", EXP)):
        small = tables[law][tables[law].i.isin([50, 100])]
        claim = "For fast decay the bounds on small eigenvalues are far below the yardstick"
        worst = _over_yardstick(small, "chebyshev", "i").max()
        quantity = "largest bound ÷ yardstick at i = 50 and 100"
        yield at_most(f"figure5{panel}", f"Figure 5({panel})", claim, quantity, worst, 0.01)
    falls = sum(
        (table[table.bound == "chebyshev"].groupby("n").r.diff() < 0).sum()
        for table in tables.values()
    )
    claim = "The best r grows with i"
    yield at_most("figure5d", "Figure 5(d)", claim, "steps in i at which it falls", falls, 0)


def _tails(results: Results) -> Iterator[Claim]:
    poly2, poly10, exp = (
        _over_yardstick(results.table(f"paper.tails_{law}", "tails"), "chebyshev", "q")
        for law in LAWS
    )
    claim, quantity = "For α > 6 the summed bounds are small", "largest sum ÷ yardstick for i^−10"
    yield at_most("figure6_alpha", "Section 7.3", claim, quantity, poly10.max(), 0.1)
    fast = max(ratios.xs(50, level="q").max() for ratios in (poly10, exp))
    yield Claim(
        "figure6_sums",
        "Figure 6",
        "The summed bounds are much smaller than the yardstick. Correction: only for fast decay",
        f"sum ÷ yardstick at q = 50: up to {poly2.xs(50, level='q').max():,.0f} for i^−2, "
        f"at most {fast:.2g} for i^−10 and exp(−i)",
        "at most 0.1",
        max(fast, poly2.xs(50, level="q").max()) <= 0.1,
        fast <= 0.1,
    )
