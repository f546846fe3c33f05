"""The noise level of a signal, from contrasts that leave unit noise at unit variance and little of a signal.

A signal can only add to a contrast, so the smallest one is the best. Differences along heavy edges ignore jumps,
which few edges cross; differences from the neighbours' mean ignore gentle slopes; local cubics ignore steep ones.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.graphs.graph import at_edges

SAMPLE = 2**14  # vertices; more would change σ by under 1%
MOST_EDGES = 2**22  # around them
TIED = 0.3  # of the edges: beyond this share of equal ends, robust scales collapse
PATCHES, PATCH_SIZE = 64, 36
MONOMIALS = [list(axes) for degree in range(4) for axes in combinations_with_replacement(range(3), degree)]
QUADRATICS = 10  # the first so many monomials


@dataclass(frozen=True, eq=False)
class NoiseGauge:
    vertices: Indices  # a sample of those that have neighbours
    shares: Sparse  # (sample, n): their weights, each row summing to 1
    patches: Indices  # (patches, size): small neighbourhoods, if there are coordinates
    contrasts: Floats  # (patches, size - QUADRATICS, size): orthonormal, to all quadratics and, at the end, cubics

    @classmethod
    def on(cls, weights: Sparse, coordinates: Floats | None) -> "NoiseGauge":
        joined = np.flatnonzero(np.diff(weights.indptr))
        vertices = joined[:: 1 + min(max(len(joined) // SAMPLE, weights.nnz // MOST_EDGES), len(joined) // 100)]
        shares = weights[vertices]
        shares.data /= at_edges(shares, shares.sum(axis=1))
        if coordinates is None or not len(patches := _patches(weights, coordinates, joined)):
            return cls(vertices, shares, np.zeros(0), np.zeros(0))
        return cls(vertices, shares, patches, _polynomial_contrasts(coordinates[patches]))

    def __call__(self, signals: Floats) -> Floats:
        """σ for each column of `signals` (n, s)."""
        if not len(self.vertices):
            return np.zeros(signals.shape[1])
        shares, starts = self.shares, self.shares.indptr[:-1]
        own = at_edges(shares, self.vertices)
        heavy = np.flatnonzero(shares.data >= 0.8 * at_edges(shares, np.maximum.reduceat(shares.data, starts)))
        heavy = heavy[:: 1 + len(heavy) // (2 * SAMPLE)]
        differences = (signals[own[heavy]] - signals[shares.indices[heavy]]).T / np.sqrt(2)
        residuals = (signals[self.vertices] - shares @ signals).T / np.sqrt(1 + np.add.reduceat(shares.data**2, starts))
        sigma = self._below_slopes(signals, np.minimum(robust_scale(residuals), robust_scale(differences)))
        for column in np.flatnonzero(np.mean(differences == 0, axis=1) > TIED):
            agreement = np.add.reduceat(shares.data * (signals[own, column] == signals[shares.indices, column]), starts)
            sigma[column] = _scale_of_spikes(residuals[column], agreement)
        return sigma

    def _below_slopes(self, signals: Floats, sigma: Floats) -> Floats:
        """Lower σ where cubics explain what looked like noise: to 0 if they leave much less than quadratics do."""
        if not len(self.patches):
            return sigma
        squares = (self.contrasts @ signals[self.patches]) ** 2
        after_quadratics, after_cubics = (
            np.sqrt(np.median(squares[:, first:].mean(axis=1), axis=0)) for first in (0, len(MONOMIALS) - QUADRATICS)
        )
        floor = np.where(after_cubics < 0.5 * after_quadratics, 0, after_cubics)
        return np.where(after_cubics < 0.8 * sigma, floor, sigma)


def robust_scale(samples: Floats) -> Floats:
    """Each row's standard deviation if it is centred and Gaussian, with outliers down-weighted by exp(-x²/2σ²)."""
    ranked = np.sort(abs(samples), axis=1)
    unit = ranked[:, int(0.6 * ranked.shape[1])] / 0.8416  # the normal's 60% quantile of |x|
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


def _patches(weights: Sparse, coordinates: Floats, joined: Indices) -> Indices:
    """For some vertices, the nearest of those that are a few steps away."""
    centres = joined[:: 1 + len(joined) // PATCHES] if len(joined) >= 2 * PATCH_SIZE else joined[:0]
    reached = weights[centres].sign()
    for _ in range(8):
        if reached.nnz >= 1.3 * PATCH_SIZE * len(centres):
            break
        reached = (reached + reached @ weights).sign()
    around = zip(centres, np.split(reached.indices, reached.indptr[1:-1]), strict=False)
    return np.array(
        [
            near[np.argsort(np.linalg.norm(coordinates[near] - coordinates[centre], axis=1))[:PATCH_SIZE]]
            for centre, near in around
            if len(near) >= PATCH_SIZE
        ]
    )


def _polynomial_contrasts(points: Floats) -> Floats:
    """For each patch of `points` (patches, size, d), in its first three principal directions."""
    local = np.linalg.svd(points - points.mean(axis=1, keepdims=True), full_matrices=False).U[..., :3]
    local = np.pad(local, [(0, 0), (0, 0), (0, 3 - local.shape[2])])
    design = np.stack([local[..., axes].prod(axis=2) for axes in MONOMIALS], axis=2)
    return np.asarray(np.linalg.qr(design, mode="complete").Q[..., QUADRATICS:].mT)
