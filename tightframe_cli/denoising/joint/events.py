"""Brief events that several stations share, which a stationary model cannot learn from their one occurrence."""

import numpy as np

from tightframe_cli.arrays import Floats, Mask

FEWEST_WITNESSES = 3  # stations that jump: one, and the two neighbours that make its jump a shared one
NUGGETS = np.geomspace(1e-3, 10, 5)  # the variance of a station's own part, where the kernel has 1


def event_maps(excess: Floats, read: Mask, shared: Mask, kernels: Floats) -> Floats:
    """The readings' `excess` over their own past and future, kriged to all stations at the times of `shared` jumps.

    Other times get 0. Left in the table, an event would teach the model that the stations that missed it have no part
    in what the others do together.
    """
    maps = np.zeros_like(excess)
    for time in 2 + np.flatnonzero(shared[2:].sum(axis=1) >= FEWEST_WITNESSES):  # the first two lack a past
        maps[time] = _kriged(excess[time], read[time], kernels)
    return maps


def _kriged(values: Floats, known: Mask, kernels: Floats) -> Floats:
    """About their mean, with the kernel and the nugget of least leave-one-out error (Dubrule 1983)."""
    mean = values[known].mean()
    errors, maps = [], []
    for kernel in kernels:
        spectrum, axes = np.linalg.eigh(kernel[np.ix_(known, known)])
        inverses = 1 / (spectrum.clip(0)[:, None] + NUGGETS)
        weights = axes @ (inverses * ((values[known] - mean) @ axes)[:, None])
        errors.append(np.sum((weights / (axes**2 @ inverses)) ** 2, axis=0))
        maps.append(kernel[:, known] @ weights)
    return np.asarray(mean + np.hstack(maps)[:, np.argmin(errors)])
