"""The methods of a `Spectrum` that say which components, and how many rows, to rely on."""

from kbpipe.api.fitted import Fitted
from kbpipe.empirical.answers import components


class ComponentAnswers(Fitted):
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
