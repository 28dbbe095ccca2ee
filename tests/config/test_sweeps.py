"""Sweeps: their expansion, the gathered table, and a dataset's `rows`."""

import numpy as np
import pandas as pd
import pytest
from project import ROOT, Project, dataset, experiment
from truth import assert_relative

import kbpipe
from kbpipe.config.fields import validated
from kbpipe.config.model import Config
from kbpipe.pipeline.plan import Plan
from kbpipe.render.sweep import dataset_figure
from kbpipe.results.tables import Results

PENGUINS = {"path": "kbpipe:penguins.csv"}


def points(sweep, **keys):
    return validated(Config, {"datasets": [dataset(sweep=sweep, **PENGUINS, **keys)]}).datasets


def test_a_sweep_is_the_product_with_folders_named_after_the_values():
    found = points({"top": [2, 5], "kernel.gamma": ["1e-3", 1.0]})
    assert {own.name: (own.top, own.kernel["gamma"]) for own in found} == {
        "d.gamma-0.001.top-2": (2, 0.001),
        "d.gamma-1.top-2": (2, 1),
        "d.gamma-0.001.top-5": (5, 0.001),
        "d.gamma-1.top-5": (5, 1),
    }
    respelt = points({"kernel": {"gamma": [1, 0.001]}, "top": [5, 2]})
    assert {own.name for own in respelt} == {own.name for own in found}


def test_any_key_can_be_swept_and_every_folder_is_safe():
    kernel = {"name": "sum", "parts": ["linear", "rbf"]}
    texts = ["a", "A", "../{x}", "é", "a" * 300]
    found = points({"kernel.parts.1.gamma": [2], "columns": texts}, kernel=kernel)
    assert [own.kernel["parts"][1]["gamma"] for own in found] == [2] * 5
    assert [own.columns for own in found] == [[text] for text in texts]
    names = {own.name.casefold() for own in found}
    assert len(names) == 5 and all(len(n) < 99 and not set(n) & set("/{},= ") for n in names)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sweep": {"kernel.gamma": [1, -1]}}, r"datasets\[0\]: sweep, at kernel.gamma = -1"),
        ({"sweep": {"kernel.gama": [1]}}, "did you mean 'gamma'"),
        ({"sweep": {"top": [1, 1.0]}}, "top = 1 is repeated"),
        ({"sweep": {"top": 3}}, "must be a list"),
        ({"sweep": {"top": []}}, "must be a list"),
        ({"sweep": [1, 2]}, "each key a list"),
        ({"sweep": {"name": ["a"]}}, "can't be swept"),
        ({"sweep": {key: list(range(99)) for key in "abcdef"}}, "941,480,149,401 points.*limit"),
        ({"sweeep": {}}, "did you mean 'sweep'"),
        ({"kernel": {"name": "rbf", "gamma": [0.1, 1]}}, "gamma: takes one value.*`sweep`"),
        ({"kernel": ["rbf", "linear"]}, "`sweep`"),
        ({"center": [True, False]}, "`sweep`"),
        ({"path": ["a.csv", "b.csv"]}, "`sweep`"),
    ],
)
def test_a_wrong_sweep_is_refused(keys, message):
    with pytest.raises(kbpipe.InputError, match=message):
        validated(Config, {"datasets": [dataset(**PENGUINS | keys)]})


def test_the_limit_on_jobs_and_names_hold_across_the_points():
    many = experiment(replicates=3000, batch_size=1, sweep={"kernel.rate": [1, 2]})
    with pytest.raises(kbpipe.InputError, match="6,000 jobs"):
        validated(Config, {"experiments": [many]})
    twice = [experiment(sweep={"top": [1, 2]}), experiment(sweep={"top": [3]})]
    with pytest.raises(kbpipe.InputError, match=r"experiments\[1\].name: 'a' is repeated"):
        validated(Config, {"experiments": twice})


def test_a_new_value_changes_no_job_of_the_other_points():
    def orders(rates):
        plan = Plan({"experiments": [experiment(sweep={"kernel.rate": rates})]}, ROOT)
        return [plan.settings(plan.task(stage, "a.rate-1")) for stage in ("gather", "optimal")]

    assert orders([1]) == orders([3, 1])


def test_the_gathered_tables_hold_each_points_own_numbers(tmp_path):
    project = Project.fresh(tmp_path / "project")
    kernel = {"name": "abstract", "values": [0.5, 0.25], "diagonal_bound": 1}
    bounded = {"kernel": kernel, "bounds": ["hoeffding"], "sweep": {"sizes": [100, 400]}}
    swept = dataset(target="y", rows=30, sweep={"kernel.gamma": [0.1, 10]})
    project.configure(experiments=[experiment(**bounded)], datasets=[swept])
    project.run("results/report.html")

    table = kbpipe.read_result(project.results / "sweeps" / "d" / "table.parquet")
    for gamma in (0.1, 10):
        keys = {"gamma": gamma, "top": 3, "target": "y", "rows": 30}
        direct = kbpipe.estimate_spectrum(project.folder / "rows.csv", **keys)
        own = table[table["kernel.gamma"] == gamma]
        assert own.n.tolist() == [30] * 3
        assert_relative(own.eigenvalue, direct.table.eigenvalue, 1e-12)
        assert_relative(own.leave_one_out.iloc[0], direct.ridge_path.leave_one_out.min(), 1e-12)
    # Hoeffding's bound falls as n^−½.
    assert_relative(project.table("a", "table", "sweeps").bound_rate, -0.5, 1e-9)
    page = (project.results / "report.html").read_text()
    assert "Sweep d" in page and "d.gamma-10" in page and "Dataset d" not in page
    assert "unsettled" in page and table.vendi_flag.str.contains("unsettled").any()
    figure = dataset_figure(Results([project.results / "sweeps" / "d" / "table.parquet"]), "d")
    assert any(text.get_text().startswith("unsettled") for text in figure.legends[0].texts)


def test_rows_takes_nested_subsets():
    values = np.random.default_rng(0).standard_normal(60)
    small, large = (kbpipe.estimate_spectrum(values, "linear", rows=n, top=1) for n in (10, 30))
    assert len(small.row_numbers) == 10 and set(small.row_numbers) < set(large.row_numbers)
    assert_relative(small.table.eigenvalue, np.mean(values[small.row_numbers - 1] ** 2), 1e-12)
    matrix = kbpipe.estimate_spectrum(np.outer(values, values), "precomputed", rows=10, top=1)
    assert_relative(matrix.table.eigenvalue, small.table.eigenvalue, 1e-12)
    with pytest.raises(kbpipe.InputError, match="61 are asked for, and there are 60"):
        kbpipe.estimate_spectrum(values, rows=61)


def test_rows_keeps_groups_and_series_together():
    values, groups = np.random.default_rng(0).standard_normal(60), np.arange(60) % 12
    grouped = kbpipe.estimate_spectrum(values, groups=groups, rows=22, top=1)
    assert pd.Series(groups[grouped.row_numbers - 1]).value_counts().tolist() == [5, 5, 5, 5]
    series = kbpipe.estimate_spectrum(values, series=2, rows=30, top=1)
    assert set(np.diff(series.row_numbers)) == {1}
