"""What every solver returns."""

from typing import NamedTuple

import numpy as np

from kbpipe.base.arrays import Array


class Eigenvalues(NamedTuple):
    """Decreasing eigenvalues, and how far each may be from the matrix's exact one."""

    values: Array
    errors: Array
    solver: str
    #: "proved" or "estimated".
    error_kind: str

    def resized(self, top: int, error_of_rest: float = 0.0) -> "Eigenvalues":
        """The first `top`, continued with the zeros of a matrix of lower rank."""
        missing = max(top - len(self.values), 0)
        return self._replace(
            values=np.append(self.values[:top], np.zeros(missing)),
            errors=np.append(self.errors[:top], np.full(missing, error_of_rest)),
        )
