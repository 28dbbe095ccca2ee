"""Tables 1 and 2: how the best r grows and the bound falls with n."""

from typing import Any

import numpy as np
import pandas as pd

from kbpipe.known.bounds.base import Truncated
from kbpipe.known.bounds.limits import truncated_limits
from kbpipe.known.bounds.registry import BOUNDS
from kbpipe.known.kernels.abstract import Abstract
from kbpipe.results.tables import Results

#: Decay, rate, and the decades of n. A faster decay reaches its asymptote later.
_CASES = [
    ("polynomial", 2, 12, 20),
    ("polynomial", 4, 24, 40),
    ("polynomial", 10, 60, 100),
    ("exponential", 1, 100, 200),
]
#: The power of log n in the paper's error rates, for polynomial and exponential decay.
_LOG_POWERS = {"bounded_eigenfunctions": (0.5, 1.5), "chebyshev": (0.0, 2.0)}


def compute(results: Results, settings: dict[str, Any]) -> dict[str, pd.DataFrame]:
    return {
        table: pd.DataFrame([_row(name, settings["delta"], *case) for case in _CASES])
        for table, name in (("table1", "bounded_eigenfunctions"), ("table2", "chebyshev"))
    }


def _row(name: str, delta: float, decay: str, rate: int, low: int, high: int) -> dict[str, Any]:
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
