"""Independent values in high precision."""

import mpmath as mp
import numpy as np


def exact_eigenvalues(entry, points, digits=60, weights=None):
    """Those of W^½GW^½ with G_ab = entry(x_a, x_b), decreasing."""
    with mp.workdps(digits):
        n = len(points)
        roots = [
            mp.sqrt(mp.mpf(1) / n if weights is None else mp.mpf(weights[a])) for a in range(n)
        ]
        x = [mp.matrix(p.tolist()) if np.ndim(p) else mp.mpf(float(p)) for p in points]
        matrix = mp.matrix(n)
        for a in range(n):
            for b in range(a + 1):
                matrix[a, b] = matrix[b, a] = roots[a] * entry(x[a], x[b]) * roots[b]
        return np.array(sorted(map(float, mp.eigsy(matrix, eigvals_only=True)), reverse=True))


def assert_covered(table, exact, floor=0.0):
    """`floor` is the resolution of the exact values themselves."""
    excess = abs(table.eigenvalue.to_numpy() - exact[: len(table)]) - table.numerical_error
    assert len(excess) and (excess <= floor).all(), table[excess > floor]


def assert_relative(actual, expected, tolerance):
    assert np.size(actual)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=0, equal_nan=False)
