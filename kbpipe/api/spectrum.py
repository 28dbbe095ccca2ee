"""The object that `estimate_spectrum` returns."""

import warnings
from typing import Any

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.empirical.answers import components, totals
from kbpipe.empirical.answers.decay import Decay, decay
from kbpipe.empirical.answers.estimate import Estimate
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.model import Model


class Spectrum:
    """The eigenvalues of one kernel matrix, their intervals, and what follows from them.

    `estimate_spectrum` makes it. l_i is an eigenvalue of the matrix over n, and λ_i the
    population's.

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

    def __init__(self, inference: Inference, model: Model) -> None:
        self._inference, self._model = inference, model
        self.table, self.info = inference.table.copy(), inference.info
        self.kernel, self.row_numbers = model.kernel, model.row_numbers
        target = inference.findings.target
        self.target_weights = target.weights if target else None
        self.ridge_path = target.ridge if target else None

    def __repr__(self) -> str:
        return f"Spectrum of {self.info['n']:,} rows, {self.info['formula']}\n{self.table}"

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
        return components.resolved_components(self._inference)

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

    def rows_needed(self, i: int, precision: float = 0.1, guaranteed: bool = False) -> float:
        """About how many rows would narrow the interval of λ_i to a given precision.

        Parameters
        ----------
        i
            The index, from 1.
        precision
            How far each limit may lie from λ_i, as a share of it.
        guaranteed
            Plan for the guaranteed interval, not the approximate one.

        Returns
        -------
        float
            An extrapolation from these rows; infinite for an eigenvalue that is noise.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> rows = np.random.default_rng(0).standard_normal(500)
        >>> spectrum = estimate_spectrum(rows, gamma=0.5, top=8)
        >>> spectrum.rows_needed(2, precision=0.05)
        799
        """
        return components.rows_needed(self._inference, i, precision, guaranteed)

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
        return self._model.scores(data)

    def predict(self, data: Any = None, ridge: float | None = None) -> Array:
        """Kernel ridge predictions of the `target`.

        Parameters
        ----------
        data
            New rows with the same columns; by default the fitted ones.
        ridge
            By default the one with the least leave-one-out error.

        Returns
        -------
        ndarray
            One prediction for each row.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import estimate_spectrum
        >>> x, noise = np.random.default_rng(0).standard_normal((2, 200))
        >>> fit = estimate_spectrum(np.column_stack([x, np.sin(x) + noise / 10]), target="2")
        >>> fit.predict([[1.0]]).round(2).tolist()
        [0.84]
        """
        if self.ridge_path is None:
            raise InputError("predict needs a target")
        if ridge is None:
            ridge = self.ridge_path.ridge[self.ridge_path.leave_one_out.idxmin()]
        if checked_ridge(ridge) < (least := 10 * self._inference.moments.rounding):
            raise InputError(f"ridge: below {least:.2g} the fit is rounding; try standardize")
        return self._model.predictions(data, ridge)
