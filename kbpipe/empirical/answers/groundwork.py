"""What the answers need from the rows beyond the findings. It can be cached before δ enters."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.empirical.answers.landmarks import Landmarks, choose_landmarks, landmark_curve
from kbpipe.empirical.answers.shares import Overfit, measure_overfit
from kbpipe.empirical.answers.stability import Angles, resampled_angles
from kbpipe.empirical.answers.whole import WholeSpectrum, whole_spectrum
from kbpipe.empirical.findings import Findings
from kbpipe.empirical.model import Model
from kbpipe.empirical.solvers.decomposition import Problem
from kbpipe.results.schemas import SCHEMAS


@dataclass(frozen=True)
class Groundwork:
    whole: WholeSpectrum
    angles: Angles
    overfit: Overfit


def groundwork(findings: Findings, model: Model) -> Groundwork:
    overfit = measure_overfit(findings.moments, model.problem, model.found)
    return Groundwork(whole_spectrum(findings, model), resampled_angles(findings, model), overfit)


@dataclass(frozen=True)
class LandmarkAnswer:
    #: Or the reason why there are none. The other answers stand without them.
    found: Landmarks | str
    table: pd.DataFrame


def landmark_answer(problem: Problem, row_numbers: Array, leftover: float) -> LandmarkAnswer:
    try:
        found = choose_landmarks(problem, leftover)
    except InputError as reason:
        empty = {name: np.empty(0) for name in SCHEMAS["landmarks"].names}
        return LandmarkAnswer(str(reason), pd.DataFrame(empty))
    curve = landmark_curve(found)
    rows = row_numbers[found.positions]
    return LandmarkAnswer(found, curve.head(len(rows)).assign(row=rows)[SCHEMAS["landmarks"].names])
