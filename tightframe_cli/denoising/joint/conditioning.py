"""What a cross-spectrum says of the entries of a table that were not read exactly."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.linalg import lapack

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.joint.spectrum import CrossSpectrum


@dataclass(frozen=True, eq=False)
class Conditional:
    """The Gaussian law of the open entries: gaps, and readings with more noise than the model holds.

    Its precision is the model's among those entries, plus their `trust`. Systems in it are solved by conjugate
    gradients, preconditioned by a first-order autoregression for each station, which is tridiagonal.
    """

    spectrum: CrossSpectrum
    entries: Indices  # in the flattened table, station by station
    trust: Floats  # for each of them, the precision of its reading: 0 in a gap
    factors: tuple[Floats, Floats]  # of the preconditioner

    @classmethod
    def of(cls, spectrum: CrossSpectrum, doubt: Floats) -> "Conditional":
        """`doubt` is each entry's variance beyond the model's: 0 for an ordinary reading, and infinite in a gap."""
        stations, times = np.nonzero(doubt.T)
        trust = 1 / doubt[times, stations]
        variance, lagged = fft.irfft(1 / spectrum.own_precision(), len(doubt), axis=0)[:2]
        memory = np.clip(lagged / variance, 0, 0.999)
        precision = 1 / (variance * (1 - memory**2))
        follows = (np.diff(times) == 1) & (np.diff(stations) == 0)
        diagonal = (precision * (1 + memory**2))[stations] + trust
        beside = -(precision * memory)[stations[1:]] * follows
        factors = lapack.spttrf(diagonal, beside)[:2] if len(times) > 1 else (diagonal, beside)
        return cls(spectrum, times * doubt.shape[1] + stations, trust, factors)

    def mean(self, start: Floats, readings: Floats, tolerance: float, steps: int) -> Floats:
        """The conditional mean, from a `start` that agrees with the ordinary `readings`. Those are finite in gaps."""
        pull = self.trust * (readings - start).take(self.entries) - (self.spectrum @ start).take(self.entries)
        return start + self._solve(pull, start.shape, tolerance, steps)

    def deviation(self, rng: np.random.Generator, steps: int) -> Floats:
        """A random draw from the law, less its mean."""
        table = self.spectrum.random_pull(rng)
        pull = table.take(self.entries) + np.sqrt(self.trust) * rng.standard_normal(len(self.trust), np.float32)
        return self._solve(pull, table.shape, 0.1, steps)

    def _solve(self, pull: Floats, shape: tuple[int, ...], tolerance: float, steps: int) -> Floats:
        """The `tolerance` is about the error that may remain, in standard deviations of the law."""
        table, solution = np.zeros(shape, np.float32), np.zeros_like(pull)
        direction, last = np.zeros_like(pull), np.inf
        for _ in range(steps):
            guess = lapack.spttrs(*self.factors, pull)[0] if len(pull) > 1 else pull / self.factors[0]
            if (size := float(pull @ guess)) <= tolerance**2 * len(pull):
                break
            direction, last = guess + size / last * direction, size
            table.put(self.entries, direction)
            image = (self.spectrum @ table).take(self.entries) + self.trust * direction
            if (curvature := float(direction @ image)) <= 0:  # by rounding
                break
            solution += size / curvature * direction
            pull = pull - size / curvature * image
        table.put(self.entries, solution)
        return table
