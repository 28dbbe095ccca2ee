from typing import Any

from kbpipe.known.kernels.base import Kernel
from kbpipe.known.kernels.spectra import decay_spectrum


class Abstract(Kernel):
    """A spectrum with a stated K and M, but no points: only bounds can be computed."""

    def __init__(
        self,
        diagonal_bound: float | None = None,
        eigenfunction_bound: float | None = None,
        **decay: Any,
    ) -> None:
        self.spectrum = decay_spectrum(**decay)
        self.diagonal_bound = diagonal_bound
        self.eigenfunction_bound = eigenfunction_bound
