"""A kernel of your own, with a known spectrum. own_code.yaml uses it."""

import numpy as np

import kbpipe


class Cosine(kbpipe.Kernel):
    """ψ_j = √2 cos(jπx), uniform on [0, 1], with λ_j = j^−smoothness for 100 terms."""

    measure = kbpipe.Uniform(0.0, 1.0)
    eigenfunction_bound = np.sqrt(2)

    def __init__(self, smoothness: float = 4.0) -> None:
        self.spectrum = kbpipe.decay_spectrum("polynomial", rate=smoothness, terms=100)
        self.diagonal_bound = 2 * self.spectrum.trace

    def basis(self, points: np.ndarray, count: int) -> np.ndarray:
        return np.sqrt(2) * np.cos(np.pi * np.outer(points, np.arange(1, count + 1)))
