"""How exact the entries of a given matrix are, as far as their values show it."""

from dataclasses import dataclass

import numpy as np

from kbpipe.base.arrays import EPS, Array
from kbpipe.base.workers import row_blocks

_SAMPLE = 2**15
_MOST_DIGITS = 14
#: Each short binary type by its significant bits, with the spacing of its smallest numbers.
_TYPES = {8: ("bfloat16", 0.0), 11: ("float16", 2.0**-24), 24: ("float32", 2.0**-149)}
_LEAST_POWER = -290
_POWERS = 10.0 ** np.arange(_LEAST_POWER, 300)


@dataclass(frozen=True)
class Precision:
    """What was kept of each number. With the defaults, all of it."""

    source: str = ""
    absolute: float = 0.0
    digits: int | None = None
    bits: int | None = None

    def errors(self, values: Array) -> Array:
        """The largest error of each value. A decimal and a binary rounding may both have been."""
        sizes, errors = abs(values), np.full(values.shape, self.absolute)
        if self.digits:
            errors = np.maximum(errors, _leading_unit(sizes) * (5 * 10.0**-self.digits))
        if self.bits:
            errors += sizes * 2.0**-self.bits + _TYPES[self.bits][1] / 2
        return errors


def is_plain(values: Array) -> Array:
    """Whole numbers, halves and so on to sixteenths: counts, rather than rounded numbers."""
    return np.asarray(np.rint(16 * values) == 16 * values)


def fits_bits(values: Array, bits: int) -> bool:
    scaled = np.frexp(values)[0] * 2.0**bits
    return bool(np.all(scaled == np.rint(scaled)))


def reads_as(values: Array, kind: type) -> bool:
    """Whether these are the shortest decimals of numbers of this type, as a CSV file has them."""
    with np.errstate(over="ignore"):
        return np.allclose(values.astype(kind).astype(str).astype(float), values, 4 * EPS, 0)


def precision_of(matrix: Array) -> Precision:
    """From a sample of the entries. It can only show too few digits, which is the safe side."""
    sizes = _sample(matrix)
    if not sizes.size:
        return Precision()
    bits = next((bits for bits in _TYPES if fits_bits(sizes, bits)), None)
    if is_plain(sizes).all():
        return _of_whole_numbers(sizes, bits)
    # Decimals that were then stored as float32 are still decimals.
    slack, most = (2.0**-23, 5) if bits == 24 else (4 * EPS, _MOST_DIGITS)
    digits = _digits(sizes, slack, most)
    if digits is None:
        return Precision(f"the type {_TYPES[bits][0]}", bits=bits) if bits else Precision()
    if digits in (4, 5) and reads_as(sizes[:2000], np.float16):
        bits = bits or 11
    elif digits in (7, 8, 9):  # the digits with which float32 is written
        bits = bits or 24
    # The finest place in use: the last decimal, where their number is fixed.
    place = _leading_unit(sizes).max() * 10.0 ** (1 - digits)
    finest = _leading_unit(sizes).min() * 10.0 ** (1 - digits)
    while place > 2 * finest and not _multiples(sizes, place, slack):
        place /= 10
    # A fixed number of digits would have given the smaller values further decimals.
    smaller = sizes[_leading_unit(sizes) * 10.0 ** (1 - digits) < place / 2]
    if digits == 1 or len(np.unique(smaller)) >= 6:
        return Precision(f"its last decimal place, {place:.1g}", float(place) / 2, None, bits)
    return Precision(f"its {digits} significant digits", float(place) / 2, digits, bits)


def _of_whole_numbers(sizes: Array, bits: int | None) -> Precision:
    """Exact, unless they are so large that a type or a format ran out before the units."""
    if bits and bits > 8 and sizes.max() > 2**bits and not fits_bits(sizes, bits - 1):
        return Precision(f"the type {_TYPES[bits][0]}", bits=bits)
    digits = _digits(sizes, 4 * EPS, _MOST_DIGITS)
    if digits and digits >= 3 and sizes.max() > 10**digits:
        return Precision(f"its {digits} significant digits", digits=digits)
    return Precision()


def _sample(matrix: Array) -> Array:
    """Sizes above 0. If all are plain, the rest of the matrix is searched for any that aren't."""
    sizes = abs(matrix[:: matrix.size // _SAMPLE + 1]).ravel()
    if is_plain(sizes).all():
        blocks = (matrix[block] for block in row_blocks(len(matrix), 64))
        others = [abs(block[~is_plain(block)][:256]) for block in blocks]
        sizes = np.concatenate([sizes, *others])
    return sizes[sizes > 1e-200]


def _leading_unit(sizes: Array) -> Array:
    """The power of ten of each first digit; next to nothing for 0."""
    exponents = np.log10(np.maximum(sizes, _POWERS[1])) + (1e-13 - _LEAST_POWER)
    return _POWERS[exponents.astype(int)]


def _multiples(sizes: Array, unit: Array | float, slack: float) -> bool:
    counts = sizes / unit
    return bool(np.all(abs(counts - np.rint(counts)) <= slack * counts))


def _digits(sizes: Array, slack: float, most: int) -> int | None:
    units = _leading_unit(sizes)
    counts = range(1, most + 1)
    return next((k for k in counts if _multiples(sizes, units * 10.0 ** (1 - k), slack)), None)
