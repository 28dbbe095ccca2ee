"""Two samples, or two models of the same items, compared."""

import textwrap
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kbpipe.api.estimate import KernelChoice, request_from, sorts_keywords
from kbpipe.api.spectrum import Spectrum, drawn
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.config.data import GIVEN_LABELS, Questions
from kbpipe.empirical.answers.alignment import alignment
from kbpipe.empirical.answers.components import Estimate
from kbpipe.empirical.answers.forecast.growth import CommonSize, at_common_size
from kbpipe.empirical.answers.ratios import (
    common_ratio,
    eigenvalue_ratios,
    forecast_ratios,
    sum_ratios,
)
from kbpipe.empirical.answers.sums import asked_quantities
from kbpipe.empirical.answers.words import ends_in_words, verdict_of_test
from kbpipe.empirical.contrast import NAMES, Comparison, GivenSide, compare_pair
from kbpipe.empirical.guarantee import OTHER_ROWS
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.readers.groups import column_or_labels
from kbpipe.results.captions import flag_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINTED_ALIGNMENT_ROWS = 1500


class Contrast:
    """How the spectrum of a sample B differs from that of a sample A. `contrast` makes it.

    Attributes
    ----------
    table
        One row for each i. `ratio` is B's eigenvalue over A's, each without its bias; `lower` and
        `upper` are the ends of an approximate interval for the populations' ratio; `flag` holds
        either side's flags. A ratio of numerical noise is null, and so is one that the samples'
        sizes alone would move.
    p_value
        Small if the populations differ in how they vary; None where the test doesn't apply.
    note
        How the test was made, or why it was not.
    first, second
        The `Spectrum` of A and of B.

    Examples
    --------
    >>> import numpy as np
    >>> from kbpipe import contrast
    >>> rows = np.random.default_rng(0).standard_normal((200, 2)) * [3, 1]
    >>> contrast(rows, 2 * rows, "linear", paired=True, top=2).table.ratio.round(3).tolist()
    [4.0, 4.0]
    """

    def __init__(
        self,
        comparison: Comparison,
        side: int,
        questions: Questions,
        systems: Sequence[Eigensystem | None] = (None, None),
        paired: bool = False,
    ) -> None:
        # Of the comparison's sides, the first is A, and the one at `side` is B.
        both = comparison.sides[0], comparison.sides[side]
        self.first, self.second = (
            Spectrum(findings, questions, system, OTHER_ROWS)
            for findings, system in zip(both, systems, strict=True)
        )
        self._moments, self._questions = [findings.moments for findings in both], questions
        self._link, test = comparison.links[side - 1], comparison.tests[side - 1]
        self._paired = paired
        self._stored = comparison.common[side - 1] if comparison.common else None
        self.table = eigenvalue_ratios(
            self._moments, [self.first.table, self.second.table], self._link
        )
        self.p_value, self.note = test.p_value, test.note

    @cached_property
    def alignment(self) -> Estimate | None:
        """How alike A and B place the same items, from 0 to 1. None unless they are `paired`.

        It is the centred kernel alignment (CKA) without its bias, and so may fall a little below
        0. It unpacks as (estimate, lower, upper), whose ends are approximate. Of more than 4,000
        rows it reads a random part.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import contrast
        >>> a, b = np.random.default_rng(0).standard_normal((2, 100, 500))
        >>> round(abs(contrast(a, b, "linear", paired=True).alignment), 1)
        0.0
        >>> round(contrast(a, a[:, ::-1], "linear", paired=True).alignment, 1)
        1.0
        """
        if not self._paired:
            return None
        samples = [side._system.sample for side in (self.first, self.second)]
        # Of a series, the longer blocks serve both sides.
        coarser = min((self.first, self.second), key=lambda side: side._moments.units)
        heavy = any("heavy_tails" in side._table.flag[0] for side in (self.first, self.second))
        return alignment(samples, coarser._moments.units_of(samples[0]), coarser._quantile, heavy)

    def __repr__(self) -> str:
        first, second = self.first.info, self.second.info
        test = "" if self.p_value is None else verdict_of_test(self.p_value, first["delta"])
        key = flag_key(self.table.flag)
        with suppress(InputError):  # printing is quick, and works after an array has changed
            if first["n"] <= _PRINTED_ALIGNMENT_ROWS and (aligned := self.alignment) is not None:
                ends = ends_in_words(aligned.lower, aligned.upper, aligned.flag)
                test = f"Their alignment (CKA without its bias) is {ends}. {test}".strip()
        lines = [
            f"B ({second['n']:,} rows) beside A ({first['n']:,} rows), "
            f"under k(x,y) = {first['formula']}" + ", centred" * first["center"],
            "Ratios of B's eigenvalues to A's, "
            f"with approximate {100 * (1 - first['delta']):g}% intervals"
            + " for all at once"
            * first["simultaneous"],
            self.table.to_string(index=False, float_format="{:.4g}".format, max_rows=60),
            *(textwrap.fill(text, 100) for text in (key, f"{test} {self.note}".strip()) if text),
        ]
        return "\n".join(line.rstrip() for line in "\n".join(lines).splitlines())

    def summary(self) -> pd.DataFrame:
        """The ratios of the sums over the spectrum, B's over A's.

        A sum that is flagged `unsettled` still grows with the rows, so it is compared at a common
        size: that of the smaller sample, or 2,000 rows if both are larger and unequal. With
        `noise`, both sides have A's ridge σ²/n. With `forecast`, the ratios of the two forecasts
        follow. All the ends are approximate.

        Returns
        -------
        DataFrame
            With the columns quantity, ratio, lower, upper, flag and `rows`: the size at which the
            sum is compared, or null for the populations.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import contrast
        >>> rows = np.random.default_rng(0).standard_normal((200, 2)) * [3, 1]
        >>> sums = contrast(rows, 2 * rows, "linear", paired=True).summary()
        >>> sums.set_index("quantity").ratio[["trace", "vendi"]].round(3).tolist()
        [4.0, 1.0]
        """
        (first, second), asked = self._moments, self._questions
        # A sum at another ridge would be another quantity.
        noise = asked.noise and asked.noise * second.n / first.n
        same_ridge = asked.model_copy(update={"noise": noise})
        top = min(first.top, second.top)
        sums = [self.first._sums(top, asked), self.second._sums(top, same_ridge)]
        absolute, of_shares = asked_quantities(asked, first.n, top)
        quantile = max(side._quantile for side in (self.first, self.second))

        def unsettled(place: int, values: list[float]) -> dict[str, Any]:
            quantity = (absolute + of_shares)[place]
            return common_ratio(self._common, quantity, values, first.n == second.n, quantile)

        tables = [sum_ratios(sums, self._link, unsettled)]
        if asked.forecast:
            tables.append(forecast_ratios([self.first.forecast(), self.second.forecast()]))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def _common(self) -> CommonSize:
        sides = self.first, self.second
        return self._stored or at_common_size([s._system.sample for s in sides], self._moments)

    def plot(self) -> "Figure":
        """The two spectra over each other, and their ratios.

        Returns
        -------
        matplotlib.figure.Figure
            As from `Spectrum.plot`.

        Examples
        --------
        >>> import numpy as np
        >>> from kbpipe import contrast
        >>> a, b = np.random.default_rng(0).standard_normal((2, 100))
        >>> [axes.get_ylabel() for axes in contrast(a, b, top=4).plot().axes]
        ['eigenvalue', 'ratio of eigenvalues']
        """
        return drawn("contrast", _figure_parts(NAMES, [self]) | {"facts": self.first._facts()})


@sorts_keywords
def contrast(
    A: Any,
    B: Any,
    kernel: KernelChoice = "rbf",
    *,
    paired: bool = False,
    kernel_params: dict[str, Any] | None = None,
    top: int = 20,
    center: bool = False,
    standardize: bool = False,
    columns: str | Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    groups: Any = None,
    series: bool | int = False,
    drop_missing: bool = False,
    diagonal_bound: float | None = None,
    rounding: float | None = None,
    delta: float | None = None,
    simultaneous: bool = False,
    interval: str = "auto",
    ridge: float | Sequence[float] | None = None,
    noise: float | None = None,
    leftover: float = 0.05,
    precision: float = 0.1,
    vendi_order: float | Sequence[float] | None = None,
    forecast: float | Sequence[float] | None = None,
    solver: str = "auto",
    tol: float = 0.01,
    max_rank: int = 2000,
    max_passes: int = 12,
    seed: int = 0,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip_rows: int | None = None,
    missing: str | Sequence[str] = (),
    encoding: str = "utf-8-sig",
    **parameters: Any,
) -> Contrast:
    """Compares two spectra under one kernel, whose width and scales come from the pooled rows.

    Parameters
    ----------
    A, B
        Each an array, a DataFrame or a file's path. Named columns are matched by name.
    kernel, kernel_params
        As in `estimate_spectrum`.
    paired
        Row j of A and row j of B are the same item. They may then differ in their columns; each
        side gets its own scaling and default or median width, and there is no test. The result
        has their `alignment`.
    groups
        A column's name, a pair of arrays of labels, or one array if `paired`. A label that occurs
        on both sides is one group.
    series
        Each side is a stationary series in order. Unless `paired`, the two are independent.
    drop_missing
        Leave out rows with missing values; if `paired`, from both sides.
    top, center, standardize, columns, categorical, diagonal_bound, rounding
        As in `estimate_spectrum`.
    delta, simultaneous, interval, ridge, noise, leftover, precision, vendi_order
        Likewise.
    forecast
        Further numbers of rows at which `summary` compares the sums.
    solver, tol, max_rank, max_passes, seed
        Likewise. The seed also draws the permutations.
    header, delimiter, decimal, skip_rows, missing, encoding
        How text files are read.
    **parameters
        The kernel's own, such as gamma.

    Returns
    -------
    Contrast
        With the ratios of the eigenvalues, and a test of "both have the same operator".

    Examples
    --------
    >>> import numpy as np
    >>> a, b = np.random.default_rng(0).standard_normal((2, 300))
    >>> found = contrast(a, 2 * b, gamma=0.5, top=3)
    >>> found.p_value, bool(found.table.upper[0] < 1)
    (0.001, True)
    """
    keys = dict(locals())
    for key in ("A", "B", "paired", "groups", "parameters"):
        del keys[key]
    if paired not in (True, False):
        raise InputError(f"paired: must be True or False, not {paired!r:.60}")
    given = []
    for data, its_groups in zip((A, B), _each_sides(groups, paired), strict=True):
        column, labels = column_or_labels(its_groups, data)
        request = request_from(**keys, groups=column if labels is None else GIVEN_LABELS)
        given.append(GivenSide(data, request, labels))
    comparison, systems = compare_pair(given, bool(paired))
    for name, side in zip(NAMES, comparison.sides, strict=True):
        for message in side.warnings:
            warnings.warn(f"{name}: {message}", KbpipeWarning, stacklevel=3)
    return Contrast(comparison, 1, request, systems, bool(paired))


def _each_sides(groups: Any, paired: bool) -> Sequence[Any]:
    """The groups of A and those of B."""
    if isinstance(groups, str) or not hasattr(groups, "__len__"):
        return groups, groups
    is_pair = isinstance(groups, tuple | list) and len(groups) == 2
    if is_pair and all(hasattr(side, "__len__") for side in groups):
        return tuple(groups)
    if not paired:
        raise InputError("groups: must be a column's name, or a pair: A's labels and B's labels")
    return groups, groups


def contrast_parts(levels: Comparison, questions: Questions) -> dict[str, pd.DataFrame]:
    """Each level against the first. A p_value is NaN where there is no test."""
    names = levels.names
    contrasts = [Contrast(levels, side, questions) for side in range(1, len(names))]
    sums = _stacked([one.summary() for one in contrasts], level=names[1:], reference=names[0])
    return _figure_parts(names, contrasts) | {"contrast_summary": sums}


def _figure_parts(names: Sequence[str], contrasts: Sequence[Contrast]) -> dict[str, pd.DataFrame]:
    ratios = [one.table.assign(p_value=one.p_value or np.nan) for one in contrasts]
    spectra = [contrasts[0].first, *(one.second for one in contrasts)]
    columns = ["i", "eigenvalue", "approx_lower", "approx_upper", "flag"]
    shown = [one.table[columns] for one in spectra]
    return {
        "contrast": _stacked(ratios, level=names[1:], reference=names[0]),
        "levels": _stacked(shown, level=names, n=[one.info["n"] for one in spectra]),
    }


def _stacked(tables: Sequence[pd.DataFrame], **leading: Any) -> pd.DataFrame:
    """The tables below each other, after columns that hold one value for each table."""
    keys = pd.DataFrame(leading)
    repeated = keys.loc[keys.index.repeat([len(table) for table in tables])]
    return repeated.reset_index(drop=True).join(pd.concat(tables, ignore_index=True))
