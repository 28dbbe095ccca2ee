"""The object that `estimate_spectrum` returns."""

import html
from typing import TYPE_CHECKING, Any

import pandas as pd

from kbpipe.api.component_answers import ComponentAnswers
from kbpipe.api.sum_answers import SumAnswers
from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.filter import checked_ridge
from kbpipe.empirical.answers.words import cuts_in_words, flag_key
from kbpipe.empirical.inference import Inference
from kbpipe.empirical.model import Model
from kbpipe.empirical.presentation import basic_parts
from kbpipe.render.tables import cell_text, plain_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Spectrum(SumAnswers, ComponentAnswers):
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
        super().__init__(inference, model)
        self.table, self.info = inference.table.copy(), inference.info
        self.kernel, self.row_numbers = model.kernel, model.row_numbers
        target = inference.findings.target
        self.target_weights = target.weights if target else None
        self.ridge_path = target.ridge if target else None

    def __repr__(self) -> str:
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
            f"Spectrum of {info['n']:,} rows, {info['formula']}{centred}",
            f"Safe cuts, for reading and plotting: {cuts_in_words(self.stability())}",
        ]
        scope = " for all indices at once" * info["simultaneous"]
        level = f"{100 * (1 - info['delta']):.10g}% intervals for the population{scope}."
        legend = [f"{level} Guarantee: {info['guarantee']}.", *info["reasons"]]
        return heading, [*legend, *filter(None, [flag_key(self.table.flag)])]

    def _brief_table(self) -> pd.DataFrame:
        def ends(prefix: str) -> list[str]:
            pairs = self.table[[f"{prefix}lower", f"{prefix}upper"]].to_numpy()
            texts = ((cell_text(float(lower)), cell_text(float(upper))) for lower, upper in pairs)
            return [f"{a} to {b}" if b else a and f"at least {a}" for a, b in texts]

        own = self.table[["i", "eigenvalue"]].assign(
            approximate=ends("approx_"), guaranteed=ends("")
        )
        return own.assign(flag=self.table.flag)

    def plot(self) -> "Figure":
        """The eigenvalues with both intervals, above the stability of each cut.

        Returns
        -------
        matplotlib.figure.Figure
            A notebook shows it, and `savefig` writes it.

        Examples
        --------
        >>> from kbpipe import estimate_spectrum
        >>> estimate_spectrum([0, 1, 2, 4], gamma=0.5).plot().axes[0].get_ylabel()
        'eigenvalue'
        """
        from kbpipe.render.dataset import spectrum_figure  # Matplotlib is slow to import
        from kbpipe.render.style import themed

        with themed():
            parts = basic_parts(self._inference) | {"stability": self.stability()}
            return spectrum_figure(parts, "")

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
