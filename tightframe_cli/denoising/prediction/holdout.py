"""Predicting readings that are held out, singly and in holes of many sizes."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.fills import Filler, Fills
from tightframe_cli.denoising.prediction.readings import Readings

FOLDS = 10
HOLE_RATIO = 8  # between the readings in holes of one size and the next
MOST_HOLES = 40  # of a size, in each fold
IN_HOLES = 0.15  # of the readings, in each fold


@dataclass(frozen=True, eq=False)
class Trial:
    """Predictions of held-out readings."""

    count: int  # of all readings
    fills: Fills
    values: Floats  # (t,) the readings
    leaks: Floats  # (c, t) each candidate's covariance with the reading's noise, which the clean values have seen
    worth: Floats  # (t,) 1 for a single reading, and less in a hole, where the misses are alike

    @classmethod
    def run(cls, filler: Filler, readings: Readings, effort: Effort, seed: int) -> "Trial | None":
        """None where too few readings can be predicted from others."""
        if len(readings.values) < 3:
            return None
        known, tested, worth = zip(*folds(filler, len(readings.values), effort, seed), strict=True)
        fills = Fills.joined([filler(mask, readings.vertices[rows]) for mask, rows in zip(known, tested, strict=True)])
        reached = np.isfinite(fills.reach)
        fills, rows = fills.at(reached), np.concatenate(tested)[reached]
        fills = replace(fills, noisiness=1 / readings.weights[rows])
        leaks = np.mean(fills.responses * readings.probes[rows].T, axis=1)
        return (
            cls(len(readings.values), fills, readings.values[rows], leaks, np.concatenate(worth)[reached])
            if reached.any()
            else None
        )


def folds(filler: Filler, n: int, effort: Effort, seed: int) -> list[tuple[Mask, Indices, Floats]]:
    """For each fold: which readings are known, which are predicted, and the worth of each prediction."""
    rng, count = np.random.default_rng([seed, 3]), min(n, FOLDS, 2 + FOLDS * effort.all_folds // n)
    shuffled, sizes = rng.permutation(n), HOLE_RATIO ** np.arange(1.0, np.log(n / 8) / np.log(HOLE_RATIO))
    regions, found = [filler.regions(size) for size in sizes], []
    turns = [rng.permutation(region.max() + 1) for region in regions]
    for fold in range(count):
        singles = shuffled[fold::FOLDS][: effort.tests // count]
        known, worth = np.ones(n, bool), np.zeros(n)
        for region, turn in zip(regions, turns, strict=True):
            holes = np.clip(round(IN_HOLES / len(sizes) * len(turn)), 1, MOST_HOLES)
            hidden = np.isin(region, turn[fold * holes : (fold + 1) * holes])
            if hidden.mean() < 1 / (2 + len(sizes)):
                rows = rng.permutation(np.flatnonzero(hidden))[: min(n, effort.tests) // (count * len(sizes))]
                known[hidden], worth[rows] = False, np.bincount(region[rows])[region[rows]] ** -0.5
        worth[singles[known[singles]]] = 1
        known[singles] = False
        found.append((known, np.flatnonzero(worth), worth[worth > 0]))
    return [fold for fold in found if fold[0].any() and len(fold[1])]
