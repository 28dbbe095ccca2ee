"""A researcher's own bound: a file with `limits(kernel, n, delta, indices)`."""

from pathlib import Path

import numpy as np

from kbpipe.base.arrays import Array
from kbpipe.base.errors import InputError
from kbpipe.base.plugins import blamed_on, load_file
from kbpipe.known.bounds.base import Direct, Ends, Truncated
from kbpipe.known.bounds.registry import BOUNDS
from kbpipe.known.kernels.base import Kernel


def bound_label(name: str) -> str:
    """What the results call a bound: its name, or its file's stem."""
    return Path(name).stem


def find_bound(name: str) -> Truncated | Direct:
    if name in BOUNDS:
        return BOUNDS[name]
    function = getattr(load_file(name), "limits", None)
    if not callable(function):
        raise InputError(f"{name}: must define limits(kernel, n, delta, indices)")

    def limits(kernel: Kernel, n: float, delta: float, i: Array) -> Ends:
        with blamed_on(name):
            lower, upper = (
                np.broadcast_to(np.asarray(side, dtype=float), i.shape)
                for side in function(kernel, n, delta, i.copy())
            )
        if not np.all(lower <= upper):
            raise InputError(f"{name}: limits must return (lower, upper), in order and without NaN")
        return Ends.between(kernel.spectrum.values(i), lower, upper, kernel.spectrum.errors(i))

    # Nobody has checked its proof, so `best` never chooses it.
    return Direct(limits, "each index", competes=False)
