"""The paper's theorems, lemmas and rates."""

from collections.abc import Iterator, Sequence

import pandas as pd

from kbpipe.results.tables import Results
from kbpipe.studies.coverage import compared, theorem1
from kbpipe.studies.paper.cases import SAMPLED
from kbpipe.studies.verdicts import ROUNDING, Claim, at_most, coverage_claim, within, worst_ratio

_TERM_LEMMAS = [
    ("lemma7", "Lemma 7", "bounded_eigenfunctions", "relative", "Hoeffding's bound on C"),
    ("lemma11", "Lemma 11", "bernstein", "relative", "Bernstein's bound on C"),
    ("corollary12", "Corollary 12", "chebyshev", "relative", "Chebyshev's bound on C"),
    ("lemma15", "Lemma 15", "bernstein", "absolute", "Bernstein's bound on the tail matrix"),
    (
        "corollary16",
        "Corollary 16",
        "chebyshev",
        "absolute",
        "Chebyshev's bound on the tail matrix",
    ),
    ("equation6", "Equation 6", "indicator", "relative", "The indicator kernel's bound on C"),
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


def theorem_claims(results: Results) -> Iterator[Claim]:
    yield from _perturbation(results)
    yield from _lemmas(results)
    rows = pd.concat(compared(results, entry) for entry in SAMPLED)
    for id, source, bound in _BOUNDS:
        claim = f"The bound {bound}, at its best r, holds with probability 1 − δ"
        yield coverage_claim(id, source, claim, rows[rows.bound == bound])
    claim = "l_i lies within the Hoeffding yardstick of its mean with probability 1 − δ"
    yield coverage_claim("hoeffding", "Section 7.3", claim, yardstick_misses(results))
    yield _two_forms(results)
    yield _central_limit(results)
    yield from _rates(results)


def _perturbation(results: Results) -> Iterator[Claim]:
    every, thorough, samples = [], [], 0
    for entry in SAMPLED:
        measured = results.table(entry, "measured")
        rows = theorem1(results.errors(entry), measured)
        every.append(worst_ratio(rows))
        samples += rows.replicate.nunique()
        counts = measured.groupby("replicate").r.nunique()
        thorough.append(rows[rows.replicate.map(counts) == rows.i.max()])
    yield at_most(
        "theorem1",
        "Theorem 1",
        "|l_i − λ_i| ≤ λ_i·C + E on every sample",
        f"largest error ÷ bound in {samples} samples",
        max(every),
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
    for id, source, bound, term, subject in _TERM_LEMMAS:
        rows = terms[terms.bound == bound]
        missed = rows.assign(missed=rows[f"{term}_term"] > rows[f"{term}_bound"] * ROUNDING)
        cases = missed.groupby(["entry", "r", "delta"]).missed.agg(misses="sum", replicates="size")
        claim = f"{subject} holds with probability 1 − δ"
        yield coverage_claim(id, source, claim, cases.reset_index())


def yardstick_misses(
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
