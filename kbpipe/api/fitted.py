"""What every part of a `Spectrum` can read."""

from kbpipe.empirical.inference import Inference
from kbpipe.empirical.model import Model


class Fitted:
    def __init__(self, inference: Inference, model: Model) -> None:
        self._inference, self._model = inference, model
