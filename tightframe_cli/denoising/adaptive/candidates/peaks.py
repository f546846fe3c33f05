"""A few large values on a quiet ground, which every filter would flatten."""

import numpy as np

from tightframe_cli.arrays import Floats, Mask, Sparse

# In units of σ. The cuts span the best thresholds for one value in ten to one in ten thousand.
CUTS = np.array([2.2, 3, 4], np.float32)
TAIL, TAIL_SHARE = 3, 0.0027  # Gaussian noise has this share beyond so many σ
SOURCE = 8  # a value this large is certain enough to predict its neighbours


def has_peaks(residuals: Floats) -> Mask:
    """Whether rows of whitened residuals (s, n) have 3 standard deviations more large values than noise has."""
    expected = TAIL_SHARE * residuals.shape[1]
    return np.asarray(np.count_nonzero(abs(residuals) > TAIL, axis=1) > expected + 3 * np.sqrt(expected) + 1)


def garrote(residuals: Floats) -> Floats:
    """r·max(0, 1 - (t/r)⁴) for each cut t, between James–Stein and hard thresholding: (..., n) → (cuts, ..., n)."""
    return np.array([residuals * (1 - (cut / np.maximum(abs(residuals), cut)) ** 4) for cut in CUTS])


def spill(weights: Sparse, residuals: Floats, excess: Floats) -> Floats:
    """The part of `residuals` (s, runs, n) that one step of a random walk from the largest values explains.

    `excess` (s, n) is what was taken out of outliers. The share that spills over is fitted by least squares.
    """
    heights = residuals[:, 0] + excess
    sources = np.where(abs(heights) > SOURCE, heights, 0)
    sources /= np.maximum(abs(sources).max(axis=1, keepdims=True), 1)
    received = ((sources / np.maximum(weights.sum(axis=1), 1e-300)) @ weights * (excess == 0))[:, None]
    shares = np.vecdot(residuals, received) / np.maximum(np.vecdot(received, received), 1e-30)
    return np.asarray(shares[..., None] * received, np.float32)
