"""Mixing candidate estimates with the weights that minimise Stein's unbiased risk estimate (SURE).

SURE(f) = ‖f - y‖² + 2σ²·div f - nσ². The divergence of a candidate is measured by also computing it from y + εz,
for random signs z. So every estimate is a stack of runs, (signals, runs, n), of which run 0 is the real one.
"""

import math

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.execution import parallel

NUDGE = 0.4  # ε, in units of σ
PROBED = 1000  # small graphs get more probes, until these cover so many vertices
MOST_PROBES = 8
RIDGE = 4.0  # on the weights, in units of σ²: it spreads them where SURE cannot tell candidates apart
FAVOUR = 4.0  # degrees of freedom that a favoured candidate gets for free
MOST_CANDIDATES = 64


def nudges(n: int, seed: int) -> Floats:
    """What each run adds to the signal: (runs, n), nothing in run 0."""
    probes = min(MOST_PROBES, math.ceil(PROBED / n))
    signs = np.random.default_rng([seed, 1]).choice(np.array([-NUDGE, NUDGE], np.float32), (1 + probes, n))
    signs[0] = 0
    return signs


class Mixture:
    """A growing list of candidates for the `runs` of some signals, starting with the input itself."""

    def __init__(self, runs: Floats, nudges: Floats) -> None:
        count, _, n = runs.shape
        self.runs, self.probes = runs, nudges[1:] / np.float32(NUDGE**2 * (len(nudges) - 1))
        self.variance = np.ones(count)  # σ²
        self.chance = 1.5 * math.sqrt(2 / n)  # how far the noise's own energy may well exceed nσ²
        self.caution = np.full(count, self.chance)  # added to σ², lest that excess be taken for signal
        self.favour = np.zeros(MOST_CANDIDATES)
        self.residuals = [np.zeros_like(runs)]  # f - y, which keeps its digits however large the signal is
        self.products = np.zeros((count, MOST_CANDIDATES, MOST_CANDIDATES))
        self.divergences = np.full((count, MOST_CANDIDATES), float(n))
        self.weights = np.zeros((count, MOST_CANDIDATES))
        self.weights[:, 0] = 1

    def add(self, *candidates: Floats, favoured: bool = False) -> None:
        old, new = len(self.residuals), len(self.residuals) + len(candidates)
        self.favour[old:new] = FAVOUR * favoured
        self.residuals += [np.empty_like(self.runs) for _ in candidates]

        def measure(part: slice) -> tuple[Floats, Floats]:
            for candidate, residual in zip(candidates, self.residuals[old:], strict=True):
                np.subtract(candidate[..., part], self.runs[..., part], out=residual[..., part])
            real = np.stack([residual[:, 0, part] for residual in self.residuals], axis=1)
            changes = np.stack([residual[:, 1:, part] - residual[:, :1, part] for residual in self.residuals[old:]], 1)
            divergences = changes.reshape(len(real), new - old, -1) @ self.probes[:, part].ravel()
            return (real[:, old:] @ real.mT).astype(float), divergences.astype(float)

        products, divergences = map(sum, zip(*parallel.map_all(measure, self._parts()), strict=True))
        self.products[:, old:new, :new], self.products[:, :new, old:new] = products, np.swapaxes(products, 1, 2)
        self.divergences[:, old:new] += divergences

    def best(self) -> Floats:
        """The mix with the least SURE, with weights that are not negative and sum to 1."""
        return np.asarray(self.runs + self.best_residual())

    def best_residual(self) -> Floats:
        used = len(self.residuals)
        for signal, products in enumerate(self.products[:, :used, :used]):
            quadratic = products + np.diag(RIDGE + 1e-6 * products.diagonal())
            penalties = (1 + self.caution[signal]) * self.divergences[signal, :used] - self.favour[:used]
            linear = self.variance[signal] * penalties
            self.weights[signal, :used] = minimize_on_simplex(quadratic, linear, self.weights[signal, :used])
        mixed, weights = np.zeros_like(self.runs), self.weights.astype(np.float32)

        def mix(part: slice) -> None:
            for candidate in np.flatnonzero(weights.any(axis=0)):
                mixed[..., part] += weights[:, candidate, None, None] * self.residuals[candidate][..., part]

        parallel.map_all(mix, self._parts())
        return mixed

    def freedom(self) -> Floats:
        """The divergence of the last mix: that of its candidates, and that of a ridge regression for its weights."""
        freedom: Floats = (self.weights * self.divergences).sum(axis=1)
        for signal, used in enumerate(self.weights > 0):
            centring = np.eye(used.sum()) - 1 / used.sum()
            spreads = abs(np.linalg.eigvalsh(centring @ self.products[signal][used][:, used] @ centring))
            freedom[signal] += np.sum(spreads / (spreads + RIDGE))
        return freedom

    def residual_variance(self) -> Floats:
        """σ², if the last mix left only noise. A smoother takes a little more noise away than its divergence says."""
        n = self.runs.shape[2]
        squares = np.einsum("si,sij,sj->s", self.weights, self.products, self.weights)
        return np.asarray(squares / np.maximum(n - 1.2 * self.freedom(), n / 2))

    def favoured_weight(self) -> Floats:
        return np.asarray(self.weights @ (self.favour > 0))

    def _parts(self) -> list[slice]:
        return parallel.slices(self.runs.shape[2], 2**14)


def minimize_on_simplex(quadratic: Floats, linear: Floats, start: Floats) -> Floats:
    """argmin w·Qw + 2·l·w over w ≥ 0 with Σw = 1, for positive definite Q, by active sets from a feasible start."""
    scale = 1 / np.sqrt(quadratic.diagonal())
    weights, free = start.copy(), start > 0
    for _ in range(10 * len(start)):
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
    return np.asarray(weights / weights.sum())
