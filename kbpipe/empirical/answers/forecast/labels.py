"""The error of a ridge fit with fewer or more labelled rows."""

import math

import numpy as np

from kbpipe.base.arrays import TINY, Array
from kbpipe.empirical.answers.forecast.extension import Fitted
from kbpipe.empirical.answers.forecast.growth import Ladder
from kbpipe.empirical.answers.ridge import RidgeFit
from kbpipe.empirical.intervals.moments import Moments

#: The upper end lies so many of the usual reaches above the cautious guess, which is too high by
#: its nature, and so many above the estimate, since the best of many ridges flatters the error.
_CAUTIOUS_REACH, _ESTIMATE_REACH = 0.35, 1.25
#: The hopeful end takes the least ridge that is within so many standard errors of the best.
_HOPEFUL_SLACK = 0.25


class LearningCurve:
    def __init__(
        self, ladder: Ladder, law: Fitted, fit: RidgeFit, moments: Moments, by_blocks: bool
    ) -> None:
        """`by_blocks` where `fit` left out single rows, although others give them away."""
        steps, self.ridges = ladder.steps, fit.path["ridge"]
        self.errors = fit.path["leave_one_out"]
        self.values = np.pad(np.maximum(moments.values, 0), (0, moments.n - len(moments.values)))
        if by_blocks:
            self.errors = np.asarray(steps[0].errors)
            self.values = np.pad(law.seen.values, (0, law.rows - len(law.seen.values)))
        self.n, self.today = len(self.values), float(np.nanmin(self.errors))
        self._law, self.centred = law, law.seen.centred
        #: The rows at which the error was measured, rising, and its value there.
        measured = {step.rows: np.nanmin(np.asarray(step.errors)) for step in steps[::-1]}
        measured = {rows: error for rows, error in measured.items() if rows < 0.9 * self.n}
        self.sizes = np.array([*measured, self.n])
        self.levels = np.log(np.maximum([*measured.values(), self.today], TINY))
        self._spread = ladder.error_spread * (steps[0].rows / self.n) ** 0.5

    def _measured(self, rows: float) -> float:
        return float(np.interp(math.log(rows), np.log(self.sizes), self.levels))

    def _cautious(self, rows: float, reach: float = 0.0) -> float:
        """The level if there is no finer signal than these rows resolve: only variance falls.

        `reach` is added, and more of it at a ridge that leaves few rows to measure the error by.
        """
        # Copies within a unit count once, and the intercept has used up one row.
        values = self.values[: round(self.n * self._law.law.live) - self.centred]
        # At smaller ridges a few repeated rows would decide the result.
        usable = self.ridges >= np.median(values) / 3
        removed = self.ridges[usable] / (values[:, None] + self.ridges[usable])
        # The share of today's error at each ridge that is variance.
        variance = 1 - removed.mean(axis=0) ** 2 / (removed**2).mean(axis=0)
        errors = self.errors[usable] * (1 - variance) / (1 - variance * self.n / rows)
        levels = np.log(np.maximum(errors, TINY)) + reach / (1 - variance)
        return float(np.nanmin(levels, initial=self.levels[-1] + reach))

    def _as_a_power(self, rows: float) -> float:
        """The level if the error goes on falling as the power of the rows that it has so far."""
        rate = max(self._measured(self.n / 3) - self.levels[-1], 0) / math.log(3)
        return float(self.levels[-1] - rate * math.log(rows / self.n))

    def _as_a_process(self, rows: float, slack: float) -> float:
        """The level if the target is a draw from the kernel's Gaussian process.

        Its noise is n times the least ridge that is within so many standard errors of the best.
        """
        noise = self.n * self.ridges[self.errors <= self.today * math.exp(slack * self._spread)][0]

        def left(size: float) -> float:
            """The error is in proportion to one over this share of the rows."""
            spectrum = self._law.at(size)
            used = spectrum.counts @ (spectrum.values / (spectrum.values + noise / size))
            return float(max(size * self._law.law.live - self.centred - used, 1) / size)

        return float(self.levels[-1] + math.log(left(self.n) / left(rows)))

    def at(self, rows: float, quantile: float) -> Array:
        """The estimate and its two ends."""
        reach = quantile * self._spread
        if rows <= self.n:
            return np.asarray(np.exp(self._measured(rows) + np.array([0, -reach, reach])))
        cautious, power = self._cautious(rows), self._as_a_power(rows)
        # Without noise the process's error can fall to nothing, which would swamp the mean.
        process = max(self._as_a_process(rows, 0), self.levels[-1] - math.log(rows / self.n))
        estimate = float(np.minimum([cautious, power, process], cautious).mean())
        hopeful = min(power, self._as_a_process(rows, _HOPEFUL_SLACK), cautious)
        upper = max(
            self._cautious(rows, _CAUTIOUS_REACH * reach), estimate + _ESTIMATE_REACH * reach
        )
        return np.asarray(np.exp([estimate, hopeful - reach, upper]))
