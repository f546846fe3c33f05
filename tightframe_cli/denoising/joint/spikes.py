"""Lone extreme readings in a table of times by stations."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tightframe_cli.arrays import Floats, Mask

EXTREME = 7.0  # robust standard deviations; Gaussian noise never gets there, and measured weather seldom does
POOLED = 20  # the weight, in readings, of the other stations' spread in that of one
GROSS = 10.0  # times a station's usual distance from its median


def spread(residuals: Floats, counted: Mask, axis: int = 0) -> Floats:
    """A standard deviation from the 95th percentile of the `counted` sizes, so that a few spikes do not move it."""
    sizes = np.sort(np.where(counted, abs(residuals), np.inf), axis=axis)
    counts = counted.sum(axis=axis, keepdims=True)
    ranks = np.clip(np.minimum(0.95 * counts, counts - 2), 0, None).astype(int)
    return np.asarray(np.take_along_axis(sizes, ranks, axis) / 1.96)


def gross_errors(table: Floats) -> Mask:
    """Readings so far from all else at their station that no model could be fitted with them. NaN is a gap."""
    distances = table - np.nanmedian(table, axis=0)
    varying = abs(distances) > 0
    usual = spread(distances, varying)
    typical = np.median(usual[np.isfinite(usual)]) if varying.any() else np.inf
    return np.asarray(abs(distances) > GROSS * np.where(varying.sum(axis=0) > 2, np.maximum(usual, typical), typical))


def excess(table: Floats) -> Floats:
    """Each entry less the median of its own past and future (Hampel's filter)."""
    return np.asarray(table - np.sort(_windows(table, 2))[..., 2])


def jumps(residuals: Floats, read: Mask, kernel: Floats) -> tuple[Mask, Mask]:
    """Readings whose `excess` is extreme: the lone ones, and the shared ones.

    A jump is shared, like a storm, if two of the four nearest stations jump the same way by a third as much.
    """
    found = read & (abs(residuals) > EXTREME * spread(residuals, read & (residuals != 0)))
    times, stations = np.nonzero(found)
    nearest = np.argsort(2 * np.eye(len(kernel)) - kernel, axis=1, kind="stable")[:, : min(4, len(kernel) - 1)]
    ratios = residuals[times[:, None], nearest[stations]] / residuals[times, stations][:, None]
    shared = np.zeros_like(found)
    shared[times, stations] = np.sum(ratios > 1 / 3, axis=1) >= 2
    return found & ~shared, shared


def lone(residuals: Floats, read: Mask, typical: Mask, aside: Mask) -> Mask:
    """The readings whose leave-one-out residuals are extreme for their station, and for their time.

    A spike spoils the residuals around it, so only the largest of a run counts, besides those already set `aside`.
    """
    counts = typical.sum(axis=0)
    squares = np.where(counts > 0, spread(residuals, typical), 0) ** 2
    steadied = np.sqrt((counts * squares + POOLED * np.quantile(squares, 0.75)) / (counts + POOLED))
    scores = np.where(read, abs(residuals), 0) / np.maximum(steadied, 1e-3)
    if not (extreme := scores > EXTREME).any():
        return np.asarray(extreme)
    times, stations = np.nonzero(extreme & (aside | (scores == _windows(scores * ~aside, 1).max(axis=2))))
    own = scores[(times[:, None] + np.r_[-6:0, 1:7]) % len(scores), stations[:, None]]
    restless = np.median(own, axis=1)
    if scores.shape[1] > 4:
        restless = np.maximum(restless, np.median(scores, axis=1)[times])
    found = np.zeros_like(read)
    found[times, stations] = scores[times, stations] > EXTREME * restless / 0.6745
    return found


def _windows(table: Floats, reach: int) -> Floats:
    """Along a new last axis, each entry with those so many times before and after it."""
    return sliding_window_view(np.pad(table, ((reach, reach), (0, 0)), "reflect"), 2 * reach + 1, axis=0)
