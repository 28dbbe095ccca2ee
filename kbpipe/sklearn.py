"""Kernel PCA as a scikit-learn transformer. It needs the extra `sklearn`; see docs/sklearn.md."""

import warnings
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from kbpipe.api.estimate import data_kernel, request_from
from kbpipe.api.spectrum import Spectrum
from kbpipe.base import limits
from kbpipe.base.arrays import Array, ratio
from kbpipe.base.errors import InputError, KbpipeWarning
from kbpipe.base.workers import row_blocks
from kbpipe.config.data import DEFAULT_DELTA, GIVEN_LABELS, GIVEN_TARGET, Request
from kbpipe.config.data_kernels import is_matrix, kernel_names, registered
from kbpipe.config.fields import as_list
from kbpipe.empirical.answers.relevance import relevance
from kbpipe.empirical.answers.ridge import needs_higher_rank
from kbpipe.empirical.answers.stability import quick_safe_cuts
from kbpipe.empirical.fit import decompose, fit
from kbpipe.empirical.guarantee import OTHER_ROWS
from kbpipe.empirical.intervals.approximate import Approximation
from kbpipe.empirical.intervals.moments import score_moments
from kbpipe.empirical.kernels.base import DataKernel
from kbpipe.empirical.kernels.build import is_from_sklearn
from kbpipe.empirical.sample import read_sample
from kbpipe.empirical.solvers.eigensystem import Eigensystem
from kbpipe.empirical.solvers.pivots import BLOCK_ROWS
from kbpipe.readers.groups import column_or_labels
from kbpipe.readers.rows import read_new_rows

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.exceptions import NotFittedError
    from sklearn.metrics import pairwise_kernels
    from sklearn.metrics.pairwise import kernel_metrics
    from sklearn.utils import check_array, check_random_state, column_or_1d
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "kbpipe.sklearn needs scikit-learn 1.6 or later; install kbpipe with the extra "
        "`sklearn`, or run: pip install -U scikit-learn"
    ) from error

__all__ = ["KernelPCA"]

#: scikit-learn's names for ways to avoid the dense solver.
_SOLVERS = {"arpack": "auto", "randomized": "auto"}
#: What `tol=0` stands for. The dense solver is exact whatever it is.
_DEFAULT_TOL = 1e-4
_FIRST_TOP = 32
#: Whole numbers in y may be class labels if each has so many rows on average.
_ROWS_PER_CLASS = 5
_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Kernel PCA that can choose how many components to keep, and says how sure they are.

    The arguments are those of `sklearn.decomposition.KernelPCA`, without `iterated_power` and
    `n_jobs`, and with `categorical`, `series` and `delta`.

    Parameters
    ----------
    n_components
        A number; a share of the variance, between 0 and 1; "stable" for the last safe cut, to read
        or plot; "relevant" for the number that predicts y best, to feed a model; or None for all
        that are not 0.
    kernel
        A name, a value from `kbpipe.data_kernel`, a kernel from scikit-learn's Gaussian processes,
        or a function of two single rows.
    gamma, degree, coef0
        For the kernels that have them. gamma may also be "median".
    kernel_params
        Further parameters of the kernel.
    alpha, fit_inverse_transform
        The ridge of the fit from scores back to rows, and whether to make that fit.
    eigen_solver
        "auto", "dense", "features", "cholesky" or "krylov". "arpack" and "randomized" stand for
        "auto".
    tol, max_iter
        The largest relative error of an eigenvalue, where 0 stands for 1e-4, and krylov's passes.
    remove_zero_eig
        Leave out the components whose eigenvalue is rounding noise.
    random_state
        For the randomised steps. None stands for 0, so that fits repeat.
    copy_X
        Keep a copy of the fitted rows, and not the rows themselves.
    categorical
        The columns whose values are labels: their names, or their positions from 0. Each level
        becomes a 0/1 feature.
    series, delta
        As in `kbpipe.estimate_spectrum`.

    Attributes
    ----------
    eigenvalues_, eigenvectors_
        Of the centred kernel matrix, not divided by n. Both are 0 for rounding noise.
    n_components_
        How many components were kept.
    spectrum_
        The `kbpipe.Spectrum` of the fitted rows. It is computed when it is first read.

    Examples
    --------
    >>> import numpy as np
    >>> rows = np.random.default_rng(0).standard_normal((500, 6)) * [3, 3, 1, 1, 1, 1]
    >>> pca = KernelPCA(0.75)
    >>> pca.fit_transform(rows).shape
    (500, 2)
    >>> pca.spectrum_.safe_cuts
    [2, 6]
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | str | None = None,
        degree: int = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        categorical: Any = None,
        series: bool | int = False,
        delta: float | None = None,
    ) -> None:
        self.n_components, self.kernel, self.kernel_params = n_components, kernel, kernel_params
        self.gamma, self.degree, self.coef0 = gamma, degree, coef0
        self.alpha, self.fit_inverse_transform = alpha, fit_inverse_transform
        self.eigen_solver, self.tol, self.max_iter = eigen_solver, tol, max_iter
        self.remove_zero_eig, self.random_state, self.copy_X = remove_zero_eig, random_state, copy_X
        self.categorical, self.series, self.delta = categorical, series, delta

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Find the components of these rows.

        Parameters
        ----------
        X
            The rows, dense or sparse, or their matrix for the kernel "precomputed".
        y
            Numbers or class labels. Only "relevant" reads them.
        groups
            One label for each row. The groups are independent, and count equally.

        Returns
        -------
        KernelPCA
            Itself.
        """
        column, labels = column_or_labels(groups, X)
        if column is not None:
            raise InputError("groups: must be one label for each row, and no column of X")
        X = self._checked(X, copy=self.copy_X, ensure_min_samples=2)
        target = _target(y) if self.n_components == "relevant" else None
        if self.kernel_params and isinstance(self.kernel, str) and self.kernel in kernel_metrics():
            message = (
                f"kernel_params was used, though scikit-learn ignores it for {self.kernel!r}. "
                "For scikit-learn's result leave it out; gamma, degree and coef0 are arguments."
            )
            warnings.warn(message, KbpipeWarning, stacklevel=2)
        request = self._request_for(X, labels is not None)
        if target is None:
            count, request, system = self._decompose(X, request, labels)
        else:
            count, request, system, target = self._decompose_for_target(X, request, labels, target)
        self._keep(system, count)
        if any(str(name).endswith(".py") for name in kernel_names(request.kernel)):
            # The file may change or move before `spectrum_` is read.
            request = request.model_copy(update={"kernel": {"name": system.sample.asked}})
        self.X_fit_, self._request, self._given = X, request, (labels, target)
        self._columns = system.sample.chunk.columns if request.categorical else None
        # A list, since scikit-learn's checks let only `fit` set an attribute.
        self._spectra: list[Spectrum] = []
        self.gamma_ = system.sample.fitted_kernel.parameters.get(
            "gamma", 1 / system.sample.rows.shape[1]
        )
        if self.fit_inverse_transform:
            self._fit_inverse(system.sample.fitted_kernel)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Array:
        """As `fit`, but it returns the scores of these rows."""
        return self.fit(X, y, groups)._fitted_scores()

    def transform(self, X: Any) -> Array:
        """The scores of any rows, of shape (rows, n_components_)."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if self._columns:
            X = read_new_rows(X, self._columns, self._request)
        blocks = (_dense(X[block]) for block in row_blocks(X.shape[0], 8 * BLOCK_ROWS))
        scores = [self._projection(self._scaling(block)) for block in blocks]
        return np.vstack(scores).astype(X.dtype, copy=False)

    def inverse_transform(self, X: Any) -> Array:
        """Rows that have about these scores, by kernel ridge regression."""
        check_is_fitted(self)
        if not hasattr(self, "dual_coef_"):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True")
        return self._inverse_kernel(check_array(X), self.X_transformed_fit_) @ self.dual_coef_

    @property
    def spectrum_(self) -> Spectrum:
        check_is_fitted(self)
        if not self._spectra:
            findings, system = fit(read_sample(self.X_fit_, self._request, *self._given))
            for message in findings.warnings:
                warnings.warn(message, KbpipeWarning, stacklevel=2)
            self._spectra.append(Spectrum(findings, self._request, system, OTHER_ROWS))
        return self._spectra[0]

    def _checked(self, X: Any, reset: bool = True, copy: bool = False, **checks: Any) -> Any:
        """With labels among its columns, it stays a table."""
        if not self._labelled_columns():
            return validate_data(self, X, reset=reset, copy=copy, **checks, **_ROWS)
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", range(1, self.n_features_in_ + 1))
        frame = X if isinstance(X, pd.DataFrame | np.ndarray) else pa.table(X).to_pandas()
        return pd.DataFrame(frame, copy=copy).set_axis(list(map(str, names)), axis=1)

    def _labelled_columns(self) -> list[Any]:
        return [] if self.categorical is None else list(as_list(self.categorical))

    def _column_keys(self, X: Any) -> dict[str, list[str]]:
        """All the columns are named, so that none of text is left out in silence."""
        if not (given := self._labelled_columns()):
            return {}
        names = list(X.columns)
        for one in given:
            is_position = isinstance(one, Integral) and not isinstance(one, bool)
            if not (isinstance(one, str) or (is_position and -len(names) <= one < len(names))):
                raise InputError(
                    f"categorical: takes names, or positions 0 to {len(names) - 1}, not {one!r}"
                )
        chosen = [one if isinstance(one, str) else names[one] for one in given]
        return {"columns": names, "categorical": chosen}

    def _kernel_spec(self) -> dict[str, Any]:
        kernel, parameters = self.kernel, dict(self.kernel_params or {})
        if entry := registered(kernel):
            arguments = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
            parameters = {
                k: arguments[k] for k in arguments if k in entry.parameters.model_fields
            } | parameters
        elif callable(kernel) and not (isinstance(kernel, DataKernel) or is_from_sklearn(kernel)):
            return {"name": partial(pairwise_kernels, metric=partial(kernel, **parameters))}
        return {"name": kernel, **parameters}

    def _request_for(self, X: Any, grouped: bool) -> Request:
        n, wanted, seed = X.shape[0], self.n_components, self.random_state
        if isinstance(wanted, Integral) and wanted >= 1:
            top = int(wanted)
        elif isinstance(wanted, Real) and 0 < float(wanted) < 1:
            top = _FIRST_TOP
        elif wanted is None:
            top = n if n <= limits.EXACT_ROWS else _FIRST_TOP
        elif wanted == "stable":
            top = limits.STABLE_CUT
        elif wanted == "relevant":
            top = limits.DATA_TOP
        else:
            raise InputError(
                "n_components: must be a whole number from 1, a share between 0 and 1, "
                f"'stable', 'relevant' or None, not {wanted!r}"
            )
        if min(top, n) > limits.DATA_TOP:
            raise InputError(f"n_components: must be at most {limits.DATA_TOP:,}, not {top:,}")
        if not isinstance(seed, Integral | None):
            seed = check_random_state(seed).randint(2**31 - 1)
        request = request_from(
            self._kernel_spec(),
            None,
            top=min(top, n),
            center=True,
            groups=GIVEN_LABELS if grouped else None,
            target=GIVEN_TARGET if wanted == "relevant" else None,
            series=self.series,
            delta=self.delta,
            solver=_SOLVERS.get(self.eigen_solver, self.eigen_solver),
            tol=self.tol or _DEFAULT_TOL,
            seed=int(seed or 0),
            **({} if self.max_iter is None else {"max_passes": self.max_iter}),
            **self._column_keys(X),
        )
        of_numbers = not (is_matrix(request.kernel) or request.categorical)
        if self.fit_inverse_transform and not (of_numbers and n <= limits.DENSE_ROWS):
            raise InputError(
                "fit_inverse_transform: needs rows of numbers, not a given matrix, and at most "
                f"{limits.DENSE_ROWS:,} of them"
            )
        return request

    def _decompose(self, X: Any, request: Request, labels: Any) -> tuple[int, Request, Eigensystem]:
        """Raise `top` until it holds all the components that are wanted."""
        most, judged = min(X.shape[0], limits.DATA_TOP), not isinstance(self.n_components, Integral)
        while True:
            system = decompose(replace(read_sample(X, request, labels), for_intervals=judged))[0]
            count = self._count(system, request)
            if count <= request.top:
                return count, request, system
            if request.top == most:
                raise InputError(
                    f"n_components: {self.n_components} needs more than {most:,} components, "
                    "which is the limit; give a number, or a smaller share"
                )
            top = count if count < len(system.values) else 4 * request.top
            request = request.model_copy(update={"top": min(top, most)})

    def _decompose_for_target(
        self, X: Any, request: Request, labels: Any, target: pd.Series
    ) -> tuple[int, Request, Eigensystem, pd.Series]:
        """One decomposition serves every number of components, and each reading of the target."""
        sample = replace(read_sample(X, request, labels, target), top_is_wanted=False)
        system, ridges = decompose(sample)
        if ridges and needs_higher_rank(ridges, system):
            message = (
                f"Only the first {system.details['rank']:,} components were tried, and more may "
                "predict y better. Find the number on a random subset of the rows."
            )
            warnings.warn(message, KbpipeWarning, stacklevel=3)
        count = relevance(system, sample.units, request.top).dimension
        if _may_be_classes(target):
            coded = replace(sample.chunk, target=pd.get_dummies(target).to_numpy(float))
            as_classes = replace(system, sample=replace(sample, chunk=coded))
            if (more := relevance(as_classes, sample.units, request.top).dimension) >= count:
                count, target = more, target.astype("category")
        if not count:
            message = "No component predicts y better than its mean does, so one was kept."
            warnings.warn(message, KbpipeWarning, stacklevel=3)
        request = request.model_copy(update={"top": (count := max(count, 1))})
        # With its rank spent and no dense solver to turn to, a second search would be the same.
        is_spent = sample.n > limits.DENSE_ROWS and system.details.get("rank") == request.max_rank
        is_loose = system.errors[0] > request.tol * system.values[count - 1]
        if system.all_scores and is_loose and not is_spent:
            system = decompose(read_sample(X, request, labels, target))[0]
        return count, request, system, target

    def _count(self, system: Eigensystem, request: Request) -> int:
        wanted, values = self.n_components, system.values
        real = int((values > system.rounding).sum())
        if wanted is None:
            return real
        if isinstance(wanted, Integral):
            return min(request.top, real) if self.remove_zero_eig else request.top
        moments = score_moments(system)[0]
        if not isinstance(wanted, str):
            short = np.cumsum(values[:real]) < wanted * moments.trace
            return min(int(short.sum()) + 1, max(real, 1))
        approximation = Approximation(moments, request.delta or DEFAULT_DELTA)
        if not (cuts := quick_safe_cuts(approximation, system)):
            message = "No cut is safe on these rows, so one component was kept; it is not stable."
            warnings.warn(message, KbpipeWarning, stacklevel=4)
        return max(cuts, default=1)

    def _keep(self, system: Eigensystem, count: int) -> None:
        n = system.sample.n
        values = np.where(system.values > system.rounding, system.values, 0)[:count]
        if system.limited_by not in (None, "rounding"):
            worst = ratio(system.errors[:count], values).max(initial=0)
            if worst > system.sample.request.tol:
                message = "The solver did not reach tol; spectrum_.table has each numerical_error."
                warnings.warn(message, KbpipeWarning, stacklevel=3)
        blocks = row_blocks(n, BLOCK_ROWS)
        scores = np.vstack([system.training_scores(block)[0][:, :count].copy() for block in blocks])
        signs = np.where(scores[abs(scores).argmax(axis=0), np.arange(count)] < 0, -1.0, 1.0)
        self.n_components_ = self._n_features_out = count
        self.eigenvalues_ = n * values
        self.eigenvectors_ = ratio(scores * signs, np.sqrt(self.eigenvalues_))
        self._projection, self._scaling = system.projection.signed(signs), system.sample.from_read

    def _fitted_scores(self) -> Array:
        dtype = float if self._columns else self.X_fit_.dtype
        return (self.eigenvectors_ * np.sqrt(self.eigenvalues_)).astype(dtype)

    def _fit_inverse(self, fitted: DataKernel) -> None:
        """scikit-learn applies the same kernel, with the same width, to the scores."""
        width = {key: self.gamma_ for key in fitted.parameters if key == "gamma"}
        spec = self._kernel_spec()
        self._inverse_kernel = data_kernel(spec | width if registered(spec["name"]) else spec)
        self.X_transformed_fit_ = self._fitted_scores()
        matrix = self._inverse_kernel(self.X_transformed_fit_)
        matrix[np.diag_indices_from(matrix)] += self.alpha
        self.dual_coef_ = np.linalg.solve(matrix, _dense(self.X_fit_))

    def __getstate__(self) -> dict[str, Any]:
        """`spectrum_` is far larger than the rest, and is the same when it is read again."""
        state: dict[str, Any] = super().__getstate__()
        return state | {"_spectra": []} if "_spectra" in state else state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = is_matrix({"name": self.kernel})
        tags.input_tags.categorical = tags.input_tags.string = bool(self._labelled_columns())
        tags.target_tags.required = self.n_components == "relevant"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _target(y: Any) -> pd.Series:
    if y is None:
        raise InputError(
            "n_components='relevant' requires y to be passed, but the target y is None"
        )
    values = pd.Series(column_or_1d(y, warn=True)).infer_objects()
    if values.dtype.kind in "biuf" and not isinstance(getattr(y, "dtype", 0), pd.CategoricalDtype):
        return values
    return values.astype("category")


def _may_be_classes(target: pd.Series) -> bool:
    """scikit-learn writes both counts and classes as whole numbers. Two classes are as numbers."""
    most = min(limits.CATEGORY_LEVELS, len(target) / _ROWS_PER_CLASS)
    return target.dtype.kind in "iuf" and 2 < target.nunique() <= most and not (target % 1).any()


def _dense(rows: Any) -> Array:
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype=float)
