"""From the findings and δ to the table of intervals."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.config.data import DEFAULT_DELTA, Questions
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.guaranteed import Guaranteed
from kbpipe.empirical.intervals.method import Interval
from kbpipe.empirical.statement import PILOT, flat_facts, statement


class Inference:
    """Both intervals for one δ. The answers are functions of this."""

    def __init__(self, findings: Findings, questions: Questions, remedy: str = PILOT) -> None:
        self.findings, self.moments, self.questions = findings, findings.moments, questions
        self.delta = questions.delta or DEFAULT_DELTA
        #: Among how many indices δ is shared.
        self.shares = self.moments.top if questions.simultaneous else 1
        self.approximation = Approximation(findings.moments)
        self._guaranteed = Guaranteed(findings)
        self.statement = statement(
            findings, self._guaranteed, self.delta, questions.simultaneous, remedy
        )

    @property
    def info(self) -> dict[str, Any]:
        return flat_facts(self.findings) | asdict(self.statement)

    def guaranteed(self, i: Array, rows: float | None = None) -> Interval:
        """With `rows`, the ends to expect from a sample of that size."""
        if self.statement.lower_guarantee == "none":
            return Interval(*np.full((2, len(i)), np.nan))
        delta = self.delta - self.findings.solver.certificate_failure
        return self._guaranteed.ends(delta / self.shares, i, rows)

    @cached_property
    def table(self) -> pd.DataFrame:
        top = self.moments.top
        i = np.arange(1, top + 1)
        below, above = self.approximation.interval(self.delta / self.shares)
        lower, upper = guaranteed = self.guaranteed(i)
        estimates = self.approximation.estimates[:top]
        for own in (below[:top], above[:top], estimates):
            # No approximate end passes a guaranteed one. An end that is null stays null.
            own[:] = np.where(own < lower, lower, np.where(own > upper, upper, own))
        return pd.DataFrame(
            {
                "i": i,
                "eigenvalue": self.moments.values[:top],
                "numerical_error": self.moments.errors[:top],
                **guaranteed._asdict(),
                "approx_lower": below[:top],
                "approx_upper": above[:top],
                # Of the eigenvalue after the last row's, nothing is known.
                "resolved": (below > np.append(above[1:], np.inf))[:top],
                "flag": self.approximation.flags()[:top],
                "guarantee": self.statement.guarantee,
                "estimate": estimates,
            }
        )

    def checked_index(self, name: str, value: int) -> int:
        if not isinstance(value, int | np.integer) or not 1 <= value <= self.moments.top:
            raise InputError(f"{name}: must be from 1 to top = {self.moments.top}, not {value!r}")
        return int(value)

    def checked_trace(self) -> float:
        if self.approximation.noise[0]:
            raise InputError("the matrix is 0 within its numerical error, so it has no variance")
        return self.moments.trace
