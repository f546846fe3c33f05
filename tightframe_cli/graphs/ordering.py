"""The vertex order in which sparse products are fast."""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Indices, Sparse

RUN = 2048  # vertices that may change places without leaving the cache


def fast_order(weights: Sparse, is_local: bool) -> Indices:
    """Neighbours close together, by reverse Cuthill–McKee unless they are so already, and then each run by degree.

    Rows of equal length in sequence let the processor predict where each ends, which halves the time of a product.
    """
    n = weights.shape[0]
    places = np.arange(n)
    local = places if is_local else sp.csgraph.reverse_cuthill_mckee(weights, symmetric_mode=True)
    degrees = np.minimum(np.diff(weights.indptr)[local], RUN - 1)
    keys = (places // RUN * RUN + degrees) * n + places
    return np.asarray(local[np.sort(keys) % n])
