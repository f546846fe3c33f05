"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[Any]  # float64, or float32 where a docstring says so
Indices: TypeAlias = NDArray[Any]  # any integer type
Mask: TypeAlias = NDArray[Any]  # booleans
Texts: TypeAlias = NDArray[Any]  # Python strings, as objects
Sparse: TypeAlias = csr_array
