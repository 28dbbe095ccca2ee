"""What 8b47b57 offered, called as a user's program would: through public names only."""

import inspect
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import yaml
from project import REFERENCE, ROOT, SINE
from truth import assert_relative

import kbpipe

RELEASED = yaml.safe_load((REFERENCE / "released.yaml").read_text())
FRAME = pd.DataFrame(np.random.default_rng(0).standard_normal((60, 3)), columns=["a", "b", "y"])
SPECTRUM = "i eigenvalue numerical_error lower upper approx_lower approx_upper resolved flag"
DATASET_KEYS = {
    **{"columns": ["a", "b"], "target": "y", "standardize": True, "center": True, "top": 4},
    **{"drop_missing": True, "diagonal_bound": 1, "delta": 0.1, "simultaneous": True},
    **{"ridge": [0.01], "leftover": 0.2, "precision": 0.2, "solver": "dense", "tol": 0.01},
    **{"max_rank": 50, "max_passes": 3, "header": True, "delimiter": ",", "decimal": "."},
    **{"skip_rows": 0, "encoding": "utf-8"},
}


def test_names_and_positional_arguments():
    assert set(RELEASED["names"]) <= set(kbpipe.__all__)
    for name, arguments in RELEASED["positional_arguments"].items():
        signature = inspect.signature(getattr(kbpipe, name))
        assert list(signature.parameters)[: len(arguments)] == arguments, name
        signature.bind(*arguments)
    assert issubclass(kbpipe.NotApplicable, kbpipe.InputError)
    assert issubclass(kbpipe.InputError, ValueError) and issubclass(kbpipe.KbpipeWarning, Warning)


def test_a_program_for_a_known_spectrum():
    kernel = kbpipe.make_kernel(**SINE)
    points = kernel.sample(50, seed=1, replicate=2)
    values = kbpipe.matrix_eigenvalues(kernel, points, None, top=3, solver="dense")
    whole = np.linalg.eigvalsh(kernel.gram(points, points) / 50)[::-1]
    assert_relative(values.eigenvalue, whole[:3], 1e-12)
    assert list(values) == ["i", "eigenvalue", "numerical_error"]
    assert values.attrs == {"solver": "dense", "numerical_error": "proved"}
    limits = kbpipe.error_bounds(kernel, "best", 50, 0.1, [1, 2], "best", True)
    assert list(limits) == ["i", "r", "error_bound", "lower", "upper", "winner"]
    assert list(kbpipe.tail_bounds(kernel, 50, [2], 0.1, "tail_sum")) == ["q", "error_bound"]
    assert list(kbpipe.samples_needed(kernel, [1], 0.5, 0.1, "best", False)) == ["i", "n"]
    dimensions = kbpipe.effective_dimension_limits(kernel, 50, [0.1], 0.1)
    assert list(dimensions) == ["ridge", "lower", "upper"]
    assert kbpipe.decay_spectrum(decay="polynomial", rate=2, terms=2).trace == 1.25


def test_a_program_for_rows():
    found = kbpipe.estimate_spectrum(FRAME, "rbf", gamma=0.5, seed=3, **DATASET_KEYS)
    assert isinstance(found, kbpipe.Spectrum) and list(found.table)[:9] == SPECTRUM.split()
    assert set(found.table.guarantee) == {"conditional"}
    assert set(RELEASED["info"]) <= set(found.info) and isinstance(found.info, dict)
    assert found.info["width"] == {"gamma": 0.5, "variance": 1.0}
    assert found.info["left_out"] == {"y": "the target"}
    share, lower, upper = estimate = found.variance_share(q=2)
    assert (estimate.value, estimate.lower, estimate.upper) == (share, lower, upper)
    assert_relative(
        found.effective_dimension(ridge=0.01),
        found.ridge_path.set_index("ridge").effective_dimension[0.01],
        1e-9,
    )
    assert found.rank_limits(leftover=0.2) == (found.rank_leaving(leftover=0.2),) * 2
    assert found.rows_needed(i=1, precision=0.2, guaranteed=True) > found.rows_needed(1, 0.2)
    assert found.row_numbers.tolist() == [*range(1, 61)]
    two_apart = np.random.default_rng(0).standard_normal((2000, 4)) * [9, 3, 1, 1]
    assert kbpipe.estimate_spectrum(two_apart, "linear", top=4).resolved_components == 2
    decay = found.decay()
    assert (decay.law, decay.rate) == ("unclear", None) and decay.fitted < 4
    assert found.transform(data=FRAME[:5]).shape == (5, 4)
    assert found.predict(data=FRAME[:5], ridge=0.1).shape == (5,)
    assert list(found.target_weights) == ["i", "eigenvalue", "weight", "share", "cumulative_share"]
    assert found.ridge_path.rademacher_bound.is_monotonic_decreasing


def test_every_flag_is_offered():
    command = [sys.executable, "-m", "kbpipe", "spectrum", "--help"]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert set(RELEASED["flags"]) <= set(re.findall(r"--([\w-]+)", text))


def test_a_config_with_every_key_plans_every_rule_and_target(project):
    FRAME.to_csv(project.folder / "rows.csv", index=False)
    experiment = {
        **{"name": "a", "kernel": SINE, "sizes": [20], "replicates": 2, "points": "iid", "top": 5},
        **{"solver": "graded", "delta": 0.1, "simultaneous": True, "indices": [1], "r": "by_n"},
        **{"bounds": ["chebyshev", str(ROOT / "config/examples/normal_guess.py")], "tails": [2]},
        **{"measured_r": [2], "all_r_replicates": 1, "batch_size": 1, "shard_size": 10},
    }
    dataset = {"name": "d", "path": "rows.csv", "kernel": "rbf", "score_rows": 5, **DATASET_KEYS}
    project.configure(
        seed=1,
        delta=0.2,
        results="out",
        studies=["data"],
        experiments=[experiment],
        datasets=[dataset],
    )
    files = [
        f"experiments/a/{kind}.parquet"
        for kind in ("eigenvalues", "measured", "bounds", "optimal", "tails")
    ]
    files += ["experiments/a/skipped.csv", "experiments/a/figure.pdf", "experiments/a/table.tex"]
    files += [
        f"datasets/d/{table}.csv" for table in ("table", "answers", "about", "weights", "ridge")
    ]
    files += ["datasets/d/spectrum.parquet", "datasets/d/scores.parquet", "datasets/d/figure.png"]
    planned = project.run(
        *RELEASED["targets"],
        "all",
        *(f"out/{file}" for file in files),
        "--dry-run",
        "--quiet",
        "rules",
    )
    assert set(RELEASED["rules"]) <= set(re.findall(r"^(\w+) +\d+$", planned, re.MULTILINE))
