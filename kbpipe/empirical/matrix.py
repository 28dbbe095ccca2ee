"""The whole kernel matrix, checked for symmetry and definiteness within its precision."""

from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.errors import InputError
from kbpipe.base.matrices import (
    SAVED_ROUNDING,
    centre,
    is_definite,
    rounding_error,
    symmetrise,
)
from kbpipe.base.precision import Precision, precision_of
from kbpipe.base.workers import row_blocks
from kbpipe.empirical.kernels.base import DataKernel


@dataclass(frozen=True)
class InputRounding:
    """Bounds on Δ, the difference between a given kernel matrix and the one before rounding."""

    source: str = ""
    #: Of one entry, of ‖Δ‖/n, which bounds every eigenvalue's error, and of tr Δ/n.
    #: With the rows' weights W, Δ/n stands for W^½ΔW^½.
    entry: float = 0.0
    norm: float = 0.0
    trace: float = 0.0


def input_rounding(
    kernel: DataKernel, rows: Array, stated: float | None, shares: Array
) -> InputRounding:
    if not kernel.is_matrix or stated == 0:
        return InputRounding()
    precision = precision_of(rows) if stated is None else Precision("the key rounding", stated)
    if not precision.source:
        return InputRounding()
    entry = squares = trace = 0.0
    for block in row_blocks(len(rows), 32):
        errors = kernel.entry_errors(rows[block], precision.errors(rows[block]))
        entry, squares = max(entry, errors.max()), squares + shares[block] @ errors**2 @ shares
        trace += np.diagonal(errors, block.start) @ shares[block]
    return InputRounding(precision.source, float(entry), float(squares**0.5), float(trace))


@dataclass(frozen=True)
class WholeMatrix:
    #: Symmetric, and centred if that was asked for.
    entries: Array
    #: The weighted means of the rows before centring.
    row_means: Array
    #: The size to which the arithmetic's rounding is relative.
    scale: float
    #: The asymmetry and negativity, over n, that the known rounding leaves unexplained.
    defect: float = 0.0
    #: Whether it is positive semidefinite only once it is centred.
    needs_centring: bool = False
    #: Whether it comes from distances that no points of a Euclidean space have.
    indefinite: bool = False


def whole_matrix(
    kernel: DataKernel,
    rows: Array,
    center: bool,
    given: InputRounding,
    shares: Array | None = None,
) -> WholeMatrix:
    """Refuses a matrix that is further from positive semidefinite than rounding explains."""
    n, matrix = len(rows), kernel.entries(rows, rows)
    shares = np.full(n, 1 / n) if shares is None else shares
    scale = float(np.diag(matrix) @ shares)
    if kernel.trusted:
        return WholeMatrix(matrix, _centred_if(center, matrix, shares), scale)

    def weighted() -> Array:
        """n·W^½KW^½, to which the bounds on rounding refer."""
        roots = np.sqrt(n * shares)
        return matrix * roots * roots[:, None] if np.ptp(shares) else matrix

    roundings, size = kernel.roundings(rows.shape[1]), float(np.linalg.norm(weighted())) / n
    largest, scale = max(matrix.max(), -matrix.min()), max(scale, size)
    explained = given.entry + EPS * roundings * largest
    skew = symmetrise(matrix, 2 * explained + SAVED_ROUNDING * largest)
    defect = max(skew / 2 - explained, 0.0)
    allowed = given.norm + rounding_error(n, size, scale, roundings)
    tolerated = allowed + SAVED_ROUNDING * size
    if not kernel.always_centred and is_definite(weighted(), n * allowed):
        return WholeMatrix(matrix, _centred_if(center, matrix, shares), scale, defect)

    hollow = kernel.is_matrix and abs(np.diag(matrix)).max() <= SAVED_ROUNDING * largest
    from_distances = kernel.always_centred or (hollow and matrix.max() <= SAVED_ROUNDING * largest)
    needs_centring = kernel.always_centred or (
        center and kernel.is_matrix and not is_definite(weighted(), n * tolerated)
    )
    row_means = _centred_if(needs_centring, matrix, shares)
    depth = 0.0
    if not (needs_centring and is_definite(weighted(), n * allowed)):
        depth = max(-float(np.linalg.eigvalsh(weighted())[0]) / n, 0.0)
    if depth > tolerated:
        if from_distances and center:
            return WholeMatrix(matrix, row_means, scale, defect, True, True)
        raise InputError(
            f"the kernel is not positive semidefinite: one eigenvalue is {-depth:.3g}"
            + _advice(kernel, hollow, from_distances)
        )
    _centred_if(center and not needs_centring, matrix, shares)
    return WholeMatrix(matrix, row_means, scale, defect + depth, needs_centring)


def _centred_if(wanted: bool, matrix: Array, shares: Array) -> Array:
    """In place. Gives the means of the rows as they were."""
    row_means = matrix @ shares
    if wanted:
        centre(matrix, shares)
    return row_means


def _advice(kernel: DataKernel, hollow: bool, from_distances: bool) -> str:
    if from_distances:
        return "; if the matrix is −D²/2 for distances D, set center"
    if hollow:
        return "; if the matrix holds distances, use the kernel distances"
    return "; if its entries were rounded, set rounding to their largest error" * kernel.is_matrix
