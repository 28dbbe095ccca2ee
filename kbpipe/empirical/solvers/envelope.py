"""The leading scores as a stand-in for the whole matrix, from above."""

from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.empirical.solvers.decomposition import Decomposition, Problem


class Envelope(NamedTuple):
    """The matrix is at most that of the first `rank` scores, plus two parts of these norms."""

    rank: int
    #: The later eigenvalues, whose vectors are orthogonal to the scores.
    tail: float
    #: The solver's error, of which only the size is known.
    error: float
    #: Upper bounds on the mean squares of those scores.
    ceilings: Array


def envelope(problem: Problem, found: Decomposition, most: int) -> Envelope:
    scored = min(found.training_scores(slice(0, 1))[0].shape[1], most)
    ceilings = np.maximum(found.values, 0) + found.errors
    tails = np.append(ceilings[1:], ceilings[-1] * (len(ceilings) < problem.n))[:scored]
    errors = np.maximum.accumulate(found.errors[:scored])
    last = int(np.argmin(tails + 2 * errors))
    tail = max(float(tails[last]), found.rounding)
    return Envelope(last + 1, tail, float(errors[last]), ceilings[: last + 1])
