"""Fills from the nearest clean values alone, as weights on them. They need no variogram, and keep a jump sharp."""

import numpy as np

from tightframe_cli.arrays import Floats

# Fitted on made-up waves and jumps. Lengths are in units of the distance to the farthest of the nearest readings.
CORE = 0.2  # within which the weights of the local plane level off
RIDGE = 0.01  # on its slope, which so fades where the readings are far away or all in a line


def nearest_shares(offsets: Floats, values: Floats) -> Floats:
    """Weights (3, m, k) for readings at these `offsets` (m, k, d) from the targets, which run from near to far."""
    distances = np.sqrt(np.vecdot(offsets, offsets)) + 1e-12
    shares = _normalized((distances[:, :1] / distances) ** 3)  # Shepard's (1968) inverse distances
    span = distances[:, -1:]
    wider = _normalized((distances / span + CORE) ** -4)
    plane = local_plane(offsets / span[..., None], one_sided(wider, values))
    return np.array([shares, one_sided(shares, values), plane])


def one_sided(shares: Floats, values: Floats) -> Floats:
    """The shares on one side of a jump: a step of mean shift (Comaniciu and Meer 2002) from the mean under them."""
    squares = (values - np.vecdot(shares, values)[:, None]) ** 2
    return _normalized(shares * np.exp(-np.minimum(squares / (np.vecdot(shares, squares)[:, None] + 1e-300), 50)))


def local_plane(offsets: Floats, shares: Floats) -> Floats:
    """The weights of local linear regression (Cleveland and Devlin 1988), with a ridge on the slope."""
    if offsets.shape[2] > offsets.shape[1]:  # k offsets span at most k dimensions
        offsets = np.linalg.qr(offsets.mT).R.mT
    centre = shares[:, None] @ offsets
    centred = offsets - centre
    scatter = (centred * shares[..., None]).mT @ centred + RIDGE * np.eye(offsets.shape[2])
    return np.asarray(shares * (1 - (centred @ np.linalg.solve(scatter, centre.mT))[..., 0]))


def _normalized(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
