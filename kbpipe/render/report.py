"""The report of a run, and the page of one dataset. Each needs no other file and no network."""

import base64
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from kbpipe.base.paths import paths_shown
from kbpipe.base.version import VERSION
from kbpipe.config.bounds import NOT_ERROR_BOUNDS
from kbpipe.config.studies import Outcome, tally
from kbpipe.render.tables import readable
from kbpipe.results.captions import leading_loadings
from kbpipe.results.tables import Results

_SUBSCRIPT = re.compile(r"(?<![A-Za-z])([lλψΛkmu])_(?:\{(.*?)\}|([a-z]\b|\d+))")
_SUPERSCRIPT = re.compile(r"\^(−?[\d.]*\d|[ab]\b)")
#: Those of each library that made the results, where that may not be the one installed.
Versions = dict[str, set[str]]
_PICTURE = "data:image/png;base64,"
_LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "matplotlib")
#: Each kind of a dataset's figure, with a table that it needs.
_FIGURES = {
    "scores": "scores",
    "loadings": "loadings",
    "spectrum": "table",
    "prediction": "ridge",
    "contrast": "contrast",
    "forecast": "forecast",
}


def _typeset(text: str) -> Markup:
    """λ_i and i^−2 with their indices lowered and raised. For the project's own text only."""
    lowered = _SUBSCRIPT.sub(lambda m: f"{m[1]}<sub>{m[2] or m[3]}</sub>", str(escape(text)))
    return Markup(_SUPERSCRIPT.sub(r"<sup>\1</sup>", lowered))


def _rendered(
    template: str, origin: dict[str, Any], used: Versions | None = None, **values: Any
) -> str:
    def without_folders(value: Any) -> Any:
        is_text = type(value) is str and not value.startswith(_PICTURE)
        return paths_shown(value, origin["paths"]) if is_text else value

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=without_folders,
    )
    environment.filters |= {"typeset": _typeset, "readable": readable, "tally": tally}
    environment.globals["leading_loadings"] = leading_loadings
    versions = {"kbpipe": VERSION, "Python": platform.python_version()}
    versions |= {
        name: " and ".join(sorted((used or {}).get(name, [version(name)]))) for name in _LIBRARIES
    }
    if blas := np.show_config("dicts").get("Build Dependencies", {}).get("blas"):
        versions[blas["name"]] = blas.get("version", "")
    return environment.get_template(template).render(values, origin=origin, versions=versions)


class Illustration(NamedTuple):
    png: bytes
    caption: str

    @property
    def source(self) -> str:
        return _PICTURE + base64.b64encode(self.png).decode()

    @property
    def is_narrow(self) -> bool:
        """As wide as a column. A PNG holds its width in these four bytes."""
        return int.from_bytes(self.png[16:20]) < 1200


def figure_kinds(parts: dict[str, pd.DataFrame]) -> list[str]:
    """Those that a dataset's tables allow, in the order of a report."""
    return [kind for kind, part in _FIGURES.items() if part in parts]


def dataset_page(
    name: str,
    parts: dict[str, pd.DataFrame],
    pictures: dict[str, Illustration],
    origin: dict[str, Any],
) -> str:
    return _rendered("page.html", origin, name=name, parts=parts, pictures=pictures)


def report_page(results: Results, settings: dict[str, Any], used: Versions | None = None) -> str:
    def picture(folder: str, name: str) -> Illustration:
        caption = results.path(folder, f"{name}.caption.txt").read_text("utf-8")
        return Illustration(results.path(folder, f"{name}.png").read_bytes(), caption.strip())

    def dataset_pictures(name: str) -> dict[str, Illustration]:
        kinds = figure_kinds(results.parts(name, "answers"))
        return {kind: picture(name, "figure" if kind == "spectrum" else kind) for kind in kinds}

    return _rendered(
        "report.html",
        used=used,
        **settings,
        results=results,
        claims={study["name"]: judged_claims(results, study) for study in settings["studies"]},
        headline=lambda name: headline(results.parts(name, "summary")["curves"]),
        picture=picture,
        dataset_parts=lambda name: results.parts(name, "answers"),
        dataset_pictures=dataset_pictures,
    )


class JudgedClaim(NamedTuple):
    study: str
    id: str
    source: str
    claim: str
    measured: str
    criterion: str
    verdict: str
    outcome: Outcome


class Headline(NamedTuple):
    """An experiment's leading eigenvalue at its largest size. None where nothing was computed."""

    n: int
    i: int
    truth: float
    #: The 95% quantile over the samples.
    error: float | None
    bound: str | None = None
    error_bound: float | None = None
    miss_rate: float | None = None


def judged_claims(results: Results, study: dict[str, Any]) -> list[JudgedClaim]:
    judged = []
    for row in results.parts(study["name"], "claims")["claims"].to_dict("records"):
        outcome = Outcome.of(row["verdict"], row["id"], study["source"], study["own_claims"])
        judged.append(JudgedClaim._make([*row.values(), outcome]))
    return judged


def headline(curves: pd.DataFrame) -> Headline | None:
    if curves.empty:
        return None
    rows = curves[curves.n == curves.n.max()]
    rows = rows[rows.i == rows.i.min()]
    first = rows.iloc[0]
    error = _known(rows.observed_error.max())
    top = Headline(int(first.n), int(first.i), first.true_eigenvalue, error)
    bounds = rows[~rows.bound.isin(NOT_ERROR_BOUNDS) & (rows.error_bound < float("inf"))]
    if bounds.empty:
        return top
    least = bounds.sort_values("error_bound", kind="stable").iloc[0]
    return top._replace(
        bound=least.bound, error_bound=least.error_bound, miss_rate=_known(least.miss_rate)
    )


def _known(value: float) -> float | None:
    return None if pd.isna(value) else float(value)
