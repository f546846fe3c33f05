"""The first fill of a table of times by stations, from which EM starts."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.joint.bulk import principal_axes

SELDOM = 0.7  # of a well-read station's readings. With fewer, EM alone is too slow to learn a station
FAR_APART = 3.0  # a ratio of mean squares
FADING = 4.0  # times
FEWEST_READINGS = 12  # for a regression
COMPONENTS = 40
RIDGES = np.geomspace(1e-5, 10, 7)  # relative to the components' mean energy
PARTS = 4  # of a station's readings, each of which is held out once


def first_fill(table: Floats, ordered: bool) -> Floats:
    """The mean of each time and each station's departure from it, both interpolated.

    A station that is often missing, say because it opened late, departs from a regression on the others instead.
    """
    read = ~np.isnan(table)
    counts = read.sum(axis=0)
    rare = (counts < SELDOM * np.quantile(counts, 0.8)) & (counts >= FEWEST_READINGS)
    fill, usual = np.empty(table.shape, np.float32), table[:, ~rare]
    with np.errstate(invalid="ignore"):
        common = _interpolated((np.nansum(usual, axis=1) / read[:, ~rare].sum(axis=1))[:, None], ordered)
    fill[:, ~rare] = common + _interpolated(usual - common, ordered)
    if rare.any():
        scores = fill[:, ~rare] @ principal_axes(fill[:, ~rare])[1][:, :COMPONENTS]
        trends = np.column_stack([_regression(scores, table[:, each], read[:, each]) for each in np.flatnonzero(rare)])
        fill[:, rare] = trends + _interpolated(table[:, rare] - trends, ordered, FADING)
    return fill


def end_to_end(fill: Floats, used: Indices, reach: int) -> Floats:
    """Each station's line from the first of the `used` times to the last, where a record has a trend.

    The periodic model would pull its end towards its start. The lines are 0 if the ends are about as close as times
    that are `reach` apart.
    """
    first, last, count = used[0], used[-1], min(3, len(used) // 4)
    if count == 0 or last - first <= reach:
        return np.zeros_like(fill)
    starts, ends = used[:count], used[-count:]
    rise, steps = (
        fill[ends].mean(axis=0) - fill[starts].mean(axis=0),
        fill[first + reach : last + 1] - fill[first : last + 1 - reach],
    )
    slopes = rise / (ends.mean() - starts.mean()) * (np.mean(rise**2) > FAR_APART * np.mean(steps**2))
    return np.outer(np.arange(len(fill)) - (first + last) / 2, slopes).astype(np.float32)


def _regression(regressors: Floats, series: Floats, read: Mask) -> Floats:
    """Ridge regression. Its strength is chosen on stretches of time, since neighbouring times are alike."""
    centred, mean = regressors - regressors[read].mean(axis=0), series[read].mean()
    parts = np.array_split(np.column_stack([centred[read], series[read] - mean]).astype(float), PARTS)
    products = np.array([part.T @ part for part in parts])
    total = products.sum(axis=0)
    ridges = RIDGES[:, None, None] * np.eye(len(total) - 1) * (total.diagonal()[:-1].mean() + 1e-12)
    known = (total - products)[:, None]
    slopes = np.linalg.solve(known[..., :-1, :-1] + ridges, known[..., :-1, -1:])[..., 0]
    contrasts = np.concatenate([slopes, -np.ones((*slopes.shape[:2], 1))], axis=2)
    best = np.einsum("pra,pab,prb->r", contrasts, products, contrasts).argmin()
    return np.asarray(mean + centred @ np.linalg.solve(total[:-1, :-1] + ridges[best], total[:-1, -1]))


def _interpolated(table: Floats, ordered: bool, fading: float = np.inf) -> Floats:
    """Linearly in time, and `fading` to 0 over so many times from the nearest reading. Without an order, gaps get 0."""
    times, filled = np.arange(len(table)), np.nan_to_num(table)
    for series, read in zip(filled.T, ~np.isnan(table.T), strict=True):
        if ordered and read.any():
            known, wanted = times[read], times[~read]
            nearest = known[np.rint(np.interp(wanted, known, np.arange(len(known)))).astype(int)]
            line = np.interp(wanted, known, series[read])
            series[~read] = line * np.exp(-np.minimum((abs(wanted - nearest) - 1) / fading, 30))
    return filled
