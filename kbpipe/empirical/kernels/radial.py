"""A kernel as a smooth function of one squared distance, which single precision can compute."""

from collections.abc import Callable
from typing import NamedTuple

from kbpipe.base.arrays import Array


class Radial(NamedTuple):
    """k(x,y) = k(x,x)·f(s), with s = Σ weights·(x − y)²."""

    weights: Array
    #: From −s to f(s), in the same precision and perhaps in place. s may be a little below 0.
    profile: Callable[[Array], Array]
    #: A bound on |f′/f|, so that an error in s is at most this times as large a share of f.
    steepness: float
