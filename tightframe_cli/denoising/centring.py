"""Centring on each component's mean, and scaling, which make every method indifferent to the values' units."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.graphs.cells import membership


@dataclass(frozen=True)
class Standardized:
    """values = means + scale·signals, where each component's signals have mean 0, and the largest is ±1."""

    signals: Floats
    means: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats, components: Indices) -> "Standardized":
        means = component_means(values, components)
        signals = values - means
        scale = np.maximum(signals.max(axis=0), -signals.min(axis=0))
        scale[scale == 0] = 1
        return cls(np.divide(signals, scale, out=signals), means, scale)


def component_means(values: Floats, components: Indices) -> Floats:
    """The mean of each vertex's component, in a shape that broadcasts to that of `values` (n, s)."""
    count = components.max() + 1
    if count == 1:  # offsets from one member keep the digits of large values, and constants exact
        return np.asarray(values[:1] + (values - values[:1]).mean(axis=0))
    member = np.zeros(count, np.intp)
    member[components] = np.arange(len(components))
    sums = membership(components, count).T @ (values - values[member][components])
    return np.asarray((values[member] + sums / np.maximum(np.bincount(components), 1)[:, None])[components])
