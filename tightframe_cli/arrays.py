"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating[Any]]  # float64, or float32 where a docstring says so
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]  # Python strings
Sparse: TypeAlias = csr_array
