"""Frame shrinkage that judges each coefficient by the energy around it, since a feature shows in many atoms."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.adaptive.smoother import cap_degrees
from tightframe_cli.execution import parallel
from tightframe_cli.frames.frame import Frame
from tightframe_cli.graphs.graph import neighbour_means
from tightframe_cli.operators.recurrence import multiply

# Fitted on made-up jumps, bumps and chirps on surfaces.
STRENGTHS = np.array([1.2, 2.6], np.float32)
PARENT = 1 / 3  # the share of the next coarser band in the energy


@dataclass(frozen=True, eq=False)
class PooledShrinkage:
    """Multiplies a coefficient of a spectral frame by max(0, 1 - t/E), where E is 1 on average for unit noise."""

    frame: Frame
    neighbourhoods: Sparse
    noise_energy: Floats  # (bands, n, 1)

    @classmethod
    def of(cls, frame: Frame, weights: Sparse) -> "PooledShrinkage":
        weights, n = cap_degrees(weights), weights.shape[0]
        own = np.where((degrees := weights.sum(axis=1)) > 0, degrees / 7, 1)
        neighbourhoods = (weights + sp.diags_array(own, format="csr")).astype(np.float32)
        energies = [multiply(neighbourhoods, band[:, None] ** 2) for band in frame.atom_norms.reshape(-1, n)]
        return cls(frame, neighbourhoods, np.array(energies) + np.float32(1e-20))

    def weighted(self, precision: Floats) -> "PooledShrinkage":
        """For the noise variance 1/`precision`. An atom gets its mean nearby, over wider areas in coarser bands."""
        variance: Floats = 1 / precision[:, None]
        energies = []
        for energy in self.noise_energy[::-1]:
            variance = neighbour_means(self.neighbourhoods, variance)
            energies.append(energy * variance)
        return replace(self, noise_energy=np.array(energies[::-1], np.float32))

    def __call__(self, signals: Floats) -> Floats:
        """An estimate for each strength t: (..., n) → (strengths, ..., n)."""
        n = signals.shape[-1]
        coefficients = self.frame.analyze(np.ascontiguousarray(signals.reshape(-1, n).T))
        coefficients = coefficients.astype(np.float32, copy=False).reshape(len(self.noise_energy), n, -1)
        energies = np.empty_like(coefficients)

        def pool(band: int) -> None:
            np.divide(
                multiply(self.neighbourhoods, coefficients[band] ** 2), self.noise_energy[band], out=energies[band]
            )

        parallel.map_all(pool, range(len(energies)))
        noise = np.empty((*coefficients.shape[:2], len(STRENGTHS), coefficients.shape[2]), np.float32)

        def shrink(band: int) -> None:
            energy = (1 - PARENT) * energies[band] + PARENT * energies[max(band - 1, 0)]
            for number, t in enumerate(STRENGTHS):
                noise[band, :, number] = coefficients[band] * (t / np.maximum(energy, t))

        parallel.map_all(shrink, range(len(energies)))
        removed = self.frame.synthesize(noise.reshape(len(noise) * n, -1))
        return np.subtract(signals, removed.T.reshape(len(STRENGTHS), *signals.shape), dtype=np.float32, order="C")
