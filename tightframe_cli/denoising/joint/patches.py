"""Stations in patches of a bounded size, each with what the geometry says of their correlations."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist, squareform

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.method import Domain

ONE_PATCH = 256  # stations. A patch costs the cube of its size
CORE, NEAR, FAR = 80, 40, 16  # the most stations that a patch answers for, and those that it consults besides
FAR_SAMPLE = 4096  # stations, among which the far ones are picked
PIVOTS = 6


@dataclass(frozen=True, eq=False)
class Patch:
    members: Indices  # the core comes first
    core: int


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the stations are."""

    points: Floats  # coordinates, or for a graph that was given as edges, the steps to a few pivots
    edges: Sparse | None  # of such a graph
    covariates: Floats | None  # standardised

    @classmethod
    def of(cls, domain: Domain) -> "Layout":
        graph, covariates = domain.graph, domain.covariates
        if covariates is not None:
            covariates = (covariates - covariates.mean(axis=0)) / np.maximum(covariates.std(axis=0), 1e-300)
        if graph.coordinates is None or domain.graph_options is None:
            return cls(_steps_to_pivots(graph.weights), graph.weights, covariates)
        return cls(graph.coordinates, None, covariates)

    def chain(self) -> Indices:
        """The stations in the order of a k-d tree's leaves, so that each half, quarter and so on is compact."""
        return np.asarray(cKDTree(self.points, leafsize=2, compact_nodes=False).indices)

    def patches(self, stations: Indices) -> list[Patch]:
        """Each of `stations` is in one core. Far members inform a patch at times when none of the near ones is read."""
        if len(stations) <= ONE_PATCH:
            return [Patch(stations, len(stations))]
        points = self.points[stations]
        tree, patches = cKDTree(points, leafsize=2), []
        sample = tree.indices[:: 1 + len(stations) // FAR_SAMPLE]
        for core in _halved(tree.indices):
            by_rank = tree.query(points[core], CORE + NEAR)[1].T.ravel()
            near = _first_of_each(np.r_[core, by_rank])[: len(core) + NEAR]
            others = sample[~np.isin(sample, near)]
            others = others[np.argsort(np.sum((points[others] - points[core].mean(axis=0)) ** 2, axis=1))]
            far = others[np.unique(np.geomspace(8, len(others) - 1, FAR).astype(int))]
            patches.append(Patch(stations[np.r_[near, far]], len(core)))
        return patches

    def kernels(self, members: Indices) -> Floats:
        """Correlation matrices of short, middle and long range, and one for the covariates if there are any."""
        if self.edges is None:
            kernels = _by_distance(squareform(pdist(self.points[members])))
        else:
            kernels = _by_edges(self.edges[members][:, members].toarray())
        if self.covariates is not None:
            apart = squareform(pdist(self.covariates[members])) / (2 * self.covariates.shape[1] ** 0.5)
            kernels.append((1 + apart) * np.exp(-apart))
        stack = np.array(kernels, np.float32)
        return np.asarray(stack * (abs(stack) > 1e-9))  # products that underflow are slow


def _by_distance(distances: Floats) -> list[Floats]:
    """Matérn correlations, with ranges from the spacing of the stations to their extent."""
    if not distances.any():
        return [np.ones_like(distances)] * 3
    spacing = np.median(np.where(distances > 0, distances, np.inf).min(axis=1))
    short, middle, long = (distances / r for r in np.geomspace(spacing, 2 * np.median(distances[distances > 0]), 3))
    return [np.exp(-short), (1 + middle) * np.exp(-middle), np.exp(-long), np.exp(-middle * long)]


def _by_edges(weights: Floats) -> list[Floats]:
    """The Matérn correlations of a graph, (L + κ)⁻² with the normalised Laplacian."""
    degrees = weights.sum(axis=1)
    scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    spectrum, modes = np.linalg.eigh(np.diag(degrees > 0) - weights * np.outer(scale, scale))
    factors = [modes / (spectrum + shift) for shift in (0.5, 0.1, 0.02)]
    factors = [factor / np.linalg.norm(factor, axis=1, keepdims=True) for factor in factors]
    return [factor @ factor.T for factor in factors]


def _steps_to_pivots(weights: Sparse) -> Floats:
    """Each pivot is the vertex farthest from those before it. Other components count as one step past the farthest."""
    steps: list[Floats] = []
    pivot = int(weights.sum(axis=1).argmax())
    for _ in range(PIVOTS):
        found = sp.csgraph.dijkstra(weights, indices=pivot, unweighted=True)
        reached = np.isfinite(found)
        steps.append(np.where(reached, found, found[reached].max() + 1))
        pivot = int(np.min(steps, axis=0).argmax())
    points = np.column_stack(steps)
    return np.asarray(points + (weights @ points + 1e-12 * points) / (weights.sum(axis=1)[:, None] + 1e-12))


def _halved(chain: Indices) -> Iterator[Indices]:
    if len(chain) <= CORE:
        yield chain
    else:
        yield from _halved(chain[: len(chain) // 2])
        yield from _halved(chain[len(chain) // 2 :])


def _first_of_each(items: Indices) -> Indices:
    return items[np.sort(np.unique(items, return_index=True)[1])]
