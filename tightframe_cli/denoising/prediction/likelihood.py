"""Fitting a variogram by restricted maximum likelihood (REML), under weak priors.

Lengths are in units of the points' spread, and values in units of theirs. The parameters are the logarithms of the
variogram's six numbers, followed by the coordinates of the logarithm of its stretch.
"""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.prediction.effort import Effort
from tightframe_cli.denoising.prediction.patches import Patches, diagonals
from tightframe_cli.denoising.prediction.variogram import Variogram

# The priors are normal, but for the stretch's. They were chosen to cover usual variograms, and not fitted.
PRIOR_MEANS = np.log([0.1, 0.5, 0.5, 0.3, 0.15, 0.03])
PRIOR_WIDTHS = np.array([2.5, 2, 1.5, 2, 1.5, 2])
STRETCH_WIDTH, STRETCH_FREEDOM = 0.28, 3  # of Student's law, whose tails allow axes in unlike units
LEAST_NUGGET = 1e-9  # keeps the matrices regular
TRIAL_STEPS, MOST_STEPS = 4, 30
SETTLED = 0.3  # twice the gain in log posterior below which a fit stops
UNLIKE = 4.0  # a ratio of lengths along two axes, beyond which they may be in unlike units


def fit_field(points: Floats, weights: Floats, values: Floats, effort: Effort) -> tuple[Patches, Variogram]:
    """The variogram of the columns of `values` (n, s), which are independent draws of one field."""
    patches = Patches.of(points, weights, np.eye(points.shape[1]), effort)
    variogram = fit_variogram(patches, values)
    if patches.shape[0] > 1 and np.linalg.cond(variogram.stretch) > UNLIKE:
        patches = Patches.of(points, weights, variogram.stretch, effort)
        variogram = fit_variogram(patches, values, variogram)
    return patches, variogram


def fit_variogram(patches: Patches, values: Floats, start: Variogram | None = None) -> Variogram:
    """The mode of the posterior."""
    posterior = Posterior.of(patches, values)
    if start is None:
        best = min(
            (posterior.descend(posterior.expand(each), TRIAL_STEPS) for each in posterior.starts()),
            key=attrgetter("loss"),
        )
    else:
        best = posterior.expand(posterior.parameters(start))
    return posterior.variogram(posterior.descend(best, MOST_STEPS).parameters)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The negative log posterior around some parameters, to second order."""

    parameters: Floats
    loss: float
    gradient: Floats
    information: Floats


@dataclass(frozen=True, eq=False)
class Posterior:
    patches: Patches
    values: Floats  # (patches, m, s)
    basis: Floats  # (k, d, d) for the stretch's logarithm

    @classmethod
    def of(cls, patches: Patches, values: Floats) -> "Posterior":
        return cls(patches, patches.means(values), _stretches(patches))

    def variogram(self, parameters: Floats) -> Variogram:
        logs, axes = np.linalg.eigh(np.tensordot(parameters[6:], self.basis, 1))
        nugget, rough, rough_range, smooth, smooth_range, slope = np.exp(parameters[:6])
        stretch = axes * np.exp(logs) @ axes.T
        return Variogram(nugget + LEAST_NUGGET * (1 + smooth), rough, rough_range, smooth, smooth_range, slope, stretch)

    def parameters(self, v: Variogram) -> Floats:
        factors, axes = np.linalg.eigh(v.stretch)
        logs = np.log([v.nugget, v.rough, v.rough_range, v.smooth, v.smooth_range, v.slope])
        return np.append(logs, np.tensordot(self.basis, axes * np.log(factors) @ axes.T))

    def starts(self) -> list[Floats]:
        """The smooth part may be the longer or the shorter one, and the axes may be in unlike units."""
        finest = self.patches.singles().squares(np.eye(self.basis.shape[1]))
        spacing = np.log(np.median(finest) + 1e-12) / 2 - 2
        long, short = (np.append(PRIOR_MEANS, np.zeros(len(self.basis))) for _ in range(2))
        long[1:5], short[4] = (-2.5, spacing + 1, 0, -1.2), spacing
        spreads = np.log(self.patches.cells.centres.std(axis=0) + 1e-12)
        if not (len(self.basis) and np.log(UNLIKE) < np.ptp(spreads) < 20):
            return [long, short]
        rescaled = np.append(long[:6], np.tensordot(self.basis, np.diag(-spreads)))
        rescaled[[2, 4, 5]] += spreads.mean() * np.array([1, 1, -2])
        return [long, short, rescaled]

    def descend(self, here: Expansion, steps: int) -> Expansion:
        """Newton's method, damped as by Levenberg and Marquardt, and so that no logarithm moves by much over 2."""
        damping = 0.0
        for _ in range(steps):
            step = -np.linalg.solve(here.information + np.diag(damping + abs(here.gradient) / 2), here.gradient)
            if (gain := -here.gradient @ step) < SETTLED:
                break
            if (there := self.expand(here.parameters + step)).loss < here.loss:
                here, damping = there, damping / 4
            else:
                damping = 4 * damping + 2 * gain / (step @ step)
        return here

    def expand(self, parameters: Floats) -> Expansion:
        """The Hessian is taken to be the average information (Gilmour, Thompson and Cullis 1995)."""
        patches, variogram, (_, m, columns) = self.patches, self.variogram(parameters), self.values.shape
        matrices = patches.bordered(variogram)
        precision = np.ascontiguousarray(np.linalg.inv(matrices)[:, :m, :m])
        dual = precision @ self.values
        loss = (columns * np.linalg.slogdet(matrices)[1].sum() + abs(np.vdot(dual, self.values))) / 2

        noise = variogram.nugget * patches.cells.noise.reshape(patches.shape)
        traces, moved = [np.vdot(diagonals(precision), noise)], [noise[..., None] * dual]
        for derivative in self._derivatives(parameters, variogram):
            diagonals(derivative)[...] *= patches.cells.distinct.reshape(patches.shape)
            traces.append(-np.vdot(precision, derivative))
            moved.append(-(derivative @ dual))
        flat = np.reshape(moved, (len(moved), -1))
        gradient = (columns * np.array(traces) - flat @ dual.ravel()) / 2
        information = flat @ (precision @ np.array(moved)).reshape(flat.shape).T / 2

        offsets, stretch = np.append(parameters[:6] - PRIOR_MEANS, parameters[6:]), parameters[6:]
        excess, power = STRETCH_FREEDOM * STRETCH_WIDTH**2 + stretch @ stretch, STRETCH_FREEDOM + len(stretch)
        pulls = np.append(PRIOR_WIDTHS**-2, np.full(len(stretch), power / excess))
        loss += (pulls[:6] @ offsets[:6] ** 2 + power * np.log(excess)) / 2
        return Expansion(parameters, float(loss), gradient + pulls * offsets, information + np.diag(pulls))

    def _derivatives(self, parameters: Floats, variogram: Variogram) -> list[Floats]:
        """Those of γ between the cells, by each parameter but the nugget."""
        metric = variogram.stretch @ variogram.stretch
        squares = self.patches.squares(metric)
        derivatives, by_log_squares = variogram.derivatives(squares)
        by_squares = by_log_squares / (squares + 1e-300)
        for nudge in 1e-6 * np.eye(len(parameters))[6:]:
            stretch = self.variogram(parameters + nudge).stretch
            derivatives.append(by_squares * self.patches.squares((stretch @ stretch - metric) / 1e-6))
        return derivatives


def _stretches(patches: Patches) -> Floats:
    """An orthonormal basis of the symmetric matrices with trace 0, or none where the field is kept isotropic."""
    d, count = patches.cells.centres.shape[1], len(patches.pairs) - 1
    if not count:
        return np.zeros((0, d, d))
    units = np.eye(d * d).reshape(-1, d, d)
    spanning = units + units.mT - 2 / d * np.einsum("kii,ab->kab", units, np.eye(d))
    return np.asarray(np.linalg.svd(spanning.reshape(d * d, -1)).Vh[:count].reshape(-1, d, d))
