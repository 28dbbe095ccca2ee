"""What each study.yaml names must exist."""

from importlib import import_module

import pytest

from kbpipe.base.paths import PACKAGE
from kbpipe.config.model import STUDIES
from kbpipe.config.studies import load_study, step_function

LOADED = {name: load_study(PACKAGE / "studies" / name / "study.yaml") for name in STUDIES}


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.parametrize("kind", ["analyses", "figures"])
def test_each_step_is_a_function_of_its_name(name, kind):
    for step in getattr(LOADED[name], kind):
        module, function = step_function(name, kind, step)
        assert getattr(import_module(module), function).__module__ == module


@pytest.mark.parametrize("name", STUDIES)
def test_each_need_is_a_folder_or_an_analysis(name):
    made = {entry.name for study in LOADED.values() for entry in study.experiments}
    made |= {analysis for study in LOADED.values() for analysis in study.analyses}
    study = LOADED[name]
    for step in (*study.analyses.values(), *study.figures.values(), study.claims):
        assert set(step.needs) <= made
