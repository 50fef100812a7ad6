"""The hot loops of the metrics, written for numba.

Kernels allocate nothing and raise nothing: the Python function beside each one hands it its output and scratch arrays.
So they need no reference counting, which would cost more than the work on a short segment, and no runtime (`native`).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# numba turns a mix of signed and unsigned 64-bit integers into floats, so bit masks meet only these constants.
ZERO, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
