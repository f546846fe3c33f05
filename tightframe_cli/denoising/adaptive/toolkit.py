"""The candidates' operators on one graph, built once and shared by all columns."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Sparse
from tightframe_cli.denoising.adaptive.candidates.coarse import Coarsening, coarsenings
from tightframe_cli.denoising.adaptive.candidates.diffusion import Diffusion
from tightframe_cli.denoising.adaptive.candidates.kriging import Kriging
from tightframe_cli.denoising.adaptive.candidates.pooling import PooledShrinkage
from tightframe_cli.denoising.adaptive.candidates.trend import Trend
from tightframe_cli.denoising.adaptive.mixing import probe_count, random_signs
from tightframe_cli.denoising.adaptive.smoother import Smoother
from tightframe_cli.execution import parallel
from tightframe_cli.frames.frame import Frame
from tightframe_cli.graphs.graph import Graph


@dataclass(frozen=True, eq=False)
class Toolkit:
    weights: Sparse
    shrinkage: PooledShrinkage
    diffusion: Diffusion
    smoother: Smoother
    coarser: list[Coarsening]
    kriging: Kriging | None
    trend: Trend | None
    signs: Floats  # (probes, n)
    whitening: Floats | None = None  # (n,) float32: 1/σ of each reading, where the noise is uneven

    @classmethod
    def on(cls, graph: Graph, frame: Frame, seed: int, least_probes: int = 1) -> "Toolkit":
        """For even noise."""
        weights = graph.weights
        shrinkage, diffusion, smoother, coarser, kriging = parallel.call_all(
            lambda: PooledShrinkage.of(frame, weights),
            lambda: Diffusion.on(weights),
            lambda: Smoother.on(weights),
            lambda: list(coarsenings(weights, seed)),
            lambda: Kriging.on(graph.coordinates),
        )
        trend = kriging and Trend.of(kriging.modes[-1], smoother)
        signs = random_signs(max(probe_count(graph.size), least_probes), graph.size, seed)
        return cls(weights, shrinkage, diffusion, smoother, coarser, kriging, trend, signs)

    def weighted(self, precision: Floats) -> "Toolkit":
        """For readings with the noise variance 1/`precision`."""
        return replace(
            self,
            shrinkage=self.shrinkage.weighted(precision),
            smoother=Smoother.on(self.weights, precision),
            kriging=self.kriging and self.kriging.weighted(precision),
            whitening=np.sqrt(precision, dtype=np.float32),
        )

    def tiled(self, length: int) -> "Toolkit":
        """Ready for stacks of `length` values."""
        smoother = self.smoother.tiled(length)
        if self.trend and self.trend.smoother is self.smoother:
            return replace(self, smoother=smoother, trend=replace(self.trend, smoother=smoother))
        return replace(self, smoother=smoother)
