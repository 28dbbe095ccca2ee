"""The registry of built-in bounds. It only names them, so it needs no NumPy."""

#: Each is a record in known/bounds/paper.py, sharper.py or mgf.py, under its name in capitals.
#: Results list the bounds in this order, and `best` breaks ties by it.
BASIC_BOUNDS = (
    "bounded_eigenfunctions",
    "bernstein",
    "chebyshev",
    "indicator",
    "hoeffding",
    "relative",
    "chernoff",
    "variance",
    "mgf",
    "uniform",
)
#: Names without a record: `best` chooses among the others, and `tail_sum` bounds sums.
DERIVED_BOUNDS = ("best", "tail_sum")
BOUND_NAMES = (*BASIC_BOUNDS, *DERIVED_BOUNDS)
#: Shown beside the bounds. Theorem 1 is measured on the samples, and the yardstick `hoeffding`
#: bounds another quantity.
NOT_ERROR_BOUNDS = ("theorem1", "hoeffding")
