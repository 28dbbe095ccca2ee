"""One model gives the keywords, the flags and the config's keys; registries give the methods."""

import argparse
import inspect
import sys
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
from truth import assert_relative

from kbpipe import InputError, KbpipeWarning, estimate_spectrum
from kbpipe.cli.main import add_dataset_flags
from kbpipe.config.data import DATA_SOLVERS, INTERVALS, IntervalEntry, Request, SolverEntry
from kbpipe.config.fields import validated
from kbpipe.config.model import Config
from kbpipe.empirical import intervals, solvers

ROWS = np.random.default_rng(0).standard_normal((40, 2))


def largest(*arguments, **keywords):
    """With these rows and the kernel c·x·y, it is c."""
    return estimate_spectrum([-1, 1], *arguments, **keywords).table.eigenvalue[0]


def test_the_signature_has_the_models_keys_and_defaults():
    listed = inspect.signature(estimate_spectrum).parameters
    defaults = {k: p.default for k, p in listed.items() if k not in ("data", "parameters")}
    assert defaults.pop("kernel_params") is None
    assert set(defaults) == set(Request.model_fields) - {"by"}  # Python has `contrast`
    assert validated(Request, defaults) == validated(Request, {"kernel": "rbf"})


def test_the_flags_have_the_models_help_and_defaults():
    parser = argparse.ArgumentParser()
    add_dataset_flags(parser)
    helps = {action.option_strings[0]: action.help for action in parser._actions}
    for key, field in Request.model_fields.items():
        if key != "kernel":
            assert helps[f"--{key.replace('_', '-')}"].startswith(field.description)
    assert helps["--top"].endswith("(default: 20)")


def test_a_shared_name_is_a_collision_until_it_is_settled():
    def kernel(x, y, ridge=0):
        return (1 + ridge) * x @ y.T

    for value in (100, 1e-3):
        with pytest.raises(InputError, match="ridge: both kbpipe and the kernel"):
            largest(kernel, ridge=value)
    assert_relative(largest(kernel, kernel_params={"ridge": 2}, ridge=100), 3, 1e-14)
    assert_relative(largest({"name": kernel, "ridge": 2}, ridge=100), 3, 1e-14)
    assert_relative(largest(partial(kernel, ridge=2), ridge=100), 3, 1e-14)


@pytest.mark.parametrize(("slip", "meant"), [("centre", "center"), ("n_components", "top")])
def test_a_slip_gets_the_right_suggestion(slip, meant):
    with pytest.raises(InputError, match=f"did you mean '{meant}'"):
        largest(**{slip: True})
    with pytest.warns(KbpipeWarning, match=f"did you mean kbpipe's '{meant}'"):
        largest(lambda x, y, **_: x @ y.T, **{slip: True})
    entry = {"name": "a", "path": "kbpipe:penguins.csv", "kernel": "rbf", slip: True}
    with pytest.raises(InputError, match=rf"datasets\[0\].{slip}: .*did you mean '{meant}'"):
        validated(Config, {"datasets": [entry]})


@pytest.mark.parametrize(
    "key", ["width", "name", "columns", "parts", "interval", "kernel_params", "kernel", "data"]
)
def test_a_users_parameter_reaches_the_kernel_and_no_dictionary_changes(key, tmp_path):
    source = f"def kernel(x, y, {key}=()):\n    return len({key}) * x @ y.T\n"
    (path := tmp_path / "own.py").write_text(source)
    exec(source, namespace := {})
    given = {key: [[0], [1, 2], "a"]}
    before = deepcopy(given)
    for kernel in (namespace["kernel"], path, str(path)):
        assert largest(kernel=kernel, kernel_params=given) == pytest.approx(3)
        if key in ("columns", "interval"):
            with pytest.raises(InputError, match=f"{key}: both kbpipe and .* kernel_params="):
                largest(kernel, **given)
        elif key not in ("kernel_params", "kernel", "data"):
            assert largest(kernel, **given) == pytest.approx(3)
        if key != "name":
            mapping = {"name": kernel, **given}
            assert largest(kernel=mapping) == pytest.approx(3)
            assert mapping == {"name": kernel, **before}
    assert given == before


def test_a_kernel_with_any_keywords_gets_all_but_kbpipes():
    def kernel(x, y, **given):
        return sum(given.values()) * x @ y.T

    assert largest(kernel, alpha=2, name=3, top=1) == pytest.approx(5)
    assert largest(kernel, alpha=2, noise=4) == pytest.approx(2)
    assert largest(kernel, kernel_params={"noise": 4}) == pytest.approx(4)


@pytest.fixture
def register(tmp_path, monkeypatch):
    added = []

    def add(package, registry, name, entry, source):
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path)])
        monkeypatch.setitem(registry, name, entry)
        added.append(f"{package.__name__}.{name}")

    yield add
    for module in added:
        sys.modules.pop(module, None)


SVD = """
import numpy as np
from kbpipe.empirical.solvers.eigensystem import Solver, from_vectors

def decompose(sample, may_give_up):
    gram = sample.kernel.entries(sample.rows, sample.rows)
    vectors, values, _ = np.linalg.svd(gram / sample.n)
    errors = np.full(sample.n, 1e-12)
    return from_vectors(sample, values, errors, 1e-12, vectors, gram.mean(axis=1), "proved")

SOLVER = Solver(decompose, turn=lambda sample: -1)
"""
TRACE = """
from dataclasses import dataclass

@dataclass
class Trace:
    bound: float

    def ends(self, moments, delta, i, rows):
        return 0.0 * i, self.bound / i

def gather(system):
    return Trace(system.sample.diagonal_bound)
"""


def test_a_solver_is_one_file_and_one_line(register):
    expected = estimate_spectrum(ROWS).table.eigenvalue
    register(solvers, DATA_SOLVERS, "svd", SolverEntry(), SVD)
    for choice in ("svd", "auto"):
        found = estimate_spectrum(ROWS, solver=choice)
        assert found.info["solver"] == "svd"
        assert_relative(found.table.eigenvalue, expected, 1e-9)


def test_an_interval_is_one_file_and_one_line_and_shares_delta(register):
    weight = sum(entry.weight for entry in INTERVALS.values())
    alone = estimate_spectrum(ROWS, top=3, delta=0.025).table
    register(intervals, INTERVALS, "trace", IntervalEntry("trace", weight), TRACE)
    assert estimate_spectrum(ROWS, top=2, interval="trace").table.upper.tolist() == [1, 0.5]
    both = estimate_spectrum(ROWS, top=3).table
    assert_relative([both.lower, both.upper], [alone.lower, alone.upper], 1e-12)
