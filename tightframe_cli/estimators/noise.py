"""The noise level of a signal, from how it differs between neighbours."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.graphs.graph import at_edges

SAMPLE = 2**14  # vertices; more would change σ by under 1%
MOST_EDGES = 2**19
TIED = 0.3  # of the edges: beyond this share of equal ends, robust scales collapse


@dataclass(frozen=True, eq=False)
class NoiseGauge:
    """Contrasts that leave unit noise at unit variance and little of a signal. The signal can only add to them.

    Differences along heavy edges ignore jumps, which few edges cross. Differences from the neighbours' mean ignore slopes.
    """

    vertices: Indices  # a sample of those that have neighbours
    shares: Sparse  # (sample, n): their weights, each row summing to 1

    @classmethod
    def on(cls, weights: Sparse) -> "NoiseGauge":
        joined = np.flatnonzero(np.diff(weights.indptr))
        vertices = joined[:: 1 + max(len(joined) // SAMPLE, weights.nnz // MOST_EDGES // 16)]
        rows = weights[vertices]
        rows.data /= at_edges(rows, rows.sum(axis=1))
        return cls(vertices, rows)

    def __call__(self, signals: Floats) -> Floats:
        """σ for each column of `signals` (n, s)."""
        if not len(self.vertices):
            return np.zeros(signals.shape[1])
        shares, starts = self.shares, self.shares.indptr[:-1]
        own = at_edges(shares, self.vertices)
        heavy = np.flatnonzero(shares.data >= 0.8 * at_edges(shares, np.maximum.reduceat(shares.data, starts)))
        heavy = heavy[:: 1 + len(heavy) // (2 * SAMPLE)]
        norms = np.sqrt(1 + np.add.reduceat(shares.data**2, starts))
        residuals = (signals[self.vertices] - shares @ signals).T / norms
        differences = (signals[own[heavy]] - signals[shares.indices[heavy]]).T / np.sqrt(2)
        sigma = np.minimum(robust_scale(residuals), robust_scale(differences))
        for column in np.flatnonzero(np.mean(differences == 0, axis=1) > TIED):
            agreement = np.add.reduceat(shares.data * (signals[own, column] == signals[shares.indices, column]), starts)
            sigma[column] = _scale_of_spikes(residuals[column], agreement)
        return np.asarray(sigma)


def robust_scale(samples: Floats) -> Floats:
    """Each row's standard deviation if it is centred and Gaussian, with outliers down-weighted by exp(-x²/2σ²)."""
    ranked = np.sort(abs(samples), axis=1)
    unit = ranked[:, int(0.6 * ranked.shape[1])] / 0.8416
    squares = (np.minimum(ranked / np.maximum(unit, 1e-300)[:, None], 100) ** 2).astype(np.float32)
    variance = np.ones((len(unit), 1), np.float32)
    for _ in range(8):
        weights = np.exp(np.maximum(squares / (-2 * variance), -30))
        variance = np.maximum(2 * np.vecdot(weights, squares) / weights.sum(axis=1), 1e-3)[:, None]
    return np.asarray(unit * np.sqrt(variance[:, 0]))


def _scale_of_spikes(residuals: Floats, agreement: Floats) -> float:
    """σ where many neighbours are equal: the plain one for scattered values such as counts, and 0 for clean regions.

    `agreement` is the share of each vertex's neighbours that have its value.
    """
    varied = agreement < 1 - 1e-9
    if not (energy := float(np.sum(residuals[varied] ** 2))):
        return 0.0
    in_spikes = float(np.sum(residuals[agreement < 0.15] ** 2)) / energy
    return float(np.sqrt(energy / varied.sum()) * np.clip(in_spikes / 0.05 - 2, 0, 1))
