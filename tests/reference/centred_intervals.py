"""Write centred_intervals.csv from the formulas in the docs, in 40 digits and without kbpipe."""

import csv
from itertools import product
from pathlib import Path

import mpmath as mp

mp.mp.dps = 40


def bisect(passes, inside, outside):
    for _ in range(45):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if passes(middle) else (inside, middle)
    return inside


def upper(value, i, n, level):
    def plausible(p):
        divergence = value * mp.log(value / p) + (1 - value) * mp.log((1 - value) / (1 - p))
        return i * mp.exp(-n * divergence) >= level

    return bisect(plausible, value, mp.mpf(1) / i) if value * i < 1 else mp.mpf(1) / i


def lower(value, n, level):
    rates = [mp.mpf(10) ** (mp.mpf(k) / 200) for k in range(-500, 200)]

    def plausible(p):
        tails = (mp.expm1(n * p * mp.expm1(r)) / (p * mp.expm1(n * r * value)) for r in rates)
        return min(tails) >= level

    return bisect(plausible, value, mp.mpf(0))


def rows():
    """Equal clusters of equal rows: orthogonal features for rbf, opposite ones for cosine."""
    cases = [("rbf", 1, 4, 1), ("rbf", 3, 8, 5), ("cosine", 1, 2, 1)]
    for (kernel, bound, clusters, i), n, delta in product(cases, (200, 1600), (0.05, 0.5)):
        value = mp.mpf(bound) / clusters if kernel == "rbf" else mp.mpf(1)
        scale, level = bound * (2 if kernel == "rbf" else 4), mp.mpf(delta) / 3
        hidden = bound * (1 + mp.sqrt(2 * mp.log(1 / level))) ** 2 / n
        ends = lower(value / scale, n, level), upper((value + hidden) / scale, i, n, level)
        yield kernel, bound, clusters, i, n, delta, *(mp.nstr(scale * end, 10) for end in ends)


if __name__ == "__main__":
    with Path(__file__).with_suffix(".csv").open("w", newline="") as file:
        names = ["kernel", "variance", "clusters", "i", "n", "delta", "lower", "upper"]
        csv.writer(file, lineterminator="\n").writerows([names, *rows()])
