"""The methods of a `Spectrum` that say which components, and how many rows, to rely on."""

from functools import cached_property

import pandas as pd

from kbpipe.api.fitted import Fitted
from kbpipe.base.arrays import Array
from kbpipe.empirical.answers import components
from kbpipe.empirical.answers.landmarks import Landmarks, choose_landmarks, landmark_curve
from kbpipe.empirical.answers.stability import Angles, resampled_angles, safe_cuts, stability


class ComponentAnswers(Fitted):
    @cached_property
    def _angles(self) -> Angles:
        return resampled_angles(self._inference.findings, self._model)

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
        return stability(self._inference, self._angles)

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
        return components.resolved_components(self._inference)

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
        return components.rows_needed(self._inference, i, precision, guaranteed)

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
        return self._model.row_numbers[self._landmarks(leftover).positions] - 1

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
        return landmark_curve(self._landmarks(leftover)).assign(position=self.landmarks(leftover))

    @cached_property
    def _chosen(self) -> dict[float, Landmarks]:
        return {}

    def _landmarks(self, leftover: float | None) -> Landmarks:
        share = self._inference.questions.leftover if leftover is None else leftover
        if not isinstance(share, float) or share not in self._chosen:
            self._chosen[share] = choose_landmarks(self._model.problem, share)
        return self._chosen[share]
