"""Slim tables and column figures: their digits, their size, and users' text within them."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text

from kbpipe import estimate_spectrum
from kbpipe.api.estimate import request_from
from kbpipe.api.presentation import presented
from kbpipe.empirical.answers.forecast.growth import measure_growth
from kbpipe.empirical.contrast import compare_levels, growth_of_levels
from kbpipe.empirical.fit import completed, fit
from kbpipe.empirical.sample import read_sample
from kbpipe.render import slim
from kbpipe.render.report import figure_kinds
from kbpipe.render.style import COLUMN_WIDTH, dataset_figure

pytestmark = pytest.mark.filterwarnings("ignore::kbpipe.KbpipeWarning", "ignore:Glyph")
AWKWARD = ["=1+1 $x_{", "\\input{/etc/hostname} & 50%", "W" * 80, "漢字の列の名前"]


@pytest.fixture(scope="module")
def parts():
    generator = np.random.default_rng(0)
    rows = generator.standard_t(4, (150, 4)) @ generator.normal(size=(4, 4)) * 1e-5
    frame = pd.DataFrame(rows, columns=AWKWARD)
    frame["_kind $"] = np.where(rows[:, 0] > 0, "-a_b$", "#" * 60)
    frame["side"] = generator.choice(["@left ~", "\\right" * 9], 150)
    keys = {"target": "_kind $", "by": "side", "top": 70, "center": True, "forecast": [900, np.inf]}
    request = request_from("poly", {"gamma": 1e5, "degree": 4}, **keys)
    findings, system = fit(sample := read_sample(frame, request))
    levels = compare_levels(frame, request, "side")
    growth = [measure_growth(sample, findings.moments, findings.ridge_fit)]
    growth += growth_of_levels(frame, request, levels)
    return presented(completed(findings, system), request, "none", levels, growth)[0]


def rounded(value, lower, upper):
    rows = pd.DataFrame({"value": [value], "lower": [lower], "upper": [upper]})
    return [cells[0] for cells in slim._with_ends(rows, ["value"], ("", "lower", "upper")).values()]


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ((0.20837, 0.19212, 0.22391), "0.208 0.192 0.224"),
        ((0.2, 0.1, 0.3), "0.20 0.10 0.30"),
        ((-0.0004, -0.0861, 0.0853), "0.00 -0.09 0.09"),
        ((123456.7, 120001, 127000), "123000 120000 127000"),
        ((3.14159e-9, 2.9e-9, 3.41e-9), "3.14e-9 2.90e-9 3.41e-9"),
        ((1.43, 0.22, 11.3), "1.4 0.2 11.3"),
        ((1.0, 1.0, 1.0), "1.00000 1.00000 1.00000"),
        ((49.63, 52.47, np.nan), "49.6 52.4"),
    ],
)
def test_a_number_has_the_digits_that_its_interval_supports(numbers, shown):
    assert " ".join(map(str, rounded(*numbers))) == shown


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-1e70, 1e70), st.floats(1e-70, 1e70))
def test_rounding_never_narrows_an_interval(value, reach):
    lower, upper = value - reach, value + reach
    _, below, above = map(float, rounded(value, lower, upper))
    assert below <= lower + 1e-14 * abs(lower) and above >= upper - 1e-14 * abs(upper)


def test_a_spreadsheet_gets_numbers_as_numbers_and_names_as_text(parts, tmp_path):
    slim.write_slim(slim.OF_DATASET["loadings"](parts), [tmp_path / "a.csv"])
    table = pd.read_csv(tmp_path / "a.csv")
    assert table.lower.dtype == float and table.lower.min() < 0
    assert set(table.column) == {"'=1+1 $x_{", *AWKWARD[1:]}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_slim_table_compiles_and_fits_a_page(parts, tmp_path):
    points = pd.DataFrame(
        {"entry": map(str, range(70)), "i": 3, "stable": True, "like_best": False}
    )
    points = points.assign(**dict.fromkeys(["kernel.parts.0.gamma", "tol"], 1.2345e-7))
    points = points.assign(kernel='{"name": "matern", "nu": 0.5}', columns=str(AWKWARD))
    points = points.assign(relevant_dimension=1234, leave_one_out=1.2345e9)
    points = points.assign(leave_one_out_standard_error=3.3e7)
    tables = [make(parts) for make in slim.OF_DATASET.values()]
    tables.append(slim.of_dataset_sweep(points, list(points)[4:8]))
    columns = ["n", "i", "bound", "true_eigenvalue", "observed_error", "error_bound"]
    tables.append(slim.of_experiment(pd.DataFrame(columns=columns, dtype=float), ""))  # no bound
    for k, table in enumerate(tables):
        slim.write_slim(table, [tmp_path / f"t{k}.tex"])
    body = "".join(f"\\input{{t{k}}}\\newpage\n" for k in range(len(tables)))
    (tmp_path / "all.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}"
    )
    run = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert run.returncode == 0 and "Overfull" not in run.stdout, run.stdout[-3000:]
    assert "heavy\\_tails: a few large rows" in (tmp_path / "t0.tex").read_text()


def test_every_figure_is_a_column_wide_and_has_its_caption_beside_it(parts):
    kinds = figure_kinds(parts)
    assert len(kinds) == 6
    for kind in kinds:
        figure = dataset_figure(kind, parts)
        figure.savefig(io.BytesIO(), format="png", dpi=100)
        texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
        assert figure.get_figwidth() == COLUMN_WIDTH and figure.get_figheight() <= 9
        assert min(text.get_fontsize() for text in texts) >= 7.5
        assert not figure.get_suptitle() and max(len(text.get_text()) for text in texts) < 45
        assert figure.caption.endswith(".") and len(figure.caption) > 80
        drawn = figure.get_tightbbox()
        assert drawn.x0 > -0.02 and drawn.x1 < COLUMN_WIDTH + 0.02, kind


@pytest.mark.parametrize(
    ("spreads", "top", "verdict"),
    [
        ([3, 3, 1], 3, "Stable plane"),
        ([3, 1, 1], 3, "Unstable plane"),
        ([3, 2, 1], 1, "Stability unknown"),
    ],
)
def test_the_plot_of_the_scores_says_whether_its_plane_is_stable(spreads, top, verdict):
    rows = np.random.default_rng(0).standard_normal((400, 3)) * spreads
    spectrum = estimate_spectrum(rows, "linear", center=True, top=top, groups=np.arange(400) // 2)
    figure = spectrum.plot_scores()
    axes = figure.axes[0]
    assert axes.get_title("left") == verdict and "coloured by group" in figure.caption
    assert f"{spectrum.variance_share(1).value:.0%} of the variance" in axes.get_xlabel()
    drawn = np.concatenate([points.get_offsets()[:, 0] for points in axes.collections])
    np.testing.assert_allclose(np.sort(drawn), np.sort(spectrum.transform()[:, 0]), atol=1e-9)
