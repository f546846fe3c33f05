"""The spectral frame on a graph, by either engine."""

from dataclasses import dataclass

from tightframe_cli.frames.chebyshev import ChebyshevFrame, estimate_frame
from tightframe_cli.frames.eigenbasis import compute_eigenbasis
from tightframe_cli.frames.exact import ExactFrame, compute_frame
from tightframe_cli.frames.filters import FilterBank
from tightframe_cli.graphs.graph import Graph, laplacian
from tightframe_cli.options import Engine, Laplacian

SpectralFrame = ExactFrame | ChebyshevFrame

EXACT_UP_TO = 512  # vertices: about where the eigenvectors start to cost more than the rest of a run


@dataclass(frozen=True)
class SpectralRecipe:
    """All the choices that lead from a graph to its spectral frame."""

    laplacian: Laplacian = Laplacian.UNNORM
    bands: int = FilterBank.bands
    base: float = FilterBank.base
    engine: Engine = Engine.AUTO
    order: int | None = None
    seed: int = 0

    def is_exact(self, vertices: int) -> bool:
        if self.engine == Engine.AUTO:
            return vertices <= EXACT_UP_TO and self.order is None
        return self.engine == Engine.EXACT

    def __call__(self, graph: Graph) -> SpectralFrame:
        matrix = laplacian(graph.weights, self.laplacian)
        if self.is_exact(graph.size):
            return compute_frame(compute_eigenbasis(matrix, graph.components), self.bands, self.base)
        return estimate_frame(matrix, graph.weights.sum(axis=1), self.bands, self.base, self.order, self.seed)
