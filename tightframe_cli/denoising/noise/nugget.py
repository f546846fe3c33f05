"""The noise level in small patches of the graph, told apart from a signal that is steep there.

Each patch is modelled as a Gaussian field of unknown strength and smoothness, plus white noise. The noise is the
floor at which the patch's spectrum levels off: the nugget, in the terms of geostatistics.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.noise.outliers import WEAK
from tightframe_cli.graphs.graph import at_edges, with_data

SIZE = 32  # vertices in a patch: enough for a variance to within a quarter
MOST_PATCHES = 128
OVERLAP = 3  # patches at a vertex, on a small graph
FEWEST_VERTICES = 12
MOST_STEPS = 2 * SIZE  # from a patch's centre, as at the end of a path
MOST_EDGES = 4 * SIZE
# The priors, fitted on made-up waves, jumps and kinks with 30 to 3,000 points.
EXPONENTS = (0.65, 1.0), (1.0, 1.5)  # on the spectra of a smooth and of a rough kernel
STRENGTHS = 32
DOUBT = 5.0  # the deviance that a field must gain over pure noise


@dataclass(frozen=True, eq=False)
class Patches:
    vertices: Indices  # (patches, size)
    contrasts: Floats  # (patches, kernels, size - 1, size): each kernel's eigenvectors, without the constant
    noise_shares: Floats  # (patches, kernels, priors, size - 1): the noise's share of each contrast's variance
    penalties: Floats  # (patches, kernels, priors): the rest of each prior's deviance

    @classmethod
    def on(cls, weights: Sparse, coordinates: Floats | None, components: Indices) -> "Patches | None":
        """None if no component is large enough."""
        sizes = np.bincount(components)
        if (size := min(SIZE, sizes.max())) < FEWEST_VERTICES:
            return None
        eligible = np.flatnonzero(sizes[components] >= size)
        count = min(MOST_PATCHES, 1 + OVERLAP * (len(eligible) - size) // size)
        centres = eligible[((np.arange(count) + 0.5) / count * len(eligible)).astype(int)]
        if not len(vertices := _grow(weights, coordinates, centres, size)):
            return None
        kernels = _graph_kernels(weights, vertices) if coordinates is None else _distance_kernels(coordinates[vertices])
        basis = np.linalg.qr(np.ones((size, 1)), mode="complete").Q[:, 1:]
        spectra, modes = np.linalg.eigh(basis.T @ kernels @ basis)
        shapes = np.maximum(spectra / np.maximum(spectra[..., -1:], 1e-300), 1e-13)
        shapes = shapes[:, :, None] ** np.array(EXPONENTS)[..., None]
        strengths = np.geomspace(1, 30 / shapes[..., 0], STRENGTHS, axis=-1)
        strengths[..., 0] = 0
        signal = (strengths[..., None] * shapes[..., None, :]).reshape(len(vertices), 2, -1, size - 1)
        penalties = np.log1p(signal).sum(axis=-1) + DOUBT * signal.any(axis=-1)
        return cls(vertices, (basis @ modes).mT, 1 / (1 + signal), penalties)

    def __call__(self, signals: Floats) -> tuple[Floats, Floats]:
        """The likeliest noise variance of `signals` (n, s) in each patch, and the standard error of its logarithm."""
        values = signals[self.vertices]
        squares = (self.contrasts @ (values - values[:, :1])[:, None]) ** 2
        freedom, count = squares.shape[2], len(values)
        variances = (self.noise_shares @ squares / freedom).reshape(count, -1, signals.shape[1])
        logs = np.log(variances + 1e-200).astype(np.float32)
        deviances = freedom * logs + self.penalties.reshape(count, -1, 1).astype(np.float32)
        best = deviances.argmin(axis=1, keepdims=True)
        posterior = np.exp(np.maximum(np.take_along_axis(deviances, best, 1) - deviances, -60) / 2)
        doubt = np.sum(posterior * (logs - np.take_along_axis(logs, best, 1)) ** 2, axis=1) / posterior.sum(axis=1)
        return np.take_along_axis(variances, best, 1)[:, 0], np.sqrt(2 / freedom + doubt)

    def split_in_two(self, signals: Floats) -> tuple[Floats, Floats]:
        """In the median patch: the variance about the best two levels, and its share of that about one."""
        ranked = np.sort(signals[self.vertices], axis=1)
        ranked -= ranked.mean(axis=1, keepdims=True)
        size, total = ranked.shape[1], np.sum(ranked**2, axis=1)
        below = np.arange(1, size)[:, None]
        left = total - np.max(ranked.cumsum(axis=1)[:, :-1] ** 2 * size / (below * (size - below)), axis=1)
        return np.median(left, axis=0) / (size - 2), np.median(left / np.maximum(total, 1e-300), axis=0)


def _grow(weights: Sparse, coordinates: Floats | None, centres: Indices, size: int) -> Indices:
    """Around each centre, the nearest of the vertices a few steps away: by distance, or else by number of steps.

    Weak edges are followed only where there are no others, and of a hub's edges only the first.
    """
    count, degrees = len(centres), np.diff(weights.indptr)
    followed = np.ones(weights.nnz, bool)
    if degrees.max() > MOST_EDGES:
        followed = np.arange(weights.nnz) - at_edges(weights, weights.indptr[:-1]) < MOST_EDGES
    strong = followed & (weights.data >= at_edges(weights, WEAK * weights.sum(axis=1) / np.maximum(degrees, 1)))
    ages = sp.csr_array((np.ones(count, np.float32), centres, np.arange(count + 1)), (count, len(degrees)))
    for edges, goal in (strong, size if coordinates is None else 1.3 * size), (followed, size):
        steps = with_data(weights, edges.astype(np.float32))
        for _ in range(MOST_STEPS):
            growing, before = np.diff(ages.indptr) < goal, ages.nnz
            if not growing.any():
                break
            ages = ages + (ages + with_data(ages, ages.data * at_edges(ages, growing)) @ steps).sign()
            if ages.nnz == before:
                break
    ages.sort_indices()
    owners, keys = at_edges(ages, np.arange(count)), -ages.data
    if coordinates is not None:
        keys = np.linalg.norm(coordinates[ages.indices] - coordinates[centres[owners]], axis=1)
    starts = ages.indptr[:-1][np.diff(ages.indptr) >= size]
    return np.asarray(ages.indices[np.lexsort((keys, owners))][starts[:, None] + np.arange(size)])


def _distance_kernels(points: Floats) -> Floats:
    """For patches (p, size, d): a Gaussian kernel so wide that it sorts polynomials by degree, and Brownian motion."""
    points = points - points[:, :1]
    points /= np.maximum(abs(points).max(axis=(1, 2), keepdims=True), 1e-300)
    lengths = np.vecdot(points, points)
    squares = np.maximum(lengths[:, None] + lengths[..., None] - 2 * points @ points.mT, 0)
    squares /= np.maximum(squares.max(axis=(1, 2), keepdims=True), 1e-300)
    return np.stack([np.exp(-squares), -np.sqrt(squares)], axis=1)


def _graph_kernels(weights: Sparse, patches: Indices) -> Floats:
    """The cube and the first power of the inverse of each patch's own Laplacian."""
    size = patches.shape[1]
    inside = weights[np.repeat(patches, size, axis=1).ravel(), np.tile(patches, size).ravel()].reshape(-1, size, size)
    inside /= inside.max(axis=(1, 2), keepdims=True)
    inverse = np.linalg.inv(np.eye(size) * (inside.sum(axis=1)[:, None] + 0.01) - inside + 1 / size)
    return np.stack([inverse @ inverse @ inverse, inverse], axis=1)
