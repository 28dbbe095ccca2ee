"""The methods of a `Spectrum` that sum over its eigenvalues, or fit a law to them."""

import warnings

from kbpipe.api.fitted import Fitted
from kbpipe.base.errors import KbpipeWarning
from kbpipe.empirical.answers import components, totals
from kbpipe.empirical.answers.decay import Decay, decay
from kbpipe.empirical.answers.estimate import Estimate


class SumAnswers(Fitted):
    def variance_share(self, q: int) -> Estimate:
        """The share of the total variance that the leading components hold.

        Parameters
        ----------
        q
            How many components, from 1 to `top`.

        Returns
        -------
        Estimate
            This matrix's share, with approximate limits on the population's. It is a number with
            `lower` and `upper`, and unpacks as (value, lower, upper). Its `estimate` is the share
            without its bias, on which the interval is centred.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> round(spectrum.variance_share(2), 3)
        0.859
        """
        return components.variance_share(self._inference, q)

    def rank_limits(self, leftover: float) -> tuple[int, int]:
        """Limits on `rank_leaving`, which differ where the solver's error leaves it open.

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
        return totals.rank_limits(self._inference, leftover)

    def rank_leaving(self, leftover: float) -> int:
        """How many components a low-rank approximation of this matrix needs.

        Parameters
        ----------
        leftover
            The share of the matrix's trace that may be left out.

        Returns
        -------
        int
            The least rank that is known to be enough.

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
            message = f"A rank of {enough} is enough, but {least} may be; lower tol or raise top."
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
            Its limits cover the numerical error only.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> round(spectrum.effective_dimension(0.01), 2)
        4.97
        """
        return totals.effective_dimension(self._inference, ridge)

    def decay(self) -> Decay:
        """Whether the eigenvalues fall polynomially or exponentially, and how fast.

        Returns
        -------
        Decay
            `law`, and its `rate` with the approximate limits `lower` and `upper`. The law is
            "unclear" where both fit or neither does, or fewer than four eigenvalues are resolved.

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
