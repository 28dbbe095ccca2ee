"""The methods of a `Spectrum` that sum over its eigenvalues, or fit a law to them."""

import warnings
from contextlib import suppress
from functools import cached_property

import pandas as pd

from kbpipe.api.fitted import Fitted
from kbpipe.base.errors import KbpipeWarning
from kbpipe.base.limits import DENSE_ROWS
from kbpipe.empirical.answers import shares, sums, totals
from kbpipe.empirical.answers.decay import Decay, decay
from kbpipe.empirical.answers.estimate import Estimate
from kbpipe.empirical.answers.whole import WholeSpectrum, exact_spectrum, whole_spectrum

#: An estimated rank whose ends differ by more than this factor is computed exactly.
_VAGUE_RANK = 1.25
#: The solver's own values answer where they enclose a sum within this share of itself.
_CLOSE = 1e-6


class SumAnswers(Fitted):
    @cached_property
    def _whole(self) -> WholeSpectrum:
        return whole_spectrum(self._inference.findings, self._model)

    @cached_property
    def _overfit(self) -> shares.Overfit:
        model = self._model
        return shares.measure_overfit(self._inference.moments, model.problem, model.found)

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
            unsettled, there is no upper end. `parameter` is the ridge, noise or truncation.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> table = estimate_spectrum(rows, gamma=0.5, top=8).summary().set_index("quantity")
        >>> table.loc["vendi", ["value", "lower", "upper"]].astype(float).round(1).tolist()
        [2.9, 2.8, 3.2]
        """
        truncation = sums.checked_truncation(self._inference, truncation)
        return sums.summary(self._inference, self._whole, self._overfit, truncation)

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
        return shares.variance_share(self._inference, self._overfit, q)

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
        with suppress(totals.RankUnknown):
            least, enough = totals.rank_limits(self._inference, leftover)
            if least == enough:
                return least, enough
        least, enough = totals.rank_limits(self._inference, leftover, self._whole)
        exact_is_possible = self._whole.quadrature and self._inference.moments.n <= DENSE_ROWS
        if enough > _VAGUE_RANK * least and exact_is_possible:
            self._whole = exact_spectrum(self._model)
            return totals.rank_limits(self._inference, leftover, self._whole)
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
        first = totals.dimension_ends(self._inference, ridge, None)
        whole = None if first.upper - first.lower <= _CLOSE * first.lower else self._whole
        return totals.effective_dimension(self._inference, ridge, whole)

    def decay(self) -> Decay:
        """Whether the eigenvalues fall polynomially or exponentially, and how fast.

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
        return decay(self._inference)
