"""The object that `estimate_spectrum` returns: the findings at one δ, and what follows."""

import html
import warnings
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array, ratio
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.config.data import DEFAULT_DELTA, Questions
from kbpipe.config.fields import validated
from kbpipe.empirical.answers import components, sums
from kbpipe.empirical.answers.components import Estimate
from kbpipe.empirical.answers.decay import Decay, decay, exponent
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.empirical.answers.forecast import inversion
from kbpipe.empirical.answers.forecast.growth import measure_growth
from kbpipe.empirical.answers.forecast.table import Forecaster
from kbpipe.empirical.answers.landmarks import Landmarks, choose_landmarks, landmark_table
from kbpipe.empirical.answers.loadings import loading_table, measure_loadings, plane
from kbpipe.empirical.answers.relevance import Relevance, relevance
from kbpipe.empirical.answers.ridge import least_ridge, prediction_errors, predictions
from kbpipe.empirical.answers.stability import Angles, resampled_angles, safe_cuts, stability
from kbpipe.empirical.answers.whole import WholeSpectrum, as_solved, exact_spectrum, whole_spectrum
from kbpipe.empirical.answers.words import about_table, cuts_in_words
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.guarantee import PILOT, Guarantee
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.sample import spread_out
from kbpipe.empirical.solvers.dense import dense_eigensystem
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.results.captions import flag_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: An estimated rank whose ends differ by more than this factor is computed exactly.
_VAGUE_RANK = 1.25
#: This many rows of a large array, which is not copied, are watched for changes.
_WATCHED_ROWS = 32


class Spectrum:
    """The eigenvalues of one kernel matrix, their intervals, and what follows from them.

    `estimate_spectrum` makes it. l_i is an eigenvalue of the matrix over n, and λ_i the
    population's. It pickles if its kernel does, as all do but a lambda or a local function.

    Attributes
    ----------
    table
        One row for each i, with the columns of spectrum.parquet.
    info
        A dictionary of what was computed and assumed.
    kernel
        The kernel as fitted, with its width and any column scales. Other rows can share it.
    row_numbers
        The position, from 1, of each fitted row among the rows of the data.
    target_weights, ridge_path
        With a target: its weight on each eigenvector, and the fit at each ridge. Otherwise None.

    Examples
    --------
    >>> import numpy as np
    >>> from kbpipe import estimate_spectrum
    >>> rows = np.random.default_rng(0).standard_normal(500)
    >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
    >>> spectrum.table.eigenvalue.head(4).round(3).tolist()
    [0.616, 0.243, 0.086, 0.03]
    """

    def __init__(
        self,
        findings: Findings,
        questions: Questions,
        system: Eigensystem | None = None,
        remedy: str = PILOT,
    ) -> None:
        # The workflow's findings are complete, and come without the eigensystem and its rows.
        self._findings, self._questions, self._held = findings, questions, system
        self._moments, delta = findings.moments, questions.delta or DEFAULT_DELTA
        self._approximation = Approximation(findings.moments, delta, questions.simultaneous)
        self._guarantee = Guarantee(findings, delta, questions.simultaneous, remedy)
        self._table = self._intervals()
        self._landmarks_by_leftover: dict[float, Landmarks] = {}
        self.table, self.info = self._table.copy(), findings.facts() | self._guarantee.statement()
        ridges = findings.ridge_fit
        self.target_weights = pd.DataFrame(ridges.weights) if ridges else None
        self.ridge_path = pd.DataFrame(ridges.path) if ridges else None
        if system:
            self.kernel = system.sample.fitted_kernel
            self.row_numbers = system.sample.chunk.row_numbers.copy()
            self._checksum = _checksum(system)

    def _intervals(self) -> pd.DataFrame:
        approximation, moments = self._approximation, self._moments
        top, i = moments.top, np.arange(1, moments.top + 1)
        below, above = approximation.interval(approximation.delta / approximation.indices)
        lower, upper = self._guarantee.ends(i)
        estimates = inversion.estimates(approximation, self._findings.inversion)[:top]
        estimates = np.where(estimates < below[:top], below[:top], estimates)
        estimates = np.where(estimates > above[:top], above[:top], estimates)
        for column in (below[:top], above[:top], estimates):
            # No approximate end passes a guaranteed one. An end that is null stays null.
            column[:] = np.where(column < lower, lower, np.where(column > upper, upper, column))
        return pd.DataFrame(
            {
                "i": i,
                "eigenvalue": moments.values[:top],
                "numerical_error": moments.errors[:top],
                "lower": lower,
                "upper": upper,
                "approx_lower": below[:top],
                "approx_upper": above[:top],
                # Of the eigenvalue after the last row's, nothing is known.
                "resolved": (below > np.append(above[1:], np.inf))[:top],
                "flag": approximation.flags()[:top],
                "guarantee": self._guarantee.label,
                "estimate": estimates,
            }
        )

    # Work on the rows that waits until an answer needs it. Each piece depends on no other.

    @property
    def _system(self) -> Eigensystem:
        assert self._held is not None
        if _checksum(self._held) != self._checksum:
            raise InputError(
                "the array has changed since estimate_spectrum read it; a large one is not "
                "copied, so call estimate_spectrum again, or give it a copy"
            )
        return self._held

    @cached_property
    def _whole(self) -> WholeSpectrum:
        return self._findings.whole or whole_spectrum(self._moments, self._system)

    @cached_property
    def _exact(self) -> WholeSpectrum:
        return exact_spectrum(self._system)

    @cached_property
    def _dense(self) -> Eigensystem:
        return dense_eigensystem(self._system.sample)

    @cached_property
    def _overfit(self) -> components.Overfit:
        return self._findings.overfit or components.measure_overfit(self._moments, self._system)

    @cached_property
    def _angles(self) -> Angles:
        return self._findings.angles or resampled_angles(self._moments, self._system)

    @cached_property
    def _loadings(self) -> pd.DataFrame:
        findings = self._findings
        if not (measured := findings.loadings):
            if not self._held or self._held.sample.kernel.is_matrix:
                raise InputError("loadings: a given matrix has no columns to correlate")
            measured = measure_loadings(self._moments, self._system)
        return loading_table(self._approximation, measured, findings.rows.columns)

    @cached_property
    def _relevance(self) -> Relevance | None:
        if self._findings.relevance or not self._findings.ridge_fit:
            return self._findings.relevance
        return relevance(self._system, self._moments.units_of(self._system.sample))

    @cached_property
    def _forecaster(self) -> Forecaster:
        findings, moments, asked = self._findings, self._moments, self._questions
        growth = findings.growth or measure_growth(self._system.sample, moments, findings.ridge_fit)
        own = self._sums(moments.top, asked)
        return Forecaster(self._approximation, asked, self._whole, own, growth, findings.ridge_fit)

    def _landmarks(self, leftover: float | None) -> Landmarks:
        share = self._questions.leftover if leftover is None else leftover
        if not isinstance(share, float) or share not in self._landmarks_by_leftover:
            self._landmarks_by_leftover[share] = choose_landmarks(self._system.sample, share)
        return self._landmarks_by_leftover[share]

    @property
    def _quantile(self) -> float:
        return self._approximation.quantile(self._approximation.delta)

    def _sums(self, truncation: int, questions: Questions) -> list[sums.SpectralSum]:
        return sums.spectral_sums(
            self._approximation, questions, self._whole, self._overfit, truncation
        )

    # Sums over the spectrum.

    def summary(self, truncation: int | None = None) -> pd.DataFrame:
        """Sums over the whole spectrum: this matrix's values, and intervals for the population's.

        Past 2,000 rows, the first call may have to compute further eigenvalues.

        Parameters
        ----------
        truncation
            How many eigenvalues the truncated Vendi score keeps; by default `top`.

        Returns
        -------
        DataFrame
            A row for each `quantity`. `value` and `numerical_error` are this matrix's. `estimate`
            and the approximate ends `lower` and `upper` are the population's; where `flag` says
            unsettled, there is no upper end. `parameter` is the ridge, noise, truncation or
            order.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> table = estimate_spectrum(rows, gamma=0.5, top=8).summary().set_index("quantity")
        >>> table.loc["vendi", ["value", "lower", "upper"]].astype(float).round(1).tolist()
        [2.9, 2.8, 3.2]
        """
        n, truncation = self._moments.n, self._moments.top if truncation is None else truncation
        if not isinstance(truncation, int | np.integer) or not 1 <= truncation <= n:
            raise InputError(f"truncation: must be from 1 to n = {n}, not {truncation!r}")
        table = pd.DataFrame(self._sums(int(truncation), self._questions))
        return table.drop(columns=["bias", "weights"])

    def forecast(self, rows: float | Sequence[float] | None = None) -> pd.DataFrame:
        """The sums that fewer or more rows of the same population would give. It is approximate.

        Fewer rows are measured on subsamples, and more are extrapolated. The first call solves
        subsamples of at most 2,000 rows.

        Parameters
        ----------
        rows
            One or several numbers of rows, where `inf` is the population; by default the
            `forecast` given to `estimate_spectrum`.

        Returns
        -------
        DataFrame
            For each of the `rows` and each `quantity`: its `parameter`, the `estimate`, the
            approximate ends `lower` and `upper` for a new sample of that size, and a `flag`. The
            quantities are those of `summary`, `rank_leaving`, and with a target
            `prediction_error`. Where these rows can't tell, the estimate is null and the flag
            says why.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((100, 200))
        >>> table = estimate_spectrum(rows, "linear").forecast([100, 1000, np.inf])
        >>> table[table.quantity == "vendi"].estimate.round(-1).tolist()
        [80.0, 180.0, 200.0]
        """
        sizes = self._sizes(rows)
        return self._forecaster.table(sizes)

    def _sizes(self, rows: float | Sequence[float] | None) -> list[float]:
        given = None if rows is None else validated(Questions, {"forecast": rows}).forecast
        if not (sizes := given or self._questions.forecast):
            raise InputError("forecast: needs the numbers of rows, as in forecast([1000, 10000])")
        return sizes

    def variance_share(self, q: int) -> Estimate:
        """The share of the total variance that the leading components hold.

        Parameters
        ----------
        q
            How many components, from 1 to `top`.

        Returns
        -------
        Estimate
            This matrix's share, with approximate ends for the population's. It is a number with
            `lower` and `upper`, and unpacks as (value, lower, upper). Its `estimate` is the share
            without its bias, and its `flag` names any reason to doubt the ends.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> round(spectrum.variance_share(2), 3)
        0.859
        """
        return components.variance_share(self._approximation, self._overfit, q)

    def rank_limits(self, leftover: float) -> tuple[int, int]:
        """The two ends of `rank_leaving`, which differ where the solver's error leaves it open.

        The "limits" of the name are these ends.

        Parameters
        ----------
        leftover
            The share of the matrix's trace that may be left out.

        Returns
        -------
        tuple
            The least rank that may be enough, and the least that surely is.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> spectrum.rank_limits(0.05)
        (4, 4)
        """
        moments = self._moments
        with suppress(sums.RankUnknown):
            least, enough = sums.rank_limits(moments, leftover, as_solved(moments))
            if least == enough:
                return least, enough
        least, enough = sums.rank_limits(moments, leftover, self._whole)
        exact_is_possible = self._held and self._whole.quadrature and moments.n <= DENSE_ROWS
        if enough > _VAGUE_RANK * least and exact_is_possible:
            return sums.rank_limits(moments, leftover, self._exact)
        return least, enough

    def rank_leaving(self, leftover: float) -> int:
        """How many components a low-rank approximation of this matrix needs.

        Parameters
        ----------
        leftover
            The share of the matrix's trace that may be left out.

        Returns
        -------
        int
            The least rank that is known to be enough for these rows. More rows may need more.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> spectrum.rank_leaving(0.001)
        8
        """
        least, enough = self.rank_limits(leftover)
        if least < enough:
            message = f"A rank of {enough} is enough, but {least} may be, numerically."
            warnings.warn(message, KbpipeWarning, stacklevel=2)
        return enough

    def effective_dimension(self, ridge: float) -> Estimate:
        """How many directions a ridge fit keeps: Σ l_i/(l_i + ridge) over the whole matrix.

        Parameters
        ----------
        ridge
            On the scale of the l_i. scikit-learn's `alpha` is n·ridge.

        Returns
        -------
        Estimate
            Its ends cover the numerical error only; `summary` has the population's.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> round(spectrum.effective_dimension(0.01), 2)
        4.97
        """
        return sums.effective_dimension(self._moments, ridge, lambda: self._whole)

    def decay(self, first: int | None = None, last: int | None = None) -> Decay:
        """Whether the eigenvalues fall polynomially or exponentially, and how fast.

        Parameters
        ----------
        first, last
            With either, the rate is the exponent of a power law through the `estimate`s over that
            range, whether or not they follow one. By default they are 1 and `top`.

        Returns
        -------
        Decay
            `law`, and its `rate` with the approximate ends `lower` and `upper`, fitted from the
            index `first` to `last`. The law is "unclear" where both fit or neither does, later
            eigenvalues contradict it or level out, or fewer than four are resolved.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> spectrum.decay().law
        'unclear'
        """
        if first is None and last is None:
            return decay(self._approximation, self._table)
        first, last = 1 if first is None else first, self._moments.top if last is None else last
        return exponent(self._approximation, self._findings.inversion, self._table, first, last)

    # Which components, and how many rows, to rely on.

    def stability(self) -> pd.DataFrame:
        """How far the space of the top q components may lie from the population's.

        Returns
        -------
        DataFrame
            For each `q` up to top: `angle`, an approximate upper end in degrees for the largest
            angle between the two spaces, and whether it is `stable`, which is below 30° and
            not within a tie. The angle is null for noise, for a component that rests on few rows or
            units, and past q = 50.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((500, 2))
        >>> spectrum = estimate_spectrum(rows, gamma=0.2, top=6)
        >>> table = spectrum.stability()
        >>> table.angle.round().tolist()
        [4.0, 83.0, 7.0, 87.0, 85.0, 11.0]
        """
        return stability(self._approximation, self._angles)

    @property
    def safe_cuts(self) -> list[int]:
        """The numbers of components whose space is stable, for reading and plotting.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((500, 2))
        >>> spectrum = estimate_spectrum(rows, gamma=0.2, top=6)
        >>> spectrum.safe_cuts
        [1, 3, 6]
        """
        return safe_cuts(self.stability())

    @property
    def resolved_components(self) -> int:
        """How many eigenvalues are resolved before the first that is not, or rests on few rows.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> spectrum.resolved_components
        4
        """
        return components.resolved_components(self._table)

    def loadings(self) -> pd.DataFrame:
        """What each component is: its correlation with each column.

        Returns
        -------
        DataFrame
            For each component `i` and each `column`: the `correlation` in these rows, approximate
            ends `lower` and `upper` for the population's, and a `flag`. It has the `top`
            components, but at most 50, and fewer if the columns are many thousands.
            The signs are those of `transform`. Under the flag tie a single component means
            nothing, and the ends hold for any mix of those that are tied.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((500, 2)) * [3, 1]
        >>> table = estimate_spectrum(rows, "linear", center=True, top=1).loadings()
        >>> table.correlation.abs().round().tolist()
        [1.0, 0.0]
        """
        return self._loadings.copy()

    @property
    def relevant_dimension(self) -> int | None:
        """How many leading components predict the target best; None without a target.

        It is chosen by leave-one-out among all the components, not only the `top`. It is 0 where
        none predicts better than the mean does.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((300, 6)) * [32, 16, 8, 4, 2, 1]
        >>> y = rows[:, 2] + np.random.default_rng(1).standard_normal(300)
        >>> estimate_spectrum(rows, "linear", center=True, target=y, top=2).relevant_dimension
        3
        """
        return self._relevance.dimension if self._relevance else None

    @property
    def component_path(self) -> pd.DataFrame | None:
        """The evidence for `relevant_dimension`; None without a target.

        For each number of `components` that was tried: the `leave_one_out` error of a least-squares
        fit to them, its `standard_error`, and for class labels the share `misclassified`. With 0
        components it is that of the mean. Among tied eigenvalues the error is too low.

        Examples
        --------
        >>> from kbpipe import estimate_spectrum
        >>> fit = estimate_spectrum([0, 1, 2, 3], "linear", center=True, target=[1, 3, 5, 7])
        >>> fit.component_path.leave_one_out.round(2).tolist()
        [8.89, 0.0]
        """
        return pd.DataFrame(self._relevance.path) if self._relevance else None

    def rows_needed(self, i: int, precision: float = 0.1, guaranteed: bool = False) -> float:
        """About how many rows would narrow the interval of λ_i to a given precision.

        Parameters
        ----------
        i
            The index, from 1.
        precision
            How far each end may lie from λ_i, as a share of it.
        guaranteed
            Plan for the guaranteed interval, not the approximate one.

        Returns
        -------
        float
            An extrapolation from these rows, which allows for the bias and for any tie. It is
            infinite for an eigenvalue that these rows can't tell from 0.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> spectrum.rows_needed(2, precision=0.05)
        858
        """

        def ends_from(rows: int) -> Array:
            if self._guarantee.label == "none":
                raise InputError(self._guarantee.reasons[0])
            return self._guarantee.ends(np.array([i]), rows)

        return components.rows_needed(
            self._approximation, i, precision, ends_from if guaranteed else None
        )

    def landmarks(self, leftover: float | None = None) -> Array:
        """Few rows whose Nyström approximation leaves at most a given share of the trace.

        They approximate the uncentred kernel, as inducing points do, even with `center`.

        Parameters
        ----------
        leftover
            The share of the trace that may be left; by default the one given to
            `estimate_spectrum`.

        Returns
        -------
        ndarray
            Positions, from 0, in the data as it was given, in the order in which they were chosen.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((500, 2))
        >>> spectrum = estimate_spectrum(rows, gamma=0.2, top=6)
        >>> rows[spectrum.landmarks(0.01)].shape
        (14, 2)
        """
        return self._landmarks(leftover).row_numbers - 1

    def landmark_gain(self, leftover: float | None = None) -> dict[str, float | None]:
        """How many `landmarks` are needed, beside how many rows drawn uniformly at random.

        Parameters
        ----------
        leftover
            The share of the trace that may be left; by default the one given to
            `estimate_spectrum`.

        Returns
        -------
        dict
            `landmarks`, their number; `left`, the share that they leave; and `uniform`, the median
            number of random rows needed, or None if that is past `max_rank`.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((500, 2))
        >>> spectrum = estimate_spectrum(rows, gamma=0.2, top=6)
        >>> gain = spectrum.landmark_gain(0.01)
        >>> gain["landmarks"], gain["uniform"]
        (14, 17)
        """
        chosen = self._landmarks(leftover)
        return {"landmarks": len(chosen.positions), "left": chosen.left, "uniform": chosen.uniform}

    def landmark_curve(self, leftover: float | None = None) -> pd.DataFrame:
        """The share of the trace that is left after each of the `landmarks`.

        Parameters
        ----------
        leftover
            The share of the trace that may be left; by default the one given to
            `estimate_spectrum`.

        Returns
        -------
        DataFrame
            `count`, the landmark's `position`, the share `left`, and `uniform_left`, the median
            share that as many random rows leave.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((500, 2))
        >>> spectrum = estimate_spectrum(rows, gamma=0.2, top=6)
        >>> spectrum.landmark_curve(0.01).left.head(3).round(2).tolist()
        [0.43, 0.3, 0.19]
        """
        table = landmark_table(self._landmarks(leftover))
        return table.assign(row=table.row - 1).rename(columns={"row": "position"})

    # Scores and predictions for any rows.

    def transform(self, data: Any = None) -> Array:
        """The kernel PCA scores.

        Parameters
        ----------
        data
            New rows with the same columns; by default the fitted ones.

        Returns
        -------
        ndarray
            Of shape (rows, top). A component that is rounding noise has the score 0.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> spectrum.transform([[0.0]])[:, 0].round(3).tolist()
        [0.957]
        """
        return self._system.scores(self._seen_rows(data))

    def predict(self, data: Any = None, ridge: float | None = None) -> Array:
        """Kernel ridge predictions of the `target`.

        Parameters
        ----------
        data
            New rows with the same columns; by default the fitted ones.
        ridge
            By default the one with the least leave-one-out error. For one that is too small for
            the solver's factor, the whole matrix is solved.

        Returns
        -------
        ndarray
            One prediction for each row: a number, or for class labels the likeliest class.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> x, noise = np.random.default_rng(0).standard_normal((2, 200))
        >>> fit = estimate_spectrum(np.column_stack([x, np.sin(x) + noise / 10]), target="2")
        >>> fit.predict([[1.0]]).round(2).tolist()
        [0.84]
        """
        system, ridge = self._solved_for(ridge)
        fitted, classes = (
            predictions(system, self._seen_rows(data), ridge),
            system.sample.chunk.classes,
        )
        return np.array(classes)[fitted.argmax(axis=1)] if classes else fitted[:, 0]

    def predict_error(self, data: Any = None, ridge: float | None = None) -> Array:
        """The numerical error of `predict`: how far it may lie from the exact kernel ridge fit.

        It says nothing of how far a prediction lies from the truth; `ridge_path` does.

        Parameters
        ----------
        data, ridge
            As in `predict`.

        Returns
        -------
        ndarray
            One upper bound for each row. For class labels, it holds for the score of each class.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> x, noise = np.random.default_rng(0).standard_normal((2, 3000))
        >>> fit = estimate_spectrum(x, target=np.sin(x) + noise / 10)
        >>> fit.info["solver"], bool(fit.predict_error([[1.0]], ridge=1e-4)[0] < 1e-5)
        ('cholesky', True)
        """
        system, ridge = self._solved_for(ridge)
        return prediction_errors(system, self._seen_rows(data), ridge)

    def _solved_for(self, ridge: float | None) -> tuple[Eigensystem, float]:
        if (ridges := self._findings.ridge_fit) is None:
            raise InputError("predict needs a target")
        system, ridge = (
            self._system,
            checked_ridge(ridges.best()["ridge"] if ridge is None else ridge),
        )
        if system.all_scores and ridge < (least := least_ridge(system)):
            if system.sample.n > DENSE_ROWS:
                remedy = "raise max_rank, or " * (system.limited_by == "max_rank")
                raise InputError(
                    f"ridge: the solver resolves none below {least:.2g}; {remedy}take a random "
                    f"subset of at most {DENSE_ROWS:,} rows"
                )
            system = self._dense
        if ridge < (least := 10 * system.rounding):
            raise InputError(f"ridge: below {least:.2g} the fit is rounding; try standardize")
        return system, ridge

    def _seen_rows(self, data: Any) -> Array:
        return self._system.sample.rows if data is None else self._system.sample.new_rows(data)

    # For people to read.

    def plot(self) -> "Figure":
        """The eigenvalues with both intervals, above the stability of each cut.

        Returns
        -------
        matplotlib.figure.Figure
            As wide as a journal's column. A notebook shows it, and `savefig` writes it. Its
            `caption` is text, and is not drawn.

        Examples
        --------
        >>> from kbpipe import estimate_spectrum
        >>> estimate_spectrum([0, 1, 2, 4], gamma=0.5).plot().axes[0].get_ylabel()
        'eigenvalue'
        """
        return drawn("spectrum", self._parts())

    def plot_scores(self) -> "Figure":
        """The rows in the plane of the first two components, and whether that plane is stable.

        They are coloured by the target, or else by their groups. At most 3,000 are drawn.

        Returns
        -------
        matplotlib.figure.Figure
            As from `plot`.

        Examples
        --------
        >>> from kbpipe import estimate_spectrum
        >>> rows = [[0, 1], [0, -1], [3, 0], [-3, 0]]
        >>> estimate_spectrum(rows, "linear", center=True).plot_scores().axes[0].get_xlabel()
        'component 1 (90% of the variance)'
        """
        return drawn("scores", self._parts() | self._plane_parts())

    def plot_loadings(self) -> "Figure":
        """The first three components, each with the ten columns that correlate most with it.

        Returns
        -------
        matplotlib.figure.Figure
            As from `plot`.

        Examples
        --------
        >>> from kbpipe import estimate_spectrum
        >>> estimate_spectrum([0, 1, 2, 4], gamma=0.5, top=1).plot_loadings().axes[0].get_xlabel()
        'correlation with the score'
        """
        return drawn("loadings", {"loadings": self._loadings, "facts": self._facts()})

    def plot_prediction(self) -> "Figure":
        """The target's leave-one-out error against the number of components, and against the ridge.

        Returns
        -------
        matplotlib.figure.Figure
            As from `plot`.

        Examples
        --------
        >>> from kbpipe import estimate_spectrum
        >>> fit = estimate_spectrum([0, 1, 2, 4], gamma=0.5, target=[1, 3, 5, 7])
        >>> fit.plot_prediction().axes[0].get_xlabel()
        'components kept'
        """
        if not (parts := self._target_parts()):
            raise InputError("plot_prediction needs a target")
        return drawn("prediction", parts)

    def plot_forecast(self, rows: float | Sequence[float] | None = None) -> "Figure":
        """The chief sums against the rows: measured, rehearsed, and forecast with their band.

        Parameters
        ----------
        rows
            As in `forecast`.

        Returns
        -------
        matplotlib.figure.Figure
            As from `plot`.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal((60, 80))
        >>> estimate_spectrum(rows, "linear").plot_forecast(600).axes[0].get_ylabel()
        'Vendi score'
        """
        curves = self._forecaster.curves(self._sizes(rows))
        return drawn("forecast", {"curves": curves, "facts": self._facts()})

    # The tables that figures and slim tables are made from.

    def _facts(self) -> pd.DataFrame:
        keys = ("n", "center", "delta", "simultaneous", "guarantee")
        return pd.DataFrame([{key: self.info[key] for key in keys}])

    def _parts(self) -> dict[str, pd.DataFrame]:
        about, facts = about_table(self._findings, self._guarantee.statement()), self._facts()
        return {"table": self._table, "about": about, "facts": facts, "stability": self.stability()}

    def _plane_parts(self) -> dict[str, pd.DataFrame]:
        shown, moments = self._findings.plane or plane(self._system), self._moments
        first, second = ratio(np.maximum(moments.values[:2], 0), np.array(moments.trace))
        about = {"coloured_by": shown.name, "first_share": first, "second_share": second}
        scores = pd.DataFrame(shown.scores, columns=["first", "second"])
        return {"scores": scores.assign(colour=shown.colours), "plane": pd.DataFrame([about])}

    def _target_parts(self) -> dict[str, pd.DataFrame]:
        if not ((ridges := self._findings.ridge_fit) and self._relevance):
            return {}
        facts = {"relevant_dimension": self._relevance.dimension, "checksum": ridges.checksum}
        return {
            "facts": self._facts().assign(**facts),
            "weights": pd.DataFrame(ridges.weights),
            "ridge": pd.DataFrame(ridges.path),
            "components": pd.DataFrame(self._relevance.path),
            "unit_errors": pd.DataFrame({"error": ridges.unit_errors}),
        }

    def __repr__(self) -> str:
        from kbpipe.render.tables import plain_text  # so that no job of the workflow depends on it

        heading, legend = self._captions()
        return "\n".join([*heading, plain_text(self._brief_table()), *legend])

    def _repr_html_(self) -> str:
        heading, legend = ("<br>".join(map(html.escape, lines)) for lines in self._captions())
        table = self._brief_table().to_html(index=False, border=0, max_rows=60)
        return f"<div><p>{heading}</p>{table}<p><small>{legend}</small></p></div>"

    def _captions(self) -> tuple[list[str], list[str]]:
        info = self.info
        centred = ", centred" * info["center"]
        heading = [
            f"Spectrum of {info['n']:,} rows under k(x,y) = {info['formula']}{centred}",
            f"Safe cuts, for reading and plotting: {cuts_in_words(self.stability())}",
        ]
        scope = " for all indices at once" * info["simultaneous"]
        level = f"{100 * (1 - info['delta']):.10g}% intervals for the population{scope}."
        legend = [f"{level} Guarantee: {info['guarantee']}.", *info["reasons"]]
        return heading, [*legend, *filter(None, [flag_key(self.table.flag)])]

    def _brief_table(self) -> pd.DataFrame:
        from kbpipe.render.tables import cell_text

        def ends(prefix: str) -> list[str]:
            pairs = self.table[[f"{prefix}lower", f"{prefix}upper"]].to_numpy()
            texts = ((cell_text(float(lower)), cell_text(float(upper))) for lower, upper in pairs)
            return [f"{a} to {b}" if b else a and f"at least {a}" for a, b in texts]

        brief = self.table[["i", "eigenvalue"]].assign(
            approximate=ends("approx_"), guaranteed=ends("")
        )
        return brief.assign(flag=self.table.flag)


def drawn(kind: str, parts: dict[str, pd.DataFrame]) -> "Figure":
    from kbpipe.render.style import dataset_figure  # Matplotlib is slow to import

    return dataset_figure(kind, parts)


def _checksum(system: Eigensystem) -> int:
    return zlib.crc32(spread_out(system.sample.rows, _WATCHED_ROWS).tobytes())
