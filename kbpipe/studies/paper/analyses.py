"""The measurements behind the paper's tables, lemmas and slips."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import quiet_exp
from kbpipe.known.bounds import paper
from kbpipe.known.bounds.base import Truncated
from kbpipe.known.bounds.limits import BOUNDS, truncated_limits
from kbpipe.known.bounds.measured import measured_terms
from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.load import load_kernel
from kbpipe.known.kernels.series import Abstract, Legendre
from kbpipe.known.samples import Sample
from kbpipe.known.solvers import solve
from kbpipe.results.tables import Results
from kbpipe.studies.paper.cases import SINES

#: Decay, rate, and the decades of n. A faster decay reaches its asymptote later.
_RATE_CASES = [
    ("polynomial", 2, 12, 20),
    ("polynomial", 4, 24, 40),
    ("polynomial", 10, 60, 100),
    ("exponential", 1, 100, 200),
]
#: The power of log n in the paper's error rates, for polynomial and exponential decay.
_LOG_POWERS = {"bounded_eigenfunctions": (0.5, 1.5), "chebyshev": (0.0, 2.0)}
#: The r at which the lemmas are tried.
_TRUNCATION = 10


def rates(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Tables 1 and 2: how the best r grows and the bound falls with n."""
    return {
        table: pd.DataFrame([_rate_row(name, settings["delta"], *case) for case in _RATE_CASES])
        for table, name in (("table1", "bounded_eigenfunctions"), ("table2", "chebyshev"))
    }


def _rate_row(
    name: str, delta: float, decay: str, rate: int, low: int, high: int
) -> dict[str, Any]:
    bound = BOUNDS[name]
    assert isinstance(bound, Truncated)
    kernel = Abstract(1.0, 2**0.5, decay=decay, rate=rate)
    sizes = np.logspace(low, high, 9)
    best = [truncated_limits(kernel, bound, n, delta, np.array([1])) for n in sizes]
    r, errors = (np.concatenate([b[key] for b in best]) for key in ("r", "error_bound"))

    polynomial = decay == "polynomial"
    growth = 1 / (bound.growth_offset * polynomial + bound.growth_slope * rate)
    power = _LOG_POWERS[name][not polynomial]
    log_n = np.log(sizes)
    return {
        "eigenvalues": f"i^−{rate}" if polynomial else f"exp(−{rate}·i)",
        "n": f"1e{low} to 1e{high}",
        "growth_of_r": "n^a" if polynomial else "a·log n",
        "a_theory": growth,
        "a_measured": np.polyfit(log_n, np.log(r) if polynomial else r, 1)[0],
        "error_rate": f"n^b·(log n)^{power:g}" if power else "n^b",
        "b_theory": (1 - rate) * growth if polynomial else -rate * growth,
        "b_measured": np.polyfit(log_n, np.log(errors / log_n**power), 1)[0],
    }


def paper_checks(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    """Both sides of each lemma, the slips, and the kernel sections of Figure 3(a)."""
    kernels = {
        entry: load_kernel(results.metadata(entry, "measured")["parameters"]["kernel"])
        for entry in results.entries("measured")
    }
    smooth = [kernels[entry] for entry in ("paper.legendre", *SINES)]
    legendre = kernels["paper.legendre"]
    moments = legendre.fourth_moment(np.arange(1, 21))
    terms = [_term_bounds(results, e, kernel, settings["delta"]) for e, kernel in kernels.items()]
    return {
        "sections": pd.concat([_sections(entry, kernels[entry]) for entry in SINES]),
        "terms": pd.concat(terms),
        "lemmas": pd.DataFrame([_on_samples(k, settings["seed"]) | _integrals(k) for k in smooth]),
        "fourth_moments": pd.DataFrame({"i": np.arange(1, 21), "moment": moments}),
        "slips": pd.DataFrame(
            [_slips(legendre, kernels["paper.sine_poly.rate-2"], settings["seed"])]
        ),
    }


def _sections(entry: str, kernel: Kernel) -> pd.DataFrame:
    x, y = np.pi * np.array([0.4, 1.0, 1.6]), np.linspace(0, 2 * np.pi, 401)
    values = kernel.gram(x, y).ravel()
    return pd.DataFrame(
        {"entry": entry, "x": np.repeat(x, len(y)), "y": np.tile(y, 3), "k": values}
    )


def _term_bounds(results: Results, entry: str, kernel: Kernel, delta: float) -> pd.DataFrame:
    """The measured C and E beside each lemma's bound on them, at the r of every replicate."""
    measured = results.table(entry, "measured")
    measured = measured[measured.r.isin(measured[measured.replicate == measured.replicate.max()].r)]
    n, r = float(measured.n.iloc[0]), measured.r.to_numpy(dtype=float)
    # Theorem 4 and `indicator` spend δ/2 on each term, so at 2δ they are the lemmas at δ.
    forms = {
        "bounded_eigenfunctions": paper.bounded_eigenfunctions(kernel, n, delta, r),
        "bernstein": paper.bernstein(kernel, n, 2 * delta, r),
        "chebyshev": paper.chebyshev(kernel, n, 2 * delta, r),
    }
    if kernel.structure == "cells":
        forms["indicator"] = paper.indicator(kernel, n, 2 * delta, r)
    return pd.concat(
        measured.assign(
            entry=entry,
            bound=name,
            delta=delta,
            relative_bound=quiet_exp(terms.log_relative),
            absolute_bound=quiet_exp(terms.log_absolute) + terms.constant,
        )
        for name, terms in forms.items()
    )


def _on_samples(kernel: Kernel, seed: int) -> dict[str, float]:
    """The largest left side of Lemmas 5 and 6 over its right side."""
    r, n = _TRUNCATION, 200
    truth = kernel.true_eigenvalues(r)
    weyl, ostrowski = [], []
    for replicate in range(10):
        points = kernel.sample(n, seed, replicate)
        sample = Sample(kernel, n, points)
        [relative], [absolute] = measured_terms(sample, np.array([r]))
        cut = np.linalg.svd(kernel.basis(points, r) * np.sqrt(truth / n), compute_uv=False) ** 2
        whole = solve(sample, r)
        weyl.append((abs(cut - whole.values) - whole.errors).max() / (absolute - truth[-1]))
        ostrowski.append(abs(cut / truth - 1).max() / relative)
    return {"lemma5": max(weyl), "lemma6": max(ostrowski)}


def _integrals(kernel: Kernel) -> dict[str, float]:
    """The same for Lemmas 9, 10 and 14, and Lemma 13's relative defect, by quadrature."""
    assert kernel.spectrum.terms and kernel.diagonal_bound
    nodes, weights = kernel.required_measure().quadrature(2 * kernel.spectrum.terms + 20)
    values, bound = kernel.true_eigenvalues(kernel.spectrum.terms), kernel.diagonal_bound
    squares = kernel.basis(nodes, len(values)) ** 2
    products = squares[:, :20].T * weights @ squares[:, :20]
    tail = squares[:, _TRUNCATION:] @ values[_TRUNCATION:]
    mean = weights @ tail
    return {
        "lemma9": (squares @ values).max() / bound,
        "lemma10": (products * np.maximum.outer(values[:20], values[:20])).max() / bound,
        "lemma13": abs(mean / kernel.spectrum.tail(_TRUNCATION) - 1),
        "lemma14": weights @ (tail - mean) ** 2 / (bound * mean),
    }


def _slips(legendre: Kernel, sine: Kernel, seed: int) -> dict[str, float]:
    nodes, weights = legendre.required_measure().quadrature(40)
    norms = weights @ legendre.basis(nodes, 20) ** 2
    points = sine.sample(200, seed)
    s = points / (2 * np.pi)
    closed = np.pi**2 * (np.minimum.outer(s, s) - np.outer(s, s))
    uncut = np.linalg.eigvalsh(closed / 200)[::-1]
    moved = abs(solve(Sample(sine, 200, points), 200).values / uncut - 1)

    # The determinant gives the product of the eigenvalues without solving for any of them.
    steep = Legendre(decay="exponential", rate=10, terms=20)
    drawn = steep.sample(200, seed)
    basis = steep.basis(drawn, 20)
    log_product = np.linalg.slogdet(basis.T @ basis / 200)[1] - 10 * np.arange(1, 21).sum()
    solved = solve(Sample(steep, 200, drawn), 20).values
    return {
        "norm_defect": abs(norms - 1).max(),
        "printed_norm_defect": abs(norms / (2 * np.arange(20) + 1) ** 2 - 1).max(),
        "closed_form_gap": abs(closed - sine.gram(points, points)).max(),
        "closed_form_allowance": 2 * (np.pi**2 / 6 - sine.spectrum.trace),
        "cut_moves_100": moved[99],
        "cut_moves_190": moved[189],
        "product_defect": abs(np.log(solved).sum() - log_product),
        "smallest_solved": solved[-1],
    }
