"""The frame paper's linear competitors: the truncated eigen-expansion, kernel smoothing and kernel ridge regression.

Each is a family of linear maps S, and takes for each column the one with the least ‖Sy - target‖² + 2σ²·trace S.
With y as the target that is SURE. With the truth as the target and σ = 0 it is the oracle of the paper's Table 1.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.frames.eigenbasis import MATRICES_OF_MEMORY, Eigenbasis, decompose
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.graphs.metrics import to_chord
from tightframe_cli.options import EstimatorOptions, Method

SMOOTHING_WIDTHS = 24
RIDGE_WIDTHS = 6  # each costs an eigendecomposition; the penalty makes up for the gaps between them
RIDGES = np.logspace(-9, 4, 79)
LIMITS = {  # the most points, and the n × n matrices held at once
    Method.EIGEN_THRESHOLD: (20_000, MATRICES_OF_MEMORY),
    Method.EIGEN_TRUNCATE: (20_000, MATRICES_OF_MEMORY),
    Method.KERNEL_SMOOTH: (20_000, 0),
    Method.KERNEL_RIDGE: (5_000, RIDGE_WIDTHS + MATRICES_OF_MEMORY),
}


class Baseline(Protocol):
    def __call__(self, signals: Floats, sigma: Floats, target: Floats | None = None) -> tuple[Floats, Floats]:
        """The estimate of centred `signals` (n, s) with noise levels `sigma` (s,), and its degrees of freedom."""


@dataclass(frozen=True, eq=False)
class EigenTruncation:
    """Keep the coefficients of the first `modes` eigenvectors, and no others."""

    basis: Eigenbasis
    modes: int | None

    def __call__(self, signals: Floats, sigma: Floats, target: Floats | None = None) -> tuple[Floats, Floats]:
        spectrum = self.basis.analyze(signals)
        wanted = spectrum if target is None else self.basis.analyze(target)
        losses = np.cumsum((spectrum - wanted) ** 2 + 2 * sigma**2, axis=0)
        losses[:-1] += np.cumsum(wanted[:0:-1] ** 2, axis=0)[::-1]
        modes = losses.argmin(axis=0) + 1.0 if self.modes is None else np.full(len(sigma), float(self.modes))
        return self.basis.synthesize(spectrum * (np.arange(len(spectrum))[:, None] < modes)), modes


@dataclass(frozen=True, eq=False)
class KernelSmoothing:
    """Nadaraya–Watson: Σ K(x, x_j)·y_j / Σ K(x, x_j). The kernel is formed a few rows at a time."""

    coordinates: Floats
    widths: Floats

    def __call__(self, signals: Floats, sigma: Floats, target: Floats | None = None) -> tuple[Floats, Floats]:
        n = len(signals)
        with_ones = np.column_stack([signals, np.ones(n)])
        sums = np.empty((len(self.widths), *with_ones.shape))

        def smooth(rows: slice) -> None:
            squares = _squared_distances(self.coordinates[rows], self.coordinates)
            sums[:, rows] = [_gaussian_kernel(squares, width) @ with_ones for width in self.widths]

        parallel.for_slices(smooth, n, max(8, 2**15 // n))
        estimates, traces = sums[..., :-1] / sums[..., -1:], (1 / sums[..., -1:]).sum(axis=1)
        return _least_loss(estimates, traces, sigma, signals if target is None else target)


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """K (K + ridge·I)⁻¹ y. In the eigenbasis of K, every penalty is just another set of gains."""

    kernels: list[Eigenbasis]
    ridges: Floats

    def __call__(self, signals: Floats, sigma: Floats, target: Floats | None = None) -> tuple[Floats, Floats]:
        target = signals if target is None else target
        estimates, traces = [], []
        for kernel in self.kernels:
            gains = (kernel.eigenvalues / (kernel.eigenvalues + self.ridges[:, None]))[..., None]
            spectrum, trace = _least_loss(
                gains * kernel.analyze(signals), gains.sum(axis=1), sigma, kernel.analyze(target)
            )
            estimates.append(kernel.synthesize(spectrum))
            traces.append(trace)
        return _least_loss(np.array(estimates), np.array(traces), sigma, target)


def prepare_baseline(graph: Graph, basis: Eigenbasis | None, options: EstimatorOptions) -> Baseline:
    """Do what all columns share. A parameter that `options` leaves open is later chosen for each column."""
    if options.method == Method.EIGEN_TRUNCATE:
        assert basis is not None
        if options.modes and options.modes > graph.size:
            raise InputError(f"--modes must be at most the number of vertices, {graph.size:,}, not {options.modes:,}")
        return EigenTruncation(basis, options.modes)
    if (coordinates := graph.coordinates) is None:
        raise InputError(f"--method {options.method} needs points, and the geometry is only a graph; use --method auto")
    smoothing = options.method == Method.KERNEL_SMOOTH
    if options.kernel_width:
        widths = np.array([to_chord(options.kernel_width, graph.metric)])
    else:
        near, far = _distance_range(coordinates)
        if smoothing:  # the first width smooths nothing, which is best where there is next to no noise
            widths = np.append(1e-6 * near, np.geomspace(near / 5, far, SMOOTHING_WIDTHS - 1))
        else:
            widths = np.geomspace(min(near, far / 3), max(2 * near, far / 2), RIDGE_WIDTHS)
    if smoothing:
        return KernelSmoothing(coordinates, widths)
    squares = _squared_distances(coordinates, coordinates)
    kernels = [decompose(_gaussian_kernel(squares, w).T) for w in parallel.tracked(widths, len(widths), "Kernels")]
    return KernelRidge(kernels, np.array([options.ridge]) if options.ridge else RIDGES)


def refuse_if_too_large(method: Method, n: int) -> None:
    """The baselines take time n² or n³. Any other method passes."""
    most, matrices = LIMITS.get(method, (n, 0))
    remedy = "use --method auto or frame, which take millions"
    if n > most:
        raise InputError(f"--method {method} is limited to {most:,} points, not {n:,}; {remedy}")
    require_memory(8.0 * matrices * n * n, f"--method {method} on {n:,} points", remedy)


def _least_loss(estimates: Floats, traces: Floats, sigma: Floats, target: Floats) -> tuple[Floats, Floats]:
    """Each column's best of the candidates (m, n, s), and its trace from among `traces` (m, s) or (m, 1)."""
    best = (((estimates - target) ** 2).sum(axis=1) + 2 * sigma**2 * traces).argmin(axis=0)
    return np.take_along_axis(estimates, best[None, None], 0)[0], np.take_along_axis(traces, best[None], 0)[0]


def _squared_distances(these: Floats, those: Floats) -> Floats:
    from scipy.spatial.distance import cdist  # slow to import, and no other method needs it

    return np.asarray(cdist(these, those, "sqeuclidean"))


def _gaussian_kernel(squares: Floats, width: float) -> Floats:
    """exp(-d² / 2·width²), held above e⁻⁵⁰ because arithmetic that underflows is many times slower."""
    spread = max(2 * min(width, 1e150) ** 2, 1e-300)
    kernel: Floats = np.minimum(squares, 50 * spread)
    kernel *= -1 / spread
    return np.asarray(np.exp(kernel, out=kernel))


def _distance_range(coordinates: Floats) -> tuple[float, float]:
    """The typical distance to the nearest other point, and to any other point."""
    squares = _squared_distances(coordinates[:: 1 + len(coordinates) // 200], coordinates)
    if not (apart := squares > 0).any():
        return 1.0, 1.0
    nearest = squares.min(axis=1, where=apart, initial=squares.max())
    return float(np.median(nearest) ** 0.5), float(np.median(squares[apart]) ** 0.5)
