"""The report: one page that needs no other file and no network."""

import base64
import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from kbpipe.base.version import VERSION
from kbpipe.io.results import Results
from kbpipe.render.tables import readable

_SUBSCRIPT = re.compile(r"(?<![A-Za-z])([lλψΛkmu])_(?:\{(.*?)\}|([a-z]\b|\d+))")
_SUPERSCRIPT = re.compile(r"\^(−?[\d.]*\d|[ab]\b)")


def _typeset(text: str) -> Markup:
    """λ_i and i^−2 with their indices lowered and raised. For the project's own text only."""
    lowered = _SUBSCRIPT.sub(lambda m: f"{m[1]}<sub>{m[2] or m[3]}</sub>", str(escape(text)))
    return Markup(_SUPERSCRIPT.sub(r"<sup>\1</sup>", lowered))


def report_page(results: Results, settings: dict[str, Any]) -> str:
    def picture(folder: str, name: str) -> str:
        content = results.path(folder, f"{name}.png").read_bytes()
        return f"data:image/png;base64,{base64.b64encode(content).decode()}"

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"typeset": _typeset, "readable": readable}
    template = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(settings, results=results, picture=picture, version=VERSION)
