"""The edge-aware single-column method as a last candidate, for what patches miss: fronts and wide, calm regions."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.joint.blending import Runs
from tightframe_cli.denoising.joint.bulk import optimal_gains, principal_axes
from tightframe_cli.denoising.method import Denoised, Method
from tightframe_cli.denoising.observations import NoiseModel, Observations
from tightframe_cli.execution import parallel
from tightframe_cli.options import Noise

PATTERNS = 6  # the most principal components that are denoised as maps
TRIED_TIMES = 4
WORTH = 0.05  # the share of the error that denoising each time alone must save on those
EVEN = 3.0  # a ratio of noise levels between stations, beyond which their maps are not alike enough
CHANCE = 6.0  # a fall in SURE, in units of σ², that one fitted weight seldom brings by chance
KNOWN = NoiseModel(Noise.GAUSSIAN, 1.0)


def in_blocks(method: Method, block: Observations) -> Denoised:
    """A method that treats columns alone, on any number of them."""
    blocks = parallel.slices(block.values.shape[1], method.blocking.width)
    return Denoised.joined(parallel.map_all(lambda columns: method(block.columns(columns)), blocks))


def level_of_changes(alone: Method, table: Floats, stations: Indices, vertices: int) -> float:
    """The noise level of the fullest maps of the change from one time to the next, in which stations have no offset."""
    changes = np.diff(table, axis=0) / 2**0.5
    counts = np.sum(~np.isnan(changes), axis=1)
    fullest = np.argsort(-counts, kind="stable")[: min(TRIED_TIMES, np.sum(counts > counts.max() / 2))]
    values = np.full((vertices, len(fullest)), np.nan)
    values[stations] = changes[fullest].T
    return float(np.median(in_blocks(alone, Observations.of(values, NoiseModel(Noise.GAUSSIAN))).sigma))


@dataclass(frozen=True, eq=False)
class Fronts:
    """The table is `means + levels * run`, for the `stations` among so many `vertices`."""

    alone: Method
    runs: Runs
    means: Floats
    levels: Floats
    stations: Indices
    vertices: int

    def refined(self, changes: Floats) -> Floats:
        """Denoise the maps of the main patterns in time, for fronts that stay. Then try each time, for moving ones."""
        least, most = np.quantile(self.levels.mean(axis=0), [0.1, 0.9])
        if most > EVEN * least:
            return changes
        pilot = self.runs.plain(self.runs.tables + changes) * self.levels + self.means - np.median(self.means)
        squares, patterns = principal_axes((pilot / np.sqrt(np.mean(self.levels**2, axis=0))).T)
        count = min(1 + np.count_nonzero(optimal_gains(squares + max(pilot.shape), *pilot.shape)), PATTERNS)
        patterns = patterns[:, :count].T
        maps = patterns @ (self.levels * self.runs.tables) + np.outer(patterns.sum(axis=1), self.means)
        steps = self._added(maps, patterns**2 @ self.levels**2) - patterns @ (self.levels * changes)
        for number, pattern in enumerate(patterns):
            step = (pattern[:, None] * steps[:, number, None] / self.levels).astype(changes.dtype)
            changes = changes + self._best_share(changes, step, slice(None))[0] * step

        read = np.flatnonzero(self.runs.read.any(axis=1))
        tried = np.unique(read[(2 * np.arange(TRIED_TIMES) + 1) * len(read) // (2 * TRIED_TIMES)])
        error = float(np.sum((1 + self.runs.slopes(changes)[tried]) * self.runs.read[tried]))
        if self._at_times(changes, tried)[1] > max(WORTH * error, CHANCE):
            changes[:, read] = self._at_times(changes, read)[0]
        return changes

    def _at_times(self, changes: Floats, times: Indices) -> tuple[Floats, float]:
        levels = self.levels[times]
        step = self._added(self.means + levels * self.runs.tables[:, times], levels**2) / levels - changes[:, times]
        share, gain = self._best_share(changes[:, times], step, times)
        return changes[:, times] + share * step, gain

    def _added(self, maps: Floats, variances: Floats) -> Floats:
        """What the method adds to `maps` (runs, k, stations), whose noise has about the `variances` (k, stations)."""
        units = np.sqrt(variances.mean(axis=1, keepdims=True))
        values = np.full((self.vertices, maps.shape[0] * maps.shape[1]), np.nan)
        values[self.stations] = (maps / units).reshape(-1, len(self.stations)).T
        found = in_blocks(self.alone, Observations.of(values, KNOWN))
        return np.asarray((found.estimate - values)[self.stations].T.reshape(maps.shape) * units)

    def _best_share(self, changes: Floats, step: Floats, times: Indices | slice) -> tuple[float, float]:
        """The share of the `step` that has the least SURE, and by how much that falls."""
        runs = self.runs
        plain = runs.plain(step) * runs.read[times]
        size = float(np.sum(plain**2, dtype=float)) + 1e-9
        slope = float(np.sum(plain * runs.plain(changes) + runs.slopes(step, runs.probes[:, times]), dtype=float))
        share = min(max(-slope / size, 0), 1)
        return share, -share * (share * size + 2 * slope)
