"""The claims of Braun (2006): its theorems, lemmas and rates, its figures, and its slips."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.coverage import compared, theorem1
from kbpipe.studies.paper.cases import LEGENDRE_R, SAMPLED
from kbpipe.studies.paper.figure_claims import dense_floor, figure_claims
from kbpipe.studies.verdicts import (
    COVERAGE,
    ROUNDING,
    Claim,
    at_most,
    coverage_claim,
    covers,
    derived_slip,
    slope,
    within,
    worst_ratio,
)

_TERM_LEMMAS = [
    ("Lemma 7", "bounded_eigenfunctions", "relative", "Hoeffding's bound on C"),
    ("Lemma 11", "bernstein", "relative", "Bernstein's bound on C"),
    ("Corollary 12", "chebyshev", "relative", "Chebyshev's bound on C"),
    ("Lemma 15", "bernstein", "absolute", "Bernstein's bound on the tail matrix"),
    ("Corollary 16", "chebyshev", "absolute", "Chebyshev's bound on the tail matrix"),
    ("Equation 6", "indicator", "relative", "The indicator kernel's bound on C"),
]
_SURE_LEMMAS = {
    "lemma5": "Truncation moves an eigenvalue by at most the norm of the tail matrix",
    "lemma6": "The truncated matrix's eigenvalues have a relative error of at most C",
    "lemma9": "Partial sums of λ_j ψ_j(x)² stay below K",
    "lemma10": "E ψ_l² ψ_m² is at most K over the larger of λ_l and λ_m",
    "lemma14": "The variance of the tail's diagonal is at most K times its mean",
}
_BOUNDS = [
    ("theorem3", "Theorem 3", "bounded_eigenfunctions"),
    ("theorem4_bernstein", "Theorem 4", "bernstein"),
    ("theorem4_chebyshev", "Equation 2", "chebyshev"),
    ("indicator_bound", "Section 7.2", "indicator"),
]


def claims(results: Results) -> Iterator[Claim]:
    yield from _theorems(results)
    yield from figure_claims(results)
    yield from _slips(results)


def _theorems(results: Results) -> Iterator[Claim]:
    yield from _perturbation(results)
    yield from _lemmas(results)
    rows = pd.concat(compared(results, entry) for entry in SAMPLED)
    for id, source, bound in _BOUNDS:
        claim = f"The bound {bound}, at its best r, holds with probability 1 − δ"
        yield coverage_claim(id, source, claim, rows[rows.bound == bound])
    claim = "l_i lies within the Hoeffding yardstick of its mean with probability 1 − δ"
    yield coverage_claim("hoeffding", "Section 7.3", claim, _yardstick_misses(results))
    yield _two_forms(results)
    yield _central_limit(results)
    yield from _rates(results)


def _perturbation(results: Results) -> Iterator[Claim]:
    worst, thorough, samples = [], [], 0
    for entry in SAMPLED:
        measured = results.table(entry, "measured")
        rows = theorem1(results.errors(entry), measured)
        worst.append(worst_ratio(rows))
        samples += rows.replicate.nunique()
        counts = measured.groupby("replicate").r.nunique()
        thorough.append(rows[rows.replicate.map(counts) == rows.i.max()])
    yield at_most(
        "theorem1",
        "Theorem 1",
        "|l_i − λ_i| ≤ λ_i·C + E on every sample",
        f"largest error ÷ bound in {samples} samples",
        max(worst),
        ROUNDING,
    )
    yield at_most(
        "corollary2",
        "Corollary 2",
        "The same holds for the minimum over all r",
        f"largest error ÷ bound in {sum(t.replicate.nunique() for t in thorough)} samples",
        max(map(worst_ratio, thorough)),
        ROUNDING,
    )


def _lemmas(results: Results) -> Iterator[Claim]:
    parts = results.parts("paper_checks")
    lemmas, terms = parts["lemmas"], parts["terms"]
    sides = "largest left side ÷ right side"
    for id, claim in _SURE_LEMMAS.items():
        yield at_most(id, f"Lemma {id[5:]}", claim, sides, lemmas[id].max(), ROUNDING)
    sure = terms[terms.bound == "bounded_eigenfunctions"]
    worst = (sure.absolute_term / sure.absolute_bound).max()
    yield at_most("lemma8", "Lemma 8", "E ≤ λ_r + M²Λ_{>r} on every sample", sides, worst, ROUNDING)
    claim = "The mean of the tail's diagonal is Λ_{>r}"
    yield at_most("lemma13", "Lemma 13", claim, "relative defect", lemmas.lemma13.max(), 1e-9)
    for source, bound, term, subject in _TERM_LEMMAS:
        rows = terms[terms.bound == bound]
        missed = rows.assign(missed=rows[f"{term}_term"] > rows[f"{term}_bound"] * ROUNDING)
        cases = missed.groupby(["entry", "r", "delta"]).missed.agg(misses="sum", replicates="size")
        claim = f"{subject} holds with probability 1 − δ"
        yield coverage_claim(source.lower().replace(" ", ""), source, claim, cases.reset_index())


def _yardstick_misses(
    results: Results, entries: Sequence[str] = SAMPLED, width_factor: float = 1.0
) -> pd.DataFrame:
    cases = []
    for entry in entries:
        values = results.table(entry, "eigenvalues")
        yardstick = results.table(entry, "optimal", bound="hoeffding").iloc[0]
        distance = (values.eigenvalue - values.groupby("i").eigenvalue.transform("mean")).abs()
        missed = (distance > yardstick.error_bound * width_factor).groupby(values.i)
        cases.append(missed.agg(misses="sum", replicates="size").assign(delta=yardstick.delta))
    return pd.concat(cases)


def _two_forms(results: Results) -> Claim:
    chebyshev, bernstein = (
        results.table("paper.sine_exp", "optimal", bound=name, i=50).error_bound.item()
        for name in ("chebyshev", "bernstein")
    )
    return at_most(
        "two_forms",
        "Section 2.4",
        "For small eigenvalues and small n, the Chebyshev form is far below the Bernstein form",
        "their ratio for exp(−i) at i = 50, n = 200",
        chebyshev / bernstein,
        0.1,
    )


def _central_limit(results: Results) -> Claim:
    values = results.table("paper.legendre", "eigenvalues")
    scaled = values.n**0.5 * (values.eigenvalue / values.true_eigenvalue - 1)
    predicted = results.parts("paper_checks")["fourth_moments"].set_index("i").moment - 1
    # ψ_1 is constant, so at i = 1 the predicted variance is 0.
    ratio = (scaled.groupby(values.i).var() / predicted).loc[2:8].mean()
    claim = "√n·(l_i − λ_i) has the variance λ_i²·Var ψ_i²"
    quantity = "observed ÷ predicted variance, Legendre, mean over i = 2…8"
    return within("central_limit", "Section 1", claim, quantity, ratio, 0.7, 1.4)


def _rates(results: Results) -> Iterator[Claim]:
    for name, table in results.parts("rates").items():
        for position, row in enumerate(table.itertuples(), start=1):
            defects = (row.a_measured / row.a_theory - 1, row.b_measured / row.b_theory - 1)
            yield Claim(
                f"{name}_row{position}",
                f"Table {name[-1]}",
                f"For λ_i = {row.eigenvalues}, the best r grows as {row.growth_of_r} with "
                f"a = {row.a_theory:.3g}, and the bound falls as {row.error_rate} with "
                f"b = {row.b_theory:.3g}",
                f"a = {row.a_measured:.3g}, b = {row.b_measured:.3g}, for n from {row.n}",
                "both within 10% of the theory",
                max(map(abs, defects)) <= 0.1,
            )


# Where the paper is wrong. Each printed statement is measured, and so is its correction


def _slips(results: Results) -> Iterator[Claim]:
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
        _yardstick_misses(results, ["paper.indicator"], factor) for factor in (0.01, 1.0)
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
    rows = results.errors("paper.sine_poly.rate-2").query("i > 150")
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
