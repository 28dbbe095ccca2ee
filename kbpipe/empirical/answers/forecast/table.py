"""The forecast of every sum, with its ends and flags, and the curves that its figure shows."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, quiet_exp
from kbpipe.config.data import Questions
from kbpipe.empirical.answers import quantities
from kbpipe.empirical.answers.forecast.extension import Extension, Guess, Laws, level_of
from kbpipe.empirical.answers.forecast.growth import Growth
from kbpipe.empirical.answers.forecast.labels import LearningCurve
from kbpipe.empirical.answers.quantities import Quantity
from kbpipe.empirical.answers.ridge import RidgeFit
from kbpipe.empirical.answers.sums import SpectralSum, asked_quantities
from kbpipe.empirical.answers.whole import WholeSpectrum
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.results.captions import SEES_TO

#: The multiples of the rows in hand at which a forecast may end.
_MULTIPLES = (2, 5, 10, 20, 30)
#: It ends sooner if doubt about the method alone would part its ends by more than this factor.
_WIDEST = 4.0
#: Up to this many features for each row, the population itself may be in sight.
_FEATURES_IN_SIGHT = 4
#: Where there are twins: the weight of the reading in which copies come with their original.
_COPIES = 2 / 3
_ONE_READING = 0.75
#: A level that differs by more than this, between two readings or in the rehearsal, is flagged.
_NOTABLE = 0.1
#: The spread of subsamples may be too small by up to this factor.
_HIDDEN_SPREAD = 2.0
_FURTHEST_LABELS = 20
_UNKNOWN = np.full(3, math.nan)


class Forecast(NamedTuple):
    rows: float
    quantity: str
    parameter: float
    estimate: float
    lower: float
    upper: float
    flag: str

    @classmethod
    def of(cls, rows: float, name: str, parameter: float, ends: Array, flag: str) -> "Forecast":
        estimate, lower, upper = ends
        return cls(rows, name, parameter, estimate, lower, upper, flag)


class Forecaster:
    """For one sample at one δ. `sums` are its summary."""

    def __init__(
        self,
        approximation: Approximation,
        asked: Questions,
        whole: WholeSpectrum,
        sums: list[SpectralSum],
        growth: Growth,
        fit: RidgeFit | None,
    ) -> None:
        self.moments, self.whole, self.growth = approximation.moments, whole, growth
        self.n, self.quantile = self.moments.n, approximation.quantile(approximation.delta)
        self.refusal = "noise" if whole.is_zero else growth.refusal
        self.laws = [] if self.refusal else list(map(Laws, growth.ladders))
        self._asked, self._fit = asked, fit
        self._sums = []
        for place, own in enumerate([*sums, None]):
            today, moving = self._quantity(place, False, self.n), [False]
            if today.name == "information_gain":
                moving = [True]
            elif today.name == "effective_dimension" and asked.noise:
                of_noise = today.parameter == asked.noise / self.n
                moving = [False] * (today.parameter in (asked.ridge or [])) + [True] * of_noise
            self._sums += [_Sum(self, partial(self._quantity, place, m), own, m) for m in moving]

    def _quantity(self, place: int, moves: bool, rows: float) -> Quantity:
        """In the summary's order, and then the rank. One that `moves` has the ridge σ²/rows."""
        asked = self._asked
        absolute, of_shares = asked_quantities(asked, self.n, self.moments.top)
        today = [*absolute, *of_shares, quantities.rank_leaving(asked.leftover)][place]
        if not (moves and asked.noise):
            return today
        if today.name == "information_gain":
            return quantities.information_gain(asked.noise, rows)
        return quantities.effective_dimension(asked.noise / rows)

    @cached_property
    def rank(self) -> float:
        return float(self.whole.likeliest(self.moments).counts.sum())

    def table(self, sizes: Sequence[float]) -> pd.DataFrame:
        lines = []
        for rows in sizes:
            lines += [one.at(rows) for one in self._sums]
            lines += [self._prediction_error(rows)] if self._fit else []
        return pd.DataFrame(lines).astype({"rows": float})

    @cached_property
    def _learning(self) -> list[LearningCurve]:
        """As the units were given, and then with any twins left out together."""
        assert self._fit
        by_blocks = self.moments.unit == "series", True
        return [
            LearningCurve(ladder, laws.whole, self._fit, self.moments, blocks)
            for ladder, laws, blocks in zip(self.growth.ladders, self.laws, by_blocks, strict=False)
        ]

    def _prediction_error(self, rows: float) -> Forecast:
        line = partial(Forecast.of, rows, "prediction_error", math.nan)
        if self.refusal:
            return line(_UNKNOWN, self.refusal)
        plain = self._learning[0]
        if rows > (furthest := _FURTHEST_LABELS * plain.n):
            return line(_UNKNOWN, f"{SEES_TO}{furthest}")
        if rows < plain.sizes[0]:
            return line(_UNKNOWN, "too_few_rows")
        curves = [curve for curve in self._learning if rows >= curve.sizes[0]]
        ends = np.array([curve.at(rows, self.quantile) * (curve.today > 0) for curve in curves])
        estimates, lower, upper = ends.T
        estimate = estimates[0] + _COPIES * (estimates[-1] - estimates[0]) * (rows > self.n)
        differ = estimates.max() > math.exp(_NOTABLE) * estimates.min()
        return line(np.array([estimate, lower.min(), upper.max()]), "repeats" * bool(differ))

    def curves(self, sizes: Sequence[float]) -> pd.DataFrame:
        """For a figure: each `part` is measured, rehearsal, forecast or asked."""
        asked = self.table(sizes).assign(part="asked")
        if self.refusal:
            return asked
        n, read = self.n, self.laws[0].whole.rows
        furthest = max((rows for rows in sizes if n < rows < math.inf), default=10 * n)
        least = min(read / 16, *sizes)
        before = [step.rows for step in self.laws[0].steps if least / 1.5 < step.rows < n]
        parts = [
            self.table([*before[::-1], n]).assign(part="measured"),
            pd.DataFrame(self._rehearsals()).assign(part="rehearsal"),
            self.table(np.geomspace(n, furthest, 9).round().tolist()).assign(part="forecast"),
        ]
        return pd.concat([*parts, asked], ignore_index=True)

    def _rehearsals(self) -> Iterator[Forecast]:
        for one in self._sums:
            extension = one.extensions[0]
            start = extension.measured(extension.quarter)
            for rows, level in (
                (extension.quarter, start),
                (extension.read, extension.rehearsed()[0]),
            ):
                yield one.line(rows, np.array([level, math.nan, math.nan]), [])


class _Sum:
    """One sum at any number of rows. `own` is its line of the summary, if it has one.

    It `moves` if it is another sum at another size, as the information gain is.
    """

    def __init__(
        self,
        sample: Forecaster,
        quantity_at: Callable[[float], Quantity],
        own: SpectralSum | None,
        moves: bool,
    ) -> None:
        self.sample, self.quantity_at, self.own, self.moves = sample, quantity_at, own, moves
        raised = own.flag.split(", ") if own else ["unsettled"]
        self.settled = "unsettled" not in raised and not self.moves
        self.flags = [flag for flag in raised if flag not in ("", "unsettled", "few_scores")]

    @property
    def today(self) -> Quantity:
        """Not kept, since it would not pickle."""
        return self.quantity_at(self.sample.n)

    @cached_property
    def _levels(self) -> Array:
        """This matrix's, and the two ends of its numerical error."""
        measured = self.today.measure(self.sample.whole, self.sample.moments)
        return np.array([level_of(self.today, value) for value in measured])

    @cached_property
    def _first_order(self) -> float:
        """A settled sum's standard error, which subsamples may be too small to show."""
        if not (self.settled and self.own):
            return 0.0
        error = self.sample.moments.standard_error(self.own.weights)
        return error if self.today.name == "entropy" else error / self.own.estimate

    @cached_property
    def extensions(self) -> list[Extension]:
        n, own = self.sample.n, float(self._levels[0])
        return [Extension(laws, self.quantity_at, n, own) for laws in self.sample.laws]

    def at(self, rows: float) -> Forecast:
        sample, refusal = self.sample, self.sample.refusal
        if math.isinf(rows) and self.moves:
            return self.line(rows, _UNKNOWN, ["no_limit"])
        if self.settled and refusal not in ("noise", "not_positive") and self.own:
            if math.isinf(rows):
                ends = self.own.estimate, self.own.lower, self.own.upper
                return Forecast(rows, self.today.name, self.today.parameter, *ends, self.own.flag)
            if not refusal and rows > self.horizon:
                return self._towards_population(rows, self.own)
        if refusal:
            return self.line(rows, _UNKNOWN, [refusal])
        if rows < sample.laws[0].steps[-1].rows:
            return self.line(rows, _UNKNOWN, ["too_few_rows"])
        if rows <= self.horizon:
            return self.line(rows, *self._ends(rows))
        # These sums never fall, so the furthest lower end still holds.
        lower = self._ends(self.horizon)[0][1]
        flags = ["unsettled"] * math.isinf(rows) + [f"{SEES_TO}{self.horizon:.0f}"]
        return self.line(rows, np.array([math.nan, lower, math.nan]), flags)

    def _towards_population(self, rows: float, own: SpectralSum) -> Forecast:
        """What is left of a settled sum's bias falls as one over the rows."""
        last, share = self.at(self.horizon), self.horizon / rows
        both = np.array([last[3:6], (own.estimate, own.lower, own.upper)])
        ends = np.array([share, 1 - share]) @ both
        return Forecast.of(rows, last.quantity, last.parameter, ends, last.flag)

    @cached_property
    def horizon(self) -> float:
        """The most rows for which it has a forecast."""
        n, seen = self.sample.n, [laws.whole.seen for laws in self.sample.laws]

        def in_sight(rows: float) -> bool:
            doubt = max(extension.at(rows).doubt for extension in self.extensions)
            return 4 * doubt <= math.log(_WIDEST)

        few_features = all(
            s.complete and s.features <= _FEATURES_IN_SIGHT * len(s.values) for s in seen
        )
        if few_features and in_sight(n * _MULTIPLES[-1] if self.moves else math.inf):
            return math.inf
        return next((n * multiple for multiple in _MULTIPLES[::-1] if in_sight(n * multiple)), n)

    def _ends(self, rows: float) -> tuple[Array, list[str]]:
        """The levels of the estimate, and of ends for what another sample of that size gives."""
        ahead = rows > self.sample.n
        extensions = self.extensions if ahead else self.extensions[:1]
        guesses = [extension.at(rows) for extension in extensions]
        middles = np.array([guess.level for guess in guesses])
        reaches = np.array(list(map(partial(self._reach, rows), extensions, guesses)))
        middle = middles[0] + _COPIES * (middles[-1] - middles[0])
        # Each reading has only its share of the chance, so each alone needs less reach.
        centres = np.append(middles, middle)
        reaches = np.append(_ONE_READING * reaches, np.interp(_COPIES, (0, 1), reaches[[0, -1]]))
        ends = np.array([middle, min(centres - reaches), max(centres + reaches)])
        if rows > extensions[0].read or rows == self.sample.n:
            ends += self._levels - self._levels[0]
        if ahead:
            ends[1] = max(ends[1], min(self._ends(self.sample.n)[0][1], middle))
        raised = {
            "repeats": np.ptp(middles) > _NOTABLE,
            "rehearsal_missed": ahead and abs(extensions[-1].rehearsed()[1]) > _NOTABLE,
        }
        return ends, [flag for flag, is_raised in raised.items() if is_raised]

    def _reach(self, rows: float, extension: Extension, guess: Guess) -> float:
        n = self.sample.n
        first_order = min(self._first_order, _HIDDEN_SPREAD * extension.spread(n))
        sampling = max(guess.sampling, first_order * (rows >= n))
        another = max(extension.spread(rows), first_order * (n / max(rows, n)) ** 0.5)
        return self.sample.quantile * math.hypot(sampling, guess.doubt, another)

    def line(self, rows: float, levels: Array, flags: list[str]) -> Forecast:
        quantity = self.quantity_at(rows)
        if quantity.name not in ("trace", "information_gain") and self.sample.laws:
            # The others count directions, of which there are no more than rows or features.
            features = max(laws.features for laws in self.sample.laws)
            if self.sample.laws[0].whole.rows < self.sample.n:  # rows not read may have more
                features = max(features, self.sample.rank)
            most = min(math.log(min(rows, features)), quantity.most)
            least = -math.inf if quantity.name == "effective_dimension" else 0
            levels = np.clip(levels, least, most)
        ends = levels if quantity.name == "entropy" else quiet_exp(levels)
        if quantity.name == "rank_leaving":
            ends = np.ceil(ends * (1 - 1e-12))
        flag = ", ".join(dict.fromkeys([*flags, *self.flags]))
        return Forecast.of(rows, quantity.name, quantity.parameter, ends, flag)
