"""Names for the array types in signatures, and what NumPy does too slowly for short ones."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def middle_value(values: Floats) -> float:
    """A typical one. `np.median` takes ten times as long, and imports the masked arrays."""
    return float(np.sort(values)[values.size // 2])
