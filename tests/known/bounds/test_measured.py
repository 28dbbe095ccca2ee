"""The terms of Theorem 1 on a sample."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from truth import assert_relative

from kbpipe import make_kernel
from kbpipe.known.bounds.measured import measured_terms
from kbpipe.known.samples import Sample


@given(st.sampled_from(["sine", "legendre", "indicator"]), st.integers(1, 40), st.integers(0, 99))
def test_measured_terms_match_their_definition(name, n, seed):
    kernel = make_kernel(name, decay="polynomial", rate=2, terms=9)
    points, values = kernel.sample(n, seed), kernel.true_eigenvalues(9)
    psi = kernel.basis(points, 9) / np.sqrt(n)
    r = np.arange(1, min(n, 9) + 1)
    relative, absolute = measured_terms(Sample(kernel, n, points), r)
    defects = [np.linalg.norm(psi[:, :k].T @ psi[:, :k] - np.eye(k), 2) for k in r]
    tails = [np.linalg.norm(psi[:, k:] * values[k:] @ psi[:, k:].T, 2) for k in r]
    np.testing.assert_allclose(relative, defects, rtol=1e-10, atol=1e-14)
    assert_relative(absolute, values[r - 1] + tails, 1e-12)
