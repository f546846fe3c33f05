"""The method for cases by population: a smooth field, mixed with the edge-aware default where held-out cases ask."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.counts.bym import Field, Laplace, Map
from tightframe_cli.denoising.counts.covariates import orthonormal
from tightframe_cli.denoising.counts.results import from_rates
from tightframe_cli.denoising.counts.spikes import lone_extremes
from tightframe_cli.denoising.counts.splitting import float_keys, log_likelihood, shuffled_order
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, Method
from tightframe_cli.denoising.observations import NoiseModel, Observations
from tightframe_cli.graphs.graph import inverse
from tightframe_cli.options import Noise

FOLDS, ENOUGH_VERTICES = 5, 10_000  # folds are scored until they cover so many vertices
EDGE_WEIGHTS = np.linspace(0, 1, 6)
EDGE_PRIOR = np.array([0.9, 0.02, 0.02, 0.02, 0.02, 0.02])  # a border needs evidence: most disease maps are smooth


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
        keys = float_keys(np.column_stack([exposure, *([] if graph.points is None else [graph.points])]), domain.seed)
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
            design = np.column_stack([design, shared - shared.mean()])
        outliers = lone_extremes(self.domain.graph.weights, cases, expected)
        if not cases[~outliers].any():
            outliers[:] = False
        usual = np.where(outliers, np.nan, values)
        counts = Map(self.field, design, np.nan_to_num(usual), self._expected(usual))
        common = counts.cases.sum() / self.exposure[observed & ~outliers].sum()

        risk, variance, best = counts.averaged()
        weight, sharp, gain = self._mixed(counts, best)
        if self.domain.errors:
            variance += risk**2 * counts.log_variance(best) + weight * (1 - weight) * (sharp - risk) ** 2
        rate, error = common * (risk + weight * (sharp - risk)), common * np.sqrt(variance)
        if not despike:
            rate[outliers] = cases[outliers] / self.exposure[outliers]
            error[outliers] = np.sqrt(cases[outliers] + 0.5) / self.exposure[outliers]
        found = from_rates(rate[:, None], error[:, None] if self.domain.errors else None, self.exposure)
        return replace(found, outliers=outliers[:, None], held_out_gain=np.array([gain]))

    def _expected(self, values: Floats) -> Floats:
        """The cases at the common rate, and 0 in a gap."""
        exposure = np.where(np.isnan(values), 0, self.exposure)
        return np.asarray(exposure * np.nansum(values) / (exposure.sum() or 1))

    def _mixed(self, counts: Map, best: Laplace) -> tuple[float, Floats, float]:
        """The edge-aware estimate's posterior weight, that estimate, and the mix's held-out gain per case."""
        held, share = self._folds(counts.cases), 1 / FOLDS
        parts = [replace(counts, cases=counts.cases - each, expected=(1 - share) * counts.expected) for each in held]
        smooth = np.exp([part.mode(best.deviations, best.log_risk).log_risk for part in parts])
        sharp = self._edge_aware([*parts, counts], counts.covariate_risk(best))
        sharp = np.where(np.isfinite(sharp), np.maximum(sharp, 0), [*smooth, np.exp(best.log_risk)])
        sharp = 0.99 * sharp + 0.01 * np.array([*smooth, np.exp(best.log_risk)])  # so that no rate is exactly 0

        def likelihood(weight: float) -> float:
            return log_likelihood(held, share * counts.expected * (smooth + weight * (sharp[:-1] - smooth)))

        logs = np.array([likelihood(weight) for weight in EDGE_WEIGHTS])
        weight = float(np.average(EDGE_WEIGHTS, weights=EDGE_PRIOR * np.exp(logs - logs.max())))
        plain = log_likelihood(held, np.broadcast_to(share * counts.expected, held.shape))
        return weight, sharp[-1], (likelihood(weight) - plain) / max(held.sum(), 1)

    def _folds(self, cases: Floats) -> Floats:
        """The held-out cases (folds, n). No case is in two folds."""
        order = shuffled_order(self.keys ^ float_keys(cases[:, None], 0), self.domain.graph)
        whole = np.minimum(cases[order], 2**53).astype(np.int64)
        split = np.random.default_rng(self.domain.seed).multinomial(whole, np.full(FOLDS, 1 / FOLDS))
        return np.asarray(split[inverse(order), : -(-ENOUGH_VERTICES // len(cases))].T, float)

    def _edge_aware(self, maps: list[Map], offset: Floats) -> Floats:
        """The relative risks (maps, n), on top of the covariates' `offset`."""
        cases = np.column_stack([each.cases for each in maps])
        exposure = np.column_stack([each.expected * offset for each in maps])
        found = self.edge_aware(Observations.of(cases, NoiseModel(Noise.POISSON, despike=True), exposure))
        return np.asarray((found.estimate / np.where(exposure > 0, exposure, np.nan)).T * offset)
