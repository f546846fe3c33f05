"""A method that knows the signal at its readings, extended to the gaps."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.denoising.centring import Standardized
from tightframe_cli.denoising.gaps import Observed
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, Method, by_gap_pattern
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.prediction.filling import fill
from tightframe_cli.options import Noise


@dataclass(frozen=True, eq=False)
class Predicting:
    domain: Domain
    inner: Method

    @property
    def blocking(self) -> Blocking:
        return self.inner.blocking

    def __call__(self, block: Observations) -> Denoised:
        return by_gap_pattern(block, self._alike)

    def _alike(self, block: Observations) -> Denoised:
        found, graph = self.inner(block), self.domain.graph
        if block.observed.all():
            return found
        seen = Observed.of(graph, block.observed[:, 0])
        standard = Standardized.of(found.estimate[seen.vertices], seen.components)
        means = seen.spread(np.broadcast_to(standard.means, standard.signals.shape).T).T
        filled = means + standard.scale * fill(graph.weights, seen, standard.signals, self.domain.seed)
        estimate = seen.reach_the_rest(graph, filled)
        return replace(found, estimate=np.maximum(estimate, 0) if block.noise.kind == Noise.POISSON else estimate)
