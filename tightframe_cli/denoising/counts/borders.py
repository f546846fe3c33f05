"""The edge-aware candidate for a map of counts, weighted against the smooth field by held-out cases."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.denoising.counts.bym import Laplace, Map
from tightframe_cli.denoising.counts.thinning import float_keys, shuffled_order
from tightframe_cli.denoising.method import Domain, Method
from tightframe_cli.denoising.observations import NoiseModel, Observations
from tightframe_cli.graphs.graph import inverse
from tightframe_cli.options import Noise

FOLDS, ENOUGH_VERTICES = 5, 10_000  # folds are scored until they cover so many vertices
WEIGHTS = np.linspace(0, 1, 6)
WEIGHT_PRIOR = np.array([0.9, 0.02, 0.02, 0.02, 0.02, 0.02])  # a border needs evidence: most disease maps are smooth
BIAS_ALLOWANCE = 1.5  # the squared error over the variance; fitted on made-up maps
REACH = 2  # edges, over which gaps are filled and variances averaged


def folds(cases: Floats, keys: Indices, domain: Domain) -> Floats:
    """The held-out cases (folds, n). No case is in two folds."""
    order = shuffled_order(keys ^ float_keys(cases[:, None], 0), domain.graph)
    whole = np.minimum(cases[order], 2**53).astype(np.int64)
    split = np.random.default_rng(domain.seed).multinomial(whole, np.full(FOLDS, 1 / FOLDS))
    return np.asarray(split[inverse(order), : -(-ENOUGH_VERTICES // len(cases))].T, float)


@dataclass(frozen=True, eq=False)
class Borders:
    risk: Floats  # relative to the common rate
    variance: Floats  # of the risk, by the jackknife over the folds; NaN in the gaps
    weight: float  # its posterior mean
    gain: float  # of the mix over the common rate, in nats per held-out case

    @classmethod
    def of(cls, counts: Map, best: Laplace, held: Floats, edge_aware: Method, edges: Sparse) -> "Borders":
        expected = counts.expected / FOLDS
        parts = [replace(counts, cases=counts.cases - each, expected=counts.expected - expected) for each in held]
        smooth = np.exp([*(part.mode(best.deviations, best.log_risk).log_risk for part in parts), best.log_risk])
        sharp = _risks(edge_aware, [*parts, counts], counts.covariate_risk(best), edges)
        sharp = np.where(np.isnan(sharp), smooth, 0.99 * sharp + 0.01 * smooth)  # so that no rate is exactly 0

        def gain(weight: float) -> float:
            risk = (smooth + weight * (sharp - smooth))[:-1]
            return float(np.sum(held * np.log(risk) - expected * (risk - 1)))

        gains = np.array([gain(weight) for weight in WEIGHTS])
        weight = float(np.average(WEIGHTS, weights=WEIGHT_PRIOR * np.exp(gains - gains.max())))

        # The variance of a count's estimate is about proportional to its mean, so that ratio is what is averaged.
        spread = (FOLDS - 1) * np.mean((sharp[:-1] - sharp[-1]) ** 2, axis=0) / sharp[-1]
        for _ in range(REACH * FOLDS // len(held)):
            spread = (spread + _neighbours_mean(edges, spread)) / 2
        variance = np.where(counts.expected > 0, BIAS_ALLOWANCE * spread * sharp[-1], np.nan)
        return cls(sharp[-1], variance, weight, gain(weight) / max(held.sum(), 1))

    def mixed_variance(self, risk: Floats, variance: Floats) -> Floats:
        """That of a mixture with the smooth field's `risk`."""
        own = np.where(np.isnan(self.variance), variance, self.variance)
        return self.weight * own + (1 - self.weight) * (variance + self.weight * (self.risk - risk) ** 2)


def _risks(edge_aware: Method, maps: list[Map], offset: Floats, edges: Sparse) -> Floats:
    """The relative risks (maps, n) on top of the covariates' `offset`; NaN deep in a gap."""
    cases = np.column_stack([each.cases for each in maps])
    exposure = np.column_stack([each.expected * offset for each in maps])
    found = edge_aware(Observations.of(cases, NoiseModel(Noise.POISSON, despike=True), exposure))
    risks = np.maximum(found.estimate, 0) / np.where(exposure > 0, exposure, np.nan)
    for _ in range(REACH if np.isnan(risks).any() else 0):
        risks = np.where(np.isnan(risks), _neighbours_mean(edges, risks), risks)
    return np.asarray(risks.T * offset)


def _neighbours_mean(edges: Sparse, values: Floats) -> Floats:
    """Of those that are not NaN; NaN if there is none."""
    total = edges @ ~np.isnan(values)
    return np.asarray(edges @ np.nan_to_num(values) / np.where(total > 0, total, np.nan))
