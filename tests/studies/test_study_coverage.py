"""Bounds beside observed errors."""

import numpy as np
import pandas as pd

from kbpipe.studies.coverage import theorem1


def test_theorem1_takes_each_samples_best_r():
    errors = pd.DataFrame({"n": 5, "replicate": [0, 0, 1, 1], "true_eigenvalue": [1, 0, 1, 0.0]})
    terms = {"relative_term": [0.5, np.inf], "absolute_term": [0.25, 0.125]}
    rows = theorem1(errors, pd.DataFrame({"n": 5, "replicate": 1, **terms}))
    assert rows.replicate.tolist() == [1, 1]
    assert rows.error_bound.tolist() == [0.75, 0.125]
