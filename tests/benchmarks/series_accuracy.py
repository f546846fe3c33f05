"""Filling station tables beside three usual ways: `python tests/benchmarks/series_accuracy.py`.

The figures are mean squared errors at hidden readings. Each rival gets the best of its settings on those readings.
"""

import numpy as np
from networks import outages, rivers, scattered, weather
from timing import header, row

import tightframe_cli as tf


def in_time(values):
    times = np.arange(values.shape[1])
    yield np.array([np.interp(times, times[~np.isnan(each)], each[~np.isnan(each)]) for each in values])


def soft_impute(values):
    """Mazumder, Hastie and Tibshirani (2010), for ever lower thresholds."""
    means, gaps = np.nanmean(values, axis=1, keepdims=True), np.isnan(values)
    table = np.nan_to_num(values - means)
    for threshold in np.linalg.norm(table, 2) * np.geomspace(0.2, 0.0005, 12):
        for _ in range(25):
            squares, axes = np.linalg.eigh(table @ table.T)
            gains = np.maximum(1 - threshold / np.sqrt(squares.clip(1e-30)), 0)
            table[gaps] = (axes * gains @ axes.T @ table)[gaps]
        yield means + table


def regression(values):
    """Each station in turn by ridge regression on all others, until that settles, for ever weaker ridges."""
    gaps, table = np.isnan(values), next(in_time(values))
    for ridge in np.geomspace(0.1, 1e-5, 5):
        for _ in range(4):
            for station, missing in enumerate(gaps):
                others = np.delete(table, station, axis=0)
                others -= others[:, ~missing].mean(axis=1, keepdims=True)
                known = others[:, ~missing]
                products = known @ known.T
                slopes = np.linalg.solve(
                    products + ridge * np.diag(products.diagonal()), known @ table[station, ~missing]
                )
                table[station, missing] = table[station, ~missing].mean() + slopes @ others[:, missing]
        yield table


def compare():
    header("Network", "Gaps", "tightframe", "Linear in time", "Soft-impute", "Regression", "Inside the 95% interval")
    for network in weather, rivers:
        points, readings = network()
        for cut in scattered, outages:
            hidden = cut(readings.shape, np.random.default_rng(1))
            values = np.where(hidden, np.nan, readings)
            found = tf.denoise(points, values, errors=True)
            fills = [found.estimate], in_time(values), soft_impute(values), regression(values)
            errors = [min(np.mean((fill - readings)[hidden] ** 2) for fill in each) for each in fills]
            covered = np.mean(((found.lower <= readings) & (readings <= found.upper))[hidden])
            row(network.__name__, cut.__name__, *(f"{error:.3g}" for error in errors), f"{covered:.1%}")


if __name__ == "__main__":
    compare()
