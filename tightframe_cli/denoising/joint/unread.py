"""Stations without any reading, which only the geometry and the covariates can place."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.joint.bulk import principal_axes
from tightframe_cli.denoising.joint.fronts import in_blocks
from tightframe_cli.denoising.method import Method
from tightframe_cli.denoising.observations import NoiseModel, Observations
from tightframe_cli.denoising.prediction.fills import Z95
from tightframe_cli.options import Noise

MOST_MAPS = 48
LEFT_OUT = 1e-3  # the share of the variance that needs no map


def at_unread(alone: Method, table: Floats, stations: Indices, unread: Indices) -> tuple[Floats, Floats]:
    """The series of the `unread` vertices and the variance of their error, from the finished `table` of the `stations`.

    The table is a sum of a few maps with a series each. The single-column method fills the maps.
    """
    common = table.mean(axis=1, keepdims=True)
    means = np.mean(table - common, axis=0)
    squares, series = principal_axes((table - common - means).T)
    beyond = np.cumsum(squares[::-1])[::-1]
    count = min(int(np.count_nonzero(beyond > LEFT_OUT * beyond[0])), MOST_MAPS)
    values = np.full((len(stations) + len(unread), 1 + count), np.nan)
    values[stations] = np.column_stack([means, (table - common - means).T @ series[:, :count]])
    series = np.column_stack([np.ones(len(table)), series[:, :count]])
    found = in_blocks(alone, Observations.of(values, NoiseModel(Noise.GAUSSIAN)))
    variance = np.full((len(table), len(unread)), squares[count:].sum() / table.size)
    if found.lower is not None and found.upper is not None:
        variance += series**2 @ ((found.upper - found.lower)[unread].T / (2 * Z95)) ** 2
    return common + series @ found.estimate[unread].T, variance
