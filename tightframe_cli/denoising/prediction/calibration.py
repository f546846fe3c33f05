"""Mixing the candidate fills, and scaling their error bars, by how they predict readings that were held out.

What is learned varies with the distance to the nearest reading. It does not depend on which targets are asked for.
"""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.mixing import minimize_on_simplex
from tightframe_cli.denoising.prediction.fills import Filler, Fills
from tightframe_cli.denoising.prediction.holdout import Trial

KNOT_RATIO = 3.0  # between the distances at which the mix and the scales are fitted
UNTESTED = KNOT_RATIO**2  # times the longest held-out distance: so far outside the readings, `far_mix` holds alone
HORIZON = 10.0, 30.0  # times the readings' spread: between these distances outside them, any trend fades. Chosen
# The priors' strengths. The ridge was fitted on soil, weather and made-up fields; the others were chosen.
RIDGE = 30.0  # on the mix, in units of the best candidate's mean squared miss
SCALE_WIDTH = 0.7  # of the normal prior on a scale's logarithm
PRIOR_TESTS = 240.0  # the held-out readings that the normal law's quantile is worth
FITTED = 5.0  # about so many parameters were fitted to the held-out readings too, which flatters the misses
SCORING_STEPS = 12
MOST_MOVED = 0.8  # of the error's variance, to the noise


@dataclass(frozen=True, eq=False)
class Prediction:
    estimate: Floats
    variance: Floats  # of its error
    noise: Floats  # the variance of a new reading around the signal
    sides: Floats  # (2, m) how far a 95% interval for that reading reaches down and up, in standard deviations


@dataclass(frozen=True, eq=False)
class Calibration:
    """Weights at some distances from the nearest reading, which are interpolated in between.

    No held-out reading tests an extrapolation far outside the readings. There the prior is the level of the nearest
    ones, and kriging keeps only the weight that it earned at the longest distance that was tested, up to a horizon.
    """

    knots: Floats  # (k,) increasing distances
    mixes: Floats  # (k, c) of the candidates
    scales: Floats  # (k, 5) of the variance's terms
    far_mix: Floats  # (c,) far outside the readings
    cautious_mix: Floats  # (c,) beyond the horizon
    nugget: float = 0.0  # the mean noise variance at the held-out readings, less its margin
    shortfall: float = 0.0  # by what share the fitted noise is below what the denoiser removed
    widening: float = 1.0  # of the intervals, for misses that are not normal

    @classmethod
    def fit(cls, filler: Filler, trial: Trial | None) -> "Calibration":
        """From near to far, what is found at each distance enters the prior for the next."""
        scale = np.append(filler.scales, 1)
        if trial is None:
            return cls(np.ones(1), filler.mix[None], scale[None], filler.mix, filler.cautious_mix)
        reach, mixes, scales = trial.fills.reach, [filler.mix], [scale]
        first, last = np.quantile(reach[reach > 0] if reach.any() else [1.0], [0.3, 0.99])
        knots = np.geomspace(first, last, 1 + int(np.log(last / first) / np.log(KNOT_RATIO) + 0.5))
        misses, squares = trial.fills.candidates - trial.values, np.zeros(len(reach))
        for share in _shares(knots, reach):
            worth = share * trial.worth
            mixes.append(mix := stacked(misses, trial.leaks, worth, (mixes[-1] + filler.mix) / 2))
            missed = (mix @ misses) ** 2 * (1 + 2 * FITTED / trial.count)  # Akaike's final prediction error
            missed *= np.clip(1 + 2 * mix @ trial.leaks @ worth / (missed @ worth + 1e-300), 1, 2)
            scales.append(variance_scales(_terms(trial.fills, mix[:, None]), missed, worth, scales[-1]))
            squares += share * missed
        far_mix = stacked(misses, trial.leaks, worth, filler.cautious_mix)
        found = cls(knots, np.array(mixes[1:]), np.array(scales[1:]), far_mix, filler.cautious_mix)
        guess = found(trial.fills)
        side = np.where(trial.values < guess.estimate, guess.sides[0], guess.sides[1])
        ratios = np.sqrt(squares / (side**2 * (guess.variance + guess.noise) + 1e-300))
        nugget = np.mean(guess.noise / trial.fills.noisiness) / (1 + 2 * np.sqrt(2 / trial.worth.sum()))
        shortfall = max(0, _terms(trial.fills, found.mixes[:1].T)[1].mean() / (guess.noise.mean() + 1e-300) - 1)
        trust = trial.worth.sum() / (trial.worth.sum() + PRIOR_TESTS)
        widening = np.quantile(ratios, 0.95, weights=trial.worth, method="inverted_cdf")
        widening = np.clip(widening, 0.5, 2) ** trust
        return replace(found, nugget=float(nugget), shortfall=float(shortfall), widening=float(widening))

    def __call__(self, fills: Fills) -> Prediction:
        shares = _shares(self.knots, fills.reach)
        tested, untested = _shares(self.knots[-1] * np.array([1, UNTESTED]), fills.outside)
        mixes = tested * (self.mixes.T @ shares) + untested * self.far_mix[:, None]
        within, beyond = _shares(np.array(HORIZON), fills.outside)
        mixes = within * mixes + beyond * self.cautious_mix[:, None]
        estimate, terms = np.sum(mixes * fills.candidates, axis=0), self.scales.T @ shares * _terms(fills, mixes)
        noise, variance = terms[:2].sum(axis=0), terms[2:].sum(axis=0)
        # Misses show the sum of the two and hardly its parts, so the noise is made up to what the denoiser removed.
        moved = np.minimum(self.shortfall * noise, MOST_MOVED * variance)
        return Prediction(estimate, variance - moved, noise + moved, self.widening * fills.sides)


def stacked(misses: Floats, leaks: Floats, worth: Floats, prior: Floats) -> Floats:
    """Stacking (Breiman 1996), with Efron's covariance penalty for the leaks, and a ridge towards the prior mix."""
    products = misses * worth @ misses.T
    ridge = RIDGE * products.diagonal().min() / (worth.sum() + 1e-9) + 1e-12 * products.diagonal() + 1e-30
    return minimize_on_simplex(products + np.diag(ridge), leaks @ worth - ridge * prior, prior)


def variance_scales(terms: Floats, squares: Floats, worth: Floats, prior: Floats) -> Floats:
    """The most probable factors on `terms` (5, t) for normal misses with these squares, by Fisher's scoring."""
    logs, least = np.zeros(len(prior)), 1e-4 * (squares @ worth) / (worth.sum() + 1e-9) + 1e-100
    for _ in range(SCORING_STEPS):
        parts = (prior * np.exp(logs))[:, None] * terms
        variances = parts.sum(axis=0) + least
        parts /= variances
        gradient = parts @ (worth * (squares / variances - 1)) / 2 - logs / SCALE_WIDTH**2
        information = parts * worth @ parts.T / 2 + np.diag(SCALE_WIDTH**-2 + abs(gradient))
        logs += np.linalg.solve(information, gradient)
    return np.asarray(prior * np.exp(logs))


def _terms(fills: Fills, mixes: Floats) -> Floats:
    """Those of the fills, and a fifth for the error: the variance among the candidates, which is large at a jump."""
    offsets = fills.candidates - np.sum(mixes * fills.candidates, axis=0)
    return np.vstack([fills.terms[:2] * fills.noisiness, fills.terms[2:], np.sum(mixes * offsets**2, axis=0)])


def _shares(knots: Floats, reach: Floats) -> Floats:
    """(knots, targets): the weights of linear interpolation in the logarithm of the distance."""
    logs = np.log(np.clip(reach, knots[0], knots[-1]))
    return np.array([np.interp(logs, np.log(knots), unit) for unit in np.eye(len(knots))])
