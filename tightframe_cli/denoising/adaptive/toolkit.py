"""The candidates' operators on one graph, built once and shared by all columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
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

DEFERRED_FROM = 2**17  # vertices, from which the frame is built only if a signal has details for it


@dataclass(frozen=True, eq=False)
class Deferred:
    """The frame's candidate, built at its first use or before it is sent to a worker."""

    build: Callable[[], PooledShrinkage]

    def __call__(self) -> PooledShrinkage:
        return self._built

    def __getstate__(self) -> dict[str, Any]:
        return {"_built": self._built}

    @cached_property
    def _built(self) -> PooledShrinkage:
        return self.build()


@dataclass(frozen=True, eq=False)
class Toolkit:
    weights: Sparse
    shrinkage: Deferred
    diffusion: Diffusion
    smoother: Smoother
    coarser: list[Coarsening]
    kriging: Kriging | None
    trend: Trend | None
    signs: Floats  # (probes, n)
    whitening: Floats | None = None  # (n,) float32: 1/σ of each reading, where the noise is uneven

    @classmethod
    def on(cls, graph: Graph, frame: Callable[[], Frame], seed: int, least_probes: int = 1) -> "Toolkit":
        """For even noise."""
        weights = graph.weights
        shrinkage = Deferred(lambda: PooledShrinkage.of(frame(), weights))
        if graph.size < DEFERRED_FROM:
            shrinkage()
        diffusion, smoother, coarser, kriging = parallel.call_all(
            lambda: Diffusion.on(weights),
            lambda: Smoother.on(weights),
            lambda: list(coarsenings(weights, seed)),
            lambda: Kriging.on(graph.coordinates),
        )
        trend = kriging and Trend.of(kriging.modes[-1], smoother)
        signs = random_signs(max(probe_count(graph.size), least_probes), graph.size, seed)
        return cls(weights, shrinkage, diffusion, smoother, coarser, kriging, trend, signs)

    def weighted(self, precision: Floats, unprobed: Indices) -> "Toolkit":
        """For readings with the noise variance 1/`precision`. The `unprobed` are only stand-ins."""
        signs = self.signs.copy()
        signs[:, unprobed] = 0
        return replace(
            self,
            signs=signs,
            shrinkage=Deferred(lambda: self.shrinkage().weighted(precision)),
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
