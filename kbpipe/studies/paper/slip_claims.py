"""Where the paper is wrong. Each printed statement is measured, and so is its correction."""

from collections.abc import Iterator

import numpy as np

from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import LEGENDRE_R
from kbpipe.studies.paper.figure_claims import dense_floor
from kbpipe.studies.paper.theorem_claims import yardstick_misses
from kbpipe.studies.verdicts import (
    COVERAGE,
    ROUNDING,
    Claim,
    at_most,
    covers,
    derived_slip,
    slope,
    within,
)


def slip_claims(results: Results) -> Iterator[Claim]:
    slips = results.parts("paper_checks")["slips"].iloc[0]
    yield Claim(
        "slip_legendre_weight",
        "Section 7.1",
        "The weight 1/(2i+1) normalises the Legendre polynomials. Correction: 2i+1",
        f"squared norms off by up to {slips.printed_norm_defect:.3g} as printed, "
        f"{slips.norm_defect:.1g} corrected",
        "off by at most 1e-10",
        slips.printed_norm_defect <= 1e-10,
        slips.norm_defect <= 1e-10,
    )
    yield _purely_relative(results)
    yield Claim(
        "slip_closed_form",
        "Section 7.1",
        "The sine kernel has no closed form. For i^−2, try π²(min(s,t) − st), s = x/2π, t = y/2π",
        f"that form is within {slips.closed_form_gap:.3g} of the 1,000-term sum",
        f"it is further off than the cut allows, {slips.closed_form_allowance:.3g}",
        slips.closed_form_gap > slips.closed_form_allowance,
    )
    yield Claim(
        "slip_cut",
        "Section 7.1",
        "Cutting the series at 1,000 terms is negligible",
        f"for i^−2 it moves l_100 by {slips.cut_moves_100:.1%} "
        f"and l_190 by {slips.cut_moves_190:.0%}",
        "neither moves by more than 1%",
        max(slips.cut_moves_100, slips.cut_moves_190) <= 0.01,
    )
    graded = results.table("paper.sine_exp", "eigenvalues", i=100)
    accuracy = (graded.numerical_error / graded.eigenvalue).max()
    yield Claim(
        "slip_relative_accuracy",
        "Section 7.1",
        "Computed eigenvalues always stall at a round-off floor, so can't have relative accuracy",
        f"the dense solver stalls at i = {dense_floor(results):.0f}; the graded one has l_100 ≈ "
        f"{graded.eigenvalue.median():.1g} to {accuracy:.1g}, and matches a determinant to "
        f"{slips.product_defect:.1g} with eigenvalues down to {slips.smallest_solved:.1g}",
        "the graded solver also errs by more than a relative 1e-6",
        max(accuracy, slips.product_defect) > 1e-6,
    )
    yield _indicator_sign(results)
    yield _yardstick_scale(results)
    yield _tail_index(results)
    yield _table_reference(results)


def _purely_relative(results: Results) -> Claim:
    measured = results.table("paper.legendre", "measured", r=LEGENDRE_R)
    rows = results.errors("paper.legendre").merge(measured)
    worst = (rows.error / (rows.true_eigenvalue * rows.relative_term)).max()
    claim = "Theorem 1 at r = 20 is purely relative. "
    claim += "Correction: it keeps λ_20, which its proof drops"
    quantity = "largest error ÷ bound without that term"
    return derived_slip(
        "its absolute term is defined as λ_r plus a norm, so it is at least λ_20",
        at_most("slip_purely_relative", "Section 7.1", claim, quantity, worst, ROUNDING),
    )


def _indicator_sign(results: Results) -> Claim:
    means = results.table("paper.indicator", "eigenvalues").groupby("i").eigenvalue.mean().loc[:10]
    rate, quantity = slope(means.index, np.log(means)), "slope of log mean l_i over i = 1…10"
    claim = "The plotted eigenvalues are proportional to exp(i/3). Correction: exp(−i/3)"
    return derived_slip(
        "eigenvalues are numbered from the largest down, and exp(i/3) rises",
        within("slip_indicator_sign", "Figure 4", claim, quantity, rate, -0.36, -0.3),
    )


def _yardstick_scale(results: Results) -> Claim:
    # Scaling the indicator kernel by c scales every l_i by c, and the printed yardstick by c².
    printed, corrected = (
        yardstick_misses(results, ["paper.indicator"], factor) for factor in (0.01, 1.0)
    )
    rates = [(rows.misses / rows.replicates).max() for rows in (printed, corrected)]
    return Claim(
        "slip_yardstick",
        "Section 7.3",
        "The yardstick has the factor K². Correction: K",
        f"for the indicator kernel times 0.01, miss rates up to {rates[0]:.0%} as printed, "
        f"{rates[1]:.0%} corrected",
        COVERAGE,
        covers(printed),
        covers(corrected),
    )


def _tail_index(results: Results) -> Claim:
    rows = results.errors("paper.sine_poly2").query("i > 150")
    sums = rows.groupby("replicate")[["eigenvalue", "true_eigenvalue", "error"]].sum()
    unseen = np.arange(201.0, 1001.0) ** -2
    left = (sums.eigenvalue - sums.true_eigenvalue - unseen.sum()).abs()
    printed, corrected = (
        int((left > (sums.error + rest.sum()) * ROUNDING).sum()) for rest in (unseen[1:], unseen)
    )
    return Claim(
        "slip_tail_index",
        "Section 7.3",
        "A tail sum errs by at most the summed errors plus Λ_{>n+1}. Correction: Λ_{>n}",
        f"for i^−2 and q = 150, broken in {printed} of {len(sums)} samples as printed, "
        f"in {corrected} corrected",
        "never broken",
        printed == 0,
        corrected == 0,
    )


def _table_reference(results: Results) -> Claim:
    first, second = (results.parts("rates")[name].iloc[0] for name in ("table1", "table2"))
    return Claim(
        "slip_table_reference",
        "Section 2.3",
        "Table 2 holds the rates of Theorem 3. Correction: Table 1",
        f"for i^−2 its exponent is {first.b_measured:.3g}; Table 1 has {first.b_theory:.3g}, "
        f"Table 2 {second.b_theory:.3g}",
        "within 10% of the table named",
        abs(first.b_measured / second.b_theory - 1) <= 0.1,
        abs(first.b_measured / first.b_theory - 1) <= 0.1,
    )
