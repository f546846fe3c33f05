"""A method that knows the signal at its readings, extended to gaps and places, with covariates and error bars."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, Method
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.denoising.prediction.column import predict
from tightframe_cli.denoising.prediction.covariates import Effects
from tightframe_cli.denoising.prediction.fills import Z95
from tightframe_cli.denoising.prediction.neighbouring import among_readings
from tightframe_cli.denoising.prediction.targets import Targets
from tightframe_cli.execution import parallel

UNSOLVED = np.array("the fill of the gaps did not converge, so wide holes may be off", object)


@dataclass(frozen=True, eq=False)
class Predicting:
    domain: Domain
    inner: Method

    @property
    def blocking(self) -> Blocking:
        places = self.domain.places
        for_places = Blocking.for_rows(len(places.points) if places else 1)
        return replace(self.inner.blocking, width=min(self.inner.blocking.width, for_places.width))

    def __call__(self, block: Observations) -> Denoised:
        domain = self.domain
        if domain.covariates is None and not domain.errors and domain.places is None and block.observed.all():
            return self.inner(block)
        targets = Targets.of(domain)
        trend, trend_variance = self._trend(block, targets)
        block = replace(block, values=block.values - trend[: domain.graph.size])
        found = self.inner(block)

        def one(column: slice) -> tuple[Floats, bool]:
            return predict(domain, targets, block.columns(column), found.columns(column))

        results, converged = zip(*parallel.map_all(one, parallel.slices(len(found.sigma), 1)), strict=True)
        estimate, error, below, above = np.stack(results, axis=-1)
        if not all(converged):
            found = replace(
                found, remarks=np.where(converged, "" if found.remarks is None else found.remarks, UNSOLVED)
            )
        estimate, trend_error = estimate + trend[targets.rows], np.sqrt(trend_variance[targets.rows])
        if not domain.errors:
            return replace(found, estimate=estimate)
        lower, upper = estimate - np.hypot(below, Z95 * trend_error), estimate + np.hypot(above, Z95 * trend_error)
        return replace(found, estimate=estimate, error=np.hypot(error, trend_error), lower=lower, upper=upper)

    def _trend(self, block: Observations, targets: Targets) -> tuple[Floats, Floats]:
        """The covariates' effect at all vertices and places, and the variance of its error."""
        trend, variance = np.zeros((2, targets.count, block.values.shape[1]))
        if targets.covariates is not None:
            for column in np.flatnonzero(block.observed.any(axis=0)):
                seen = np.flatnonzero(block.observed[:, column])
                weights = among_readings(self.domain.graph.weights, block.observed[:, column])
                values, precisions = block.values[seen, column], block.weights[seen, column]
                effects = Effects.fit_robustly(weights, targets.covariates[seen], values, precisions)
                trend[:, column] = (targets.covariates - targets.covariates[seen].mean(axis=0)) @ effects.slopes[:, 0]
                variance[:, column] = effects.variance(targets.covariate_offsets)[:, 0]
        return trend, variance
