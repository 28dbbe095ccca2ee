"""How far are the eigenvalues of a kernel matrix from the true ones?

The names in `__all__` are public, and so is `kbpipe.sklearn`; every other submodule is internal.
They load on first use, so that a job of the workflow pays only for what it imports.
"""

from importlib import import_module
from typing import Any

from kbpipe.base.version import VERSION as __version__

_HOMES = {
    "make_kernel": "api.known",
    "matrix_eigenvalues": "api.known",
    "error_bounds": "api.known",
    "tail_bounds": "api.known",
    "samples_needed": "api.known",
    "estimate_spectrum": "api.estimate",
    "contrast": "api.contrast",
    "Contrast": "api.contrast",
    "data_kernel": "api.estimate",
    "DataKernel": "empirical.kernels.base",
    "Spectrum": "api.spectrum",
    "read_result": "results.tables",
    "snakefile": "base.paths",
    "InputError": "base.errors",
    "NotApplicable": "base.errors",
    "KbpipeWarning": "base.errors",
    "Kernel": "known.kernels.base",
    "Measure": "known.kernels.measures",
    "Uniform": "known.kernels.measures",
    "Normal": "known.kernels.measures",
    "decay_spectrum": "known.kernels.spectra",
    "sobolev_kernel": "rkhs.sobolev",
    "sobolev_product": "rkhs.sobolev",
    "sobolev_diagonal": "rkhs.sobolev",
    "greens_function": "rkhs.sobolev",
    "feature_map": "rkhs.ridge",
    "free_minimiser": "rkhs.ridge",
    "ridge_coefficients": "rkhs.ridge",
    "ridge_in_features": "rkhs.ridge",
    "filter_weights": "empirical.answers.filter",
    "filtered_fit": "rkhs.ridge",
    "rademacher_complexity": "rkhs.ridge",
    "fourier_coefficients": "rkhs.operator",
    "fourier_angles": "rkhs.operator",
    "learning_curve": "rkhs.learning",
    "squared_norm_sums": "rkhs.learning",
    "apply_operator": "rkhs.operator",
    "extend_eigenfunctions": "rkhs.operator",
    "effective_dimension_limits": "rkhs.learning",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kbpipe' has no attribute {name!r}")
    return getattr(import_module(f"kbpipe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
