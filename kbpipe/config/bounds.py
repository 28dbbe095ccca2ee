"""The registry of built-in bounds. It names them without loading them, so it needs no NumPy."""

from typing import NamedTuple


class BoundHome(NamedTuple):
    """Where a bound's `Truncated` or `Direct` record is declared."""

    #: A module of kbpipe.known.bounds.
    module: str
    attribute: str

    @property
    def dotted_module(self) -> str:
        return f"kbpipe.known.bounds.{self.module}"


#: Results list the bounds in this order, and `best` breaks ties by it.
BOUND_HOMES = {
    "bounded_eigenfunctions": BoundHome("paper", "BOUNDED_EIGENFUNCTIONS"),
    "bernstein": BoundHome("paper", "BERNSTEIN"),
    "chebyshev": BoundHome("paper", "CHEBYSHEV"),
    "indicator": BoundHome("paper", "INDICATOR"),
    "hoeffding": BoundHome("paper", "HOEFFDING"),
    "relative": BoundHome("relative", "RELATIVE"),
    "chernoff": BoundHome("chernoff", "CHERNOFF"),
    "variance": BoundHome("variance", "VARIANCE"),
    "uniform": BoundHome("uniform", "UNIFORM"),
}
#: Names without a record: `best` chooses among the others, and `tail_sum` bounds sums.
DERIVED_BOUNDS = ("best", "tail_sum")
BOUND_NAMES = (*BOUND_HOMES, *DERIVED_BOUNDS)
#: These are loaded by name, so a digest that follows import statements must be told of them.
BOUND_MODULES = tuple(dict.fromkeys(home.dotted_module for home in BOUND_HOMES.values()))
