"""Every built-in bound."""

from kbpipe.known.bounds import paper
from kbpipe.known.bounds.base import Direct, Truncated
from kbpipe.known.bounds.chernoff import chernoff
from kbpipe.known.bounds.relative import relative
from kbpipe.known.bounds.uniform import uniform
from kbpipe.known.bounds.variance import variance

# The config is checked without NumPy, so BOUND_NAMES in config/fields.py repeats these names.
BOUNDS: dict[str, Truncated | Direct] = {
    "bounded_eigenfunctions": Truncated(paper.bounded_eigenfunctions, 0, 2),
    "bernstein": Truncated(paper.bernstein, 2, 3),
    "chebyshev": Truncated(paper.chebyshev, 2, 3),
    "indicator": Truncated(paper.indicator, 2, 3),
    "hoeffding": Direct(paper.hoeffding, "each index", competes=False),
    "relative": Direct(relative, "each side"),
    "chernoff": Direct(chernoff, "each side"),
    "variance": Direct(variance, "each side"),
    "uniform": Direct(uniform, "all indices"),
}
