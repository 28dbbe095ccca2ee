"""Populations whose whole spectrum is known without kbpipe: by closed forms, or being finite."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import quad_vec
from scipy.spatial.distance import pdist, squareform
from scipy.special import comb

from kbpipe.base.arrays import Array

#: How many eigenvalues of an infinite spectrum are listed.
_LISTED = 1500
#: The others are binned on this grid of −log λ.
_STEP, _DEPTH = 0.002, 60


class Truth(NamedTuple):
    """A spectrum: its leading eigenvalues, and all of it as levels with their trace."""

    leading: Array
    levels: Array
    masses: Array

    @classmethod
    def of(cls, values: Array) -> "Truth":
        values = np.sort(values[values > 1e-13 * values.max()])[::-1]
        return cls(np.pad(values, (0, _LISTED)), values, values)

    def share(self, q: int) -> float:
        return float(self.leading[:q].sum() / self.masses.sum())

    def sums(self, ridge: float, noise: float, n: int, t: int) -> dict[str, float]:
        """Named and ordered as in `summary`, with the effective dimension at `ridge` alone."""
        trace = self.masses.sum()
        entropy = self.masses @ np.log(trace / self.levels) / trace
        roots = self.masses / np.sqrt(self.levels)
        kept = self.leading[:t] / trace + max(1 - self.share(t), 1e-300) / t
        return {
            "trace": trace,
            "effective_dimension": self.masses @ (1 / (self.levels + ridge)),
            "information_gain": self.masses @ (np.log1p(n * self.levels / noise) / self.levels) / 2,
            "entropy": entropy,
            "vendi": np.exp(entropy),
            "truncated_vendi": np.exp(-kept @ np.log(kept)),
            "participation_ratio": trace**2 / (self.masses @ self.levels),
            "rankme": np.exp(roots @ np.log(roots.sum() / np.sqrt(self.levels)) / roots.sum()),
        }

    def vendi(self, order: float) -> float:
        shares = self.levels / self.masses.sum()
        if np.isinf(order):
            return float(self.masses.sum() / self.leading[0])
        return float((self.masses @ shares ** (order - 1) / self.masses.sum()) ** (1 / (1 - order)))


class Population(NamedTuple):
    #: Given a generator and a number of rows.
    draw: Callable[[np.random.Generator, int], Array]
    kernel: dict[str, Any]
    #: Given whether it is centred.
    truth: Callable[[bool], Truth]


def normal(variances: Array, kernel: str) -> Population:
    """Independent normal columns, under linear, cosine, or rbf at the population's median width."""

    def draw(generator: np.random.Generator, n: int) -> Array:
        return generator.standard_normal((n, len(variances))) * np.sqrt(variances)

    if kernel == "rbf":
        gamma = 1 / np.median(pdist(draw(np.random.default_rng(0), 1000), "sqeuclidean"))
        return Population(draw, {"name": "rbf", "gamma": gamma}, partial(_rbf, variances, gamma))
    values = variances if kernel == "linear" else _on_the_sphere(variances)
    return Population(draw, {"name": kernel}, lambda centred: Truth.of(values))


def student(variances: Array, freedom: float) -> Population:
    """Multivariate Student's t with these variances: some rows are far longer than the others."""

    def draw(generator: np.random.Generator, n: int) -> Array:
        lengths = np.sqrt((freedom - 2) / generator.chisquare(freedom, (n, 1)))
        return normal(variances, "linear").draw(generator, n) * lengths

    return Population(draw, {"name": "linear"}, lambda centred: Truth.of(variances))


def finite(rows: Array, kernel: str, gamma: float = 0, weights: Array | None = None) -> Population:
    """These rows, drawn with replacement. Without `gamma`, rbf has the median width."""
    shares = np.full(len(rows), 1 / len(rows)) if weights is None else weights / weights.sum()
    if kernel == "rbf":
        gamma = gamma or 1 / np.median(pdist(rows[:1000], "sqeuclidean"))

    @cache
    def truth(centred: bool) -> Truth:
        if kernel == "rbf":
            gram = np.exp(-gamma * squareform(pdist(rows, "sqeuclidean")))
        else:
            lengths = np.linalg.norm(rows, axis=1, keepdims=True) if kernel == "cosine" else 1
            gram = (rows / lengths) @ (rows / lengths).T
        if centred:
            gram -= shares @ gram
            gram -= (gram @ shares)[:, None]
        return Truth.of(np.linalg.eigvalsh(gram * np.sqrt(np.outer(shares, shares))))

    def draw(generator: np.random.Generator, n: int) -> Array:
        return rows[generator.choice(len(rows), n, p=shares)]

    return Population(draw, {"name": kernel} | ({"gamma": gamma} if gamma else {}), truth)


def categories(weights: Array) -> Population:
    return finite(np.eye(len(weights)), "linear", weights=weights)


def clusters(count: int, spread: float, outliers: float = 0, seed: int = 0) -> Population:
    """Equal clusters that the kernel sees as unrelated, and a share of rows unlike any other."""
    generator, each = np.random.default_rng(seed), 1500 // count
    centres = 3 * generator.standard_normal((count, 20))
    rows = np.repeat(centres, each, axis=0) + spread * generator.standard_normal((count * each, 20))
    weights = np.full(len(rows), (1 - outliers) / len(rows))
    if outliers:
        rows = np.vstack([rows, 10 * generator.standard_normal((1500, 20))])
        weights = np.append(weights, np.full(1500, outliers / 1500))
    return finite(rows, "rbf", 0.05, weights)


def _on_the_sphere(variances: Array) -> Array:
    """The mean of x_j²/‖x‖², by 1/s = ∫ exp(−t·s) dt."""
    shares = variances / variances.sum()

    def integrand(t: float) -> Array:
        return shares / (1 + 2 * t * shares) * np.exp(-np.log1p(2 * t * shares).sum() / 2)

    return np.asarray(quad_vec(integrand, 0, np.inf, epsrel=1e-10)[0])


def _rbf(variances: Array, gamma: float, centred: bool) -> Truth:
    """Column j has the eigenvalues (1 − B_j)·B_j^k, and the columns' eigenvalues multiply."""
    widths = 4 * gamma * variances
    ratios, orders = widths / (1 + widths + np.sqrt(1 + 2 * widths)), np.arange(40)
    first = np.prod(1 - ratios)
    masses = np.zeros(int(_DEPTH / _STEP))
    masses[0] = 1
    for own in ratios:
        masses = _multiplied(masses, own)
    if (beyond := 1 - masses.sum()) > 1e-9:  # less is rounding, whose root would count in RankMe
        masses[-1] += beyond
    levels = first * np.exp(-_STEP * np.arange(len(masses)))
    leading = first * _largest_products(ratios[:, None] ** orders)[0]
    if not centred:
        return Truth(leading, levels, masses)
    # Centring is an update of rank one, which touches only the products of even functions.
    halves = orders[:20]
    squared_means = ratios[:, None] ** (2 * halves) * comb(2 * halves, halves) / 4.0**halves
    even, squared_means = _largest_products(ratios[:, None] ** (2 * halves), squared_means)
    even, squared_means = first * even, squared_means * np.prod(np.sqrt(1 - ratios**2))
    mean = np.sqrt(even * squared_means)
    moved = np.linalg.eigvalsh(np.diag(even) - np.outer(mean, mean))
    moved = moved[moved > 0]
    leading = np.append(leading[~np.isin(leading, even)], moved)
    return Truth(
        np.sort(leading)[::-1],
        np.concatenate([levels, even, moved]),
        np.concatenate([masses, -even, moved]),
    )


def _multiplied(masses: Array, ratio: float) -> Array:
    """The binned spectrum with one more column, whose first eigenvalue is kept apart."""
    product = np.zeros(len(masses))
    for order in range(int(np.log(1e-13) / np.log(ratio)) + 1):
        bins, part = divmod(-order * np.log(ratio) / _STEP, 1)
        for shift, weight in ((int(bins), 1 - part), (int(bins) + 1, part)):
            product[shift:] += weight * (1 - ratio) * ratio**order * masses[: len(masses) - shift]
    return product


def _largest_products(factors: Array, companions: Array | None = None) -> tuple[Array, Array]:
    """Of one entry from each row, and the same products of the companions."""
    values, others = np.ones(1), np.ones(1)
    for own, companion in zip(factors, factors if companions is None else companions, strict=True):
        used = own >= values[-1] * (len(values) == _LISTED)
        products = np.outer(values, own[used]).ravel()
        order = np.argsort(-products)[:_LISTED]
        values, others = products[order], np.outer(others, companion[used]).ravel()[order]
    return values, others
