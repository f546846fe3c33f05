"""The length that belongs to an eigenvalue of the Laplacian: the wavelength of a plane wave that is as rough.

A wave of frequency ω has the Rayleigh quotient λ = Σ_j w_ij (1 - cos ω·δ_ij), where δ_ij is the step along an edge.
Over all directions in d dimensions that is D·ω² for long waves, with D = Σ_j w_ij |δ_ij|² / 2d.
"""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.graphs.graph import Graph, at_edges
from tightframe_cli.graphs.metrics import EARTH_RADIUS
from tightframe_cli.options import Laplacian, Metric

SAMPLE = 2**13  # vertices for D
PATCHES = 64  # and for the dimension


@dataclass(frozen=True)
class Wavelengths:
    """Lengths are in the coordinates' unit, in kilometres on the globe, and in steps without coordinates."""

    diffusivity: float  # D, at the median vertex
    dimension: float  # of the manifold on which the points lie
    top: float  # the largest eigenvalue
    longest: float  # twice the extent of the geometry

    @classmethod
    def on(cls, graph: Graph, laplacian: Laplacian, top: float) -> "Wavelengths":
        joined = np.flatnonzero(np.diff(graph.weights.indptr))
        if not len(joined):
            return cls(np.nan, 1, 1, np.nan)
        vertices = joined[:: 1 + len(joined) // SAMPLE]
        edges, points = graph.weights[vertices], graph.coordinates
        if points is None:
            squares, longest = np.ones(edges.nnz), 2.0 * graph.size
            dimension = float(np.clip(np.median(np.diff(edges.indptr)) / 2, 1, 3))  # as in a lattice
        else:
            unit = EARTH_RADIUS if graph.metric == Metric.HAVERSINE else 1.0
            squares = np.zeros(edges.nnz)
            for axis in points.T:
                squares += (unit * (at_edges(edges, axis[vertices]) - axis[edges.indices])) ** 2
            dimension = _dimension(graph, points, joined[:: 1 + len(joined) // PATCHES])
            # A manifold may be rolled up, and then longer than the box around it.
            spacing = float(np.sqrt(np.mean(squares)))
            longest = 2 * max(
                unit * float(np.linalg.norm(np.ptp(points, axis=0))), spacing * graph.size ** (1 / dimension)
            )
        moments = np.add.reduceat(edges.data * squares, edges.indptr[:-1])
        if laplacian == Laplacian.NORM:
            moments /= edges.sum(axis=1)
        return cls(float(np.median(moments) or moments.mean() or np.nan) / (2 * dimension), dimension, top, longest)

    def __call__(self, eigenvalues: Floats) -> Floats:
        """Short waves follow λ = top·sin²(ω·h/2), which is exact on a path with the spacing h."""
        angles = np.arcsin(np.sqrt(np.clip(eigenvalues / self.top, 1e-30, 1)))
        return np.asarray(np.minimum(2 * np.pi * np.sqrt(self.diffusivity / self.top) / angles, self.longest))


def _dimension(graph: Graph, points: Floats, centres: Indices) -> float:
    """The participation ratio (Σv)²/Σv² of the principal variances v within two steps, at the median centre."""
    near = graph.weights[centres]
    near = near + near @ graph.weights
    ratios = []
    for members in np.split(near.indices, near.indptr[1:-1]):
        patch = points[members[:: 1 + len(members) // 200]]
        patch = patch - patch.mean(axis=0)
        if extent := abs(patch).max():
            gram = (patch / extent) @ (patch / extent).T
            ratios.append(np.trace(gram) ** 2 / np.sum(gram**2))
    return float(np.ceil(np.median(ratios) - 0.25)) if ratios else 1.0  # a finite patch understates it
