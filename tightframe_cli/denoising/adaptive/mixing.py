"""Mixing candidate estimates with the weights that minimise Stein's unbiased risk estimate (SURE).

SURE(f) = ‖f - y‖² + 2σ²·div f - nσ², with each reading in units of its own noise level. The divergence of a candidate
is measured by also computing it from y + εz, for random signs z (Monte Carlo SURE; Ramani et al. 2008). So every
estimate is a stack of runs, (signals, runs, n), of which run 0 is the real one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.execution import parallel

# The constants were fitted on made-up smooth and jumping signals of 30 to 3,000 points.
NUDGE = 0.4  # ε, in units of σ
PROBED = 1000  # small graphs get more probes, until these cover so many vertices
MOST_PROBES = 8
RIDGE = 4.0  # on the weights, in units of σ²: it spreads them where SURE cannot tell candidates apart
FAVOUR = 4.0  # degrees of freedom that a favoured candidate gets for free
SPENT = 1.2  # the noise energy that a smoother takes out of its residuals, for each degree of freedom


def probe_count(n: int) -> int:
    """How many probes measure the divergences on n vertices."""
    return min(MOST_PROBES, math.ceil(PROBED / n))


def random_signs(count: int, n: int, seed: int) -> Floats:
    """Probes (count, n). The first ones do not depend on the count."""
    return np.where(np.random.default_rng([seed, 1]).random((count, n)) < 0.5, np.float32(-1), np.float32(1))


def chance(n: int) -> float:
    """How far the energy of n values of unit noise may well exceed n, as a share: 1.5 standard deviations."""
    return 1.5 * math.sqrt(2 / n)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Candidates for some signals, of which the first is the input, and their best mix. Adding makes a new one."""

    runs: Floats
    signs: Floats  # (probes, n) of the runs after the first; any further runs have no say in the weights
    whitening: Floats | None  # (n,) 1/σ of each reading, where the noise is uneven
    variance: Floats  # (signals,) σ²
    caution: Floats  # (signals,) the share added to σ², lest a chance excess of noise be taken for signal
    residuals: tuple[Floats, ...]  # each candidate's whitened f - y, which keeps its digits however large y is
    products: Floats  # (signals, candidates, candidates) of those residuals
    divergences: Floats  # (signals, candidates)
    favour: Floats  # (candidates,)
    allowed: Mask  # (signals, candidates)
    start: Floats  # (signals, candidates): weights from which the search for the best ones starts
    latest: Sequence[Floats] = ()  # the candidates that were added last

    @classmethod
    def of(cls, runs: Floats, signs: Floats, whitening: Floats | None = None) -> "Mixture":
        """With the input as the only candidate."""
        count, _, n = runs.shape
        return cls(
            runs,
            signs,
            whitening,
            variance=np.ones(count),
            caution=np.full(count, chance(n)),
            residuals=(np.zeros_like(runs),),
            products=np.zeros((count, 1, 1)),
            divergences=np.full((count, 1), float(np.count_nonzero(signs[0]))),
            favour=np.zeros(1),
            allowed=np.ones((count, 1), bool),
            start=np.ones((count, 1)),
        )

    def add(self, *candidates: Floats, favoured: bool = False, where: Mask | None = None) -> "Mixture":
        """With more candidates, for all signals or for those `where` a mask is set."""
        old, new = len(self.residuals), len(candidates)
        residuals = (*self.residuals, *(np.empty_like(self.runs) for _ in candidates))
        probed = slice(1, 1 + len(self.signs))

        def measure(part: slice) -> tuple[Floats, Floats]:
            for candidate, residual in zip(candidates, residuals[old:], strict=True):
                np.subtract(candidate[..., part], self.runs[..., part], out=residual[..., part])
                if self.whitening is not None:
                    residual[..., part] *= self.whitening[part]
            real = np.stack([residual[:, 0, part] for residual in residuals], axis=1)
            changes = np.stack([residual[:, probed, part] - residual[:, :1, part] for residual in residuals[old:]], 1)
            slopes = changes.reshape(len(real), new, -1) @ self.signs[:, part].ravel()
            return (real[:, old:] @ real.mT).astype(float), slopes.astype(float)

        measured = parallel.map_all(measure, self._parts())
        crossed, slopes = (np.sum(sums, axis=0) for sums in zip(*measured, strict=True))
        products = np.zeros((len(crossed), old + new, old + new))
        products[:, :old, :old], products[:, old:], products[:, :, old:] = self.products, crossed, crossed.mT
        allowed = np.ones(len(products), bool) if where is None else where
        start = vars(self).get("weights", self.start)  # the best so far, if anyone has asked for them
        return replace(
            self,
            residuals=residuals,
            products=products,
            divergences=np.hstack([self.divergences, self.divergences[:, :1] + slopes / (NUDGE * len(self.signs))]),
            favour=np.append(self.favour, [FAVOUR * favoured] * new),
            allowed=np.column_stack([self.allowed, *[allowed] * new]),
            start=np.hstack([start, np.zeros_like(slopes)]),
            latest=candidates,
        )

    def with_noise(self, variance: Floats, caution: Floats) -> "Mixture":
        return replace(self, variance=variance, caution=caution, start=self.weights)

    @cached_property
    def weights(self) -> Floats:
        """Those with the least SURE among all that are not negative and sum to 1: (signals, candidates)."""
        weights = np.zeros_like(self.start)
        penalties = self.variance[:, None] * ((1 + self.caution[:, None]) * self.divergences - self.favour)
        for signal, allowed in enumerate(self.allowed):
            products = self.products[signal][allowed][:, allowed]
            quadratic = products + np.diag(RIDGE + 1e-6 * products.diagonal())
            weights[signal, allowed] = minimize_on_simplex(
                quadratic, penalties[signal, allowed], self.start[signal, allowed]
            )
        return weights

    @cached_property
    def change(self) -> Floats:
        """The best mix less the input."""
        mixed, weights = np.zeros_like(self.runs), self.weights.astype(np.float32)

        def mix(part: slice) -> None:
            for candidate in np.flatnonzero(weights.any(axis=0)):
                mixed[..., part] += weights[:, candidate, None, None] * self.residuals[candidate][..., part]

        parallel.map_all(mix, self._parts())
        return mixed if self.whitening is None else mixed / self.whitening

    @cached_property
    def best(self) -> Floats:
        """The best mix, which is the pilot for the next candidates."""
        return np.asarray(self.runs + self.change)

    @cached_property
    def freedom(self) -> Floats:
        """The best mix's divergence: that of its candidates, and that of a ridge regression for its weights."""
        freedom: Floats = (self.weights * self.divergences).sum(axis=1)
        for signal, used in enumerate(self.weights > 0):
            centring = np.eye(used.sum()) - 1 / used.sum()
            spreads = abs(np.linalg.eigvalsh(centring @ self.products[signal][used][:, used] @ centring))
            freedom[signal] += np.sum(spreads / (spreads + RIDGE))
        return freedom

    @property
    def residual_variance(self) -> Floats:
        """σ², if the best mix left only noise."""
        n = self.divergences[:, 0]  # the input's, which counts the probed readings
        squares = np.einsum("si,sij,sj->s", self.weights, self.products, self.weights)
        return np.asarray(squares / np.maximum(n - SPENT * self.freedom, n / 2))

    @property
    def favoured_weight(self) -> Floats:
        return np.asarray(self.weights @ (self.favour > 0))

    def _parts(self) -> list[slice]:
        return parallel.slices(self.runs.shape[2], 2**14)


def minimize_on_simplex(quadratic: Floats, linear: Floats, start: Floats) -> Floats:
    """argmin w·Qw + 2·l·w over w ≥ 0 with Σw = 1, for positive definite Q, by active sets from a feasible start."""
    scale = 1 / np.sqrt(quadratic.diagonal())
    weights, free = start.copy(), start > 0
    for _ in range(10 * len(start)):
        if not free.any():
            break
        s = scale[free]
        sides = np.column_stack([s * linear[free], s])
        pull, unit = s * np.linalg.solve(quadratic[free][:, free] * np.outer(s, s), sides).T
        level = (1 + pull.sum()) / unit.sum()
        goal = np.zeros_like(weights)
        goal[free] = level * unit - pull
        if (blocked := np.flatnonzero(goal < 0)).size:  # go towards the goal until a weight reaches 0
            shares = weights[blocked] / (weights[blocked] - goal[blocked])
            weights = np.maximum(weights + shares.min() * (goal - weights), 0)
            free[blocked[shares.argmin()]] = False
            continue
        weights, gains = goal, np.where(free, 0, (level - quadratic @ goal - linear) * scale)
        if gains.max() < 1e-7:
            break
        free[gains.argmax()] = True
    if not weights.sum() > 0:  # Q is lost in the rounding of l, so the least lies at a corner
        return np.asarray(np.eye(len(start))[linear.argmin()])
    return np.asarray(weights / weights.sum())
