"""Whether the points' columns are features in unlike units, whose distances mean something only once standardised.

The limits are set by eye between tables of measurements on one side, and pixels, spectra, counts and embeddings on the
other. A wrong guess is costly in both directions, so the columns are left as they are unless the case is plain.
"""

import re

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.geometry import Geometry

UNLIKE = 10  # the ratio of the largest standard deviation to the lower quartile
FAR_APART = 100  # a ratio that no leading principal components of data in one unit are expected to reach
SHARED_TOP = 0.25  # of the columns; pixels reach the same largest value in more
WIDE = 100  # columns; so many of whole numbers are counts or intensities
SAMPLE = 2**20  # numbers
COORDINATE = re.compile(
    r"[xyz]|\d*|lon(g|gitude)?|lat(itude)?|easting|northing|row|col(umn)?|depth|elev(ation)?|alt(itude)?"
    r"|(x_)?(pca?|umap|t-?sne|dim|comp(onent)?|[xv])[ _.]?\d+|[xyz][ _.].+|.+[ _.][xyz]",
    re.IGNORECASE,
)


def reason_to_keep(geometry: Geometry) -> str | None:
    """Why the points should be left as they are, or None if they should be standardised."""
    points, names = geometry.points, geometry.axes
    assert points is not None
    if geometry.embedded:
        return "they are an embedding"
    is_placed = geometry.lonlat or geometry.crs or geometry.unit
    named = [bool(COORDINATE.fullmatch(name)) for name in names]
    if is_placed or (points.shape[1] <= 3 and (any(named) or not names)):
        return "they are coordinates"
    sample = points[:: 1 + min(points.size // SAMPLE, len(points) // 1000)]
    sample = sample[:, np.ptp(sample, axis=0) > 0]
    deviations = _deviations(sample)
    if len(deviations) < 2 or deviations.max() < UNLIKE * np.quantile(deviations, 0.25, method="lower"):
        return "their spreads are alike"
    tops, ties = np.unique(sample.max(axis=0), return_counts=True)
    shares_top = ties.max() > max(SHARED_TOP * len(deviations), 3) and tops[ties.argmax()] >= deviations.max()
    if shares_top or (len(deviations) >= WIDE and (sample == abs(np.rint(sample))).all()):
        return "they share one scale, as pixels or counts do"
    return "they are principal components" if _are_components(points, deviations) else None


def standardized(points: Floats) -> Floats:
    """Each column at mean 0 and standard deviation 1. A constant one becomes 0."""
    varies = np.ptp(points, axis=0) > 0
    return np.asarray(varies * (points - points.mean(axis=0)) / np.where(varies, _deviations(points), 1))


def _are_components(points: Floats, deviations: Floats) -> bool:
    """Principal components are orthogonal far beyond chance. A subset of their rows is at least in falling order."""
    if (np.diff(np.log(deviations)) < 0.2).all() and deviations[0] < FAR_APART * deviations[-1] and len(deviations) > 4:
        return True
    leading = points[:, np.ptp(points, axis=0) > 0][:, :8]
    leading = leading / abs(leading).max(axis=0)
    for columns in leading - leading.mean(axis=0), leading:  # a truncated SVD does not centre
        columns = columns / np.linalg.norm(columns, axis=0)
        if abs(np.triu(columns.T @ columns, 1)).max() < 0.05 / np.sqrt(len(points)):
            return True
    return False


def _deviations(points: Floats) -> Floats:
    """Standard deviations, without overflow."""
    size = np.maximum(abs(points).max(axis=0), 1e-300)
    return np.asarray(size * (points / size).std(axis=0))
