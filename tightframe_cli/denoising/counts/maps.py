"""The method for cases by population: a smooth field, mixed with the edge-aware default where held-out cases ask."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.counts.borders import Borders, folds
from tightframe_cli.denoising.counts.bym import Field, Map
from tightframe_cli.denoising.counts.design import orthonormal
from tightframe_cli.denoising.counts.extremes import lone_extremes
from tightframe_cli.denoising.counts.rates import from_rates
from tightframe_cli.denoising.counts.thinning import float_keys, shuffled_order
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, Method
from tightframe_cli.denoising.observations import Observations


@dataclass(frozen=True, eq=False)
class MapModel:
    domain: Domain
    exposure: Floats
    field: Field
    design: Floats  # (n, 1 + covariates)
    keys: Indices  # of the vertices, whatever their numbers
    edge_aware: Method
    pooled: tuple[Floats, Floats] | None = None  # the cases and expected cases of all columns, if they share

    @classmethod
    def on(cls, domain: Domain, exposure: Floats, edge_aware: Method) -> "MapModel":
        graph = domain.graph
        known = [exposure / (exposure.max() or 1), *([] if graph.points is None else [graph.points])]
        keys = float_keys(np.column_stack(known), domain.seed)
        design = np.hstack([np.ones((graph.size, 1)), orthonormal(domain.covariates, np.arange(graph.size))])
        return cls(domain, exposure, Field.on(graph.weights, shuffled_order(keys, graph)), design, keys, edge_aware)

    def sharing(self, values: Floats) -> "MapModel":
        """The model in which the other columns' pooled log risk is a covariate of each."""
        parts = [self._expected(column) for column in values.T]
        return replace(self, pooled=(np.nansum(values, axis=1), np.sum(parts, axis=0)))

    @property
    def blocking(self) -> Blocking:
        return Blocking(1)

    def __call__(self, block: Observations) -> Denoised:
        return Denoised.joined([self._column(column, block.noise.despike) for column in block.values.T])

    def _column(self, values: Floats, despike: bool) -> Denoised:
        cases, expected, design = np.nan_to_num(values), self._expected(values), self.design
        observed = ~np.isnan(values) & (self.exposure > 0)
        if not cases.any():
            rate = np.full((len(cases), 1), 0.0 if observed.any() else np.nan)
            error = rate + 1 / (self.exposure[observed].sum() or 1) if self.domain.errors else None
            return replace(from_rates(rate, error, self.exposure), outliers=np.zeros(rate.shape, bool))
        if self.pooled and (others := self.pooled[0] - cases).any():
            shared = np.log(Map(self.field, design, others, np.maximum(self.pooled[1] - expected, 0)).averaged()[0])
            # A slope learned from a few areas must not be extrapolated into the gaps, where exp would magnify it.
            shared = shared.clip(shared[observed].min(), shared[observed].max()) if observed.any() else shared
            design = np.column_stack([design, shared - shared.mean()])
        outliers = lone_extremes(self.domain.graph.weights, cases, expected)
        if not cases[~outliers].any():
            outliers[:] = False
        usual = np.where(outliers, np.nan, values)
        counts = Map(self.field, design, np.nan_to_num(usual), self._expected(usual))
        common = counts.cases.sum() / self.exposure[observed & ~outliers].sum()

        risk, variance, best = counts.averaged()
        held = folds(counts.cases, self.keys, self.domain)
        sharp = Borders.of(counts, best, held, self.edge_aware, self.domain.graph.weights)
        if self.domain.errors:
            variance += risk**2 * counts.log_variance(best)
            variance = sharp.mixed_variance(risk, variance)
        rate, error = common * (risk + sharp.weight * (sharp.risk - risk)), common * np.sqrt(variance)
        if not despike:
            rate[outliers] = cases[outliers] / self.exposure[outliers]
            error[outliers] = np.sqrt(cases[outliers] + 0.5) / self.exposure[outliers]
        found = from_rates(rate[:, None], error[:, None] if self.domain.errors else None, self.exposure)
        return replace(found, outliers=outliers[:, None], held_out_gain=np.array([sharp.gain]))

    def _expected(self, values: Floats) -> Floats:
        """The cases at the common rate, and 0 in a gap."""
        exposure = np.where(np.isnan(values), 0, self.exposure)
        return np.asarray(exposure * np.nansum(values) / (exposure.sum() or 1))
