"""The noise level of a signal, from contrasts that leave unit noise at unit variance and little of a signal.

A signal can only add to a contrast, so the smallest one is the best. Differences along heavy edges ignore jumps,
which few edges cross; differences from the neighbours' mean ignore gentle slopes; patches ignore steep ones.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Mask, Sparse
from tightframe_cli.denoising.noise.nugget import Patches
from tightframe_cli.graphs.graph import at_edges

SAMPLE = 2**14  # vertices; more would change σ by under 1%
MOST_EDGES = 2**22  # around them
ROUGH_SAMPLE = 2**11
# The rest was fitted on made-up smooth, jumping, rounded and sparse signals.
FEW_TIES = 0.05  # the share of edges with equal ends up to which robust scales hold
TIES = 0.5, 0.6  # and between which rounded readings give way to scattered values or clean regions
WHITE = 0.7, 0.9  # residuals over differences, in energy: clean borders give less than the first, and noise gives 1
JUMP = 8  # times the usual step between unequal neighbours
STEEP = 0.8, 0.9  # the patches' σ over the contrasts', between which the contrasts are held to have seen a slope
SHOULDER = 1.02, 1.06  # where noise begins to show heavy tails, and so needs its plain σ, which the patches have
HEAVY = 1.06, 1.12, 1.5  # their σ over the robust one: where it confirms that, and the most that is believed
FLAT = 2.0, 0.1, 40  # the most that two levels leave of a flat step, over σ² and as a share; on so few patches
CHANCE = 0.3  # about the standard error of a patch's log variance where there is only noise
ODD = 3.0  # standard errors from the median, beyond which a patch has another noise level
UNEVEN = 0.05  # the share of such patches from which the noise may be uneven
MANY, RESOLVED, AGREED = 10, 1.2, 1.5  # patches; their log variances' standard error; the ratio of σ's quartiles


@dataclass(frozen=True)
class Survey:
    """A first look at the noise in one column."""

    sigma: float
    step: float  # from a value that many readings share to the nearest other value, or 0
    patches: Floats  # each patch's σ; there may be none
    may_be_uneven: bool = False
    certain: bool = False  # whether many patches tell the noise from the signal, and agree on it
    heavy_tailed: bool = False


@dataclass(frozen=True, eq=False)
class NoiseGauge:
    vertices: Indices  # a sample of those that have neighbours
    shares: Sparse  # (sample, n): their weights, each row summing to 1
    gains: Floats  # (sample,) the noise in a difference from the neighbours' mean, over σ
    pairs: Indices  # (2, m): their heaviest edges, from a position in the sample to a vertex
    patches: Patches | None

    @classmethod
    def on(cls, weights: Sparse, coordinates: Floats | None, components: Indices | None = None) -> "NoiseGauge":
        joined = np.flatnonzero(np.diff(weights.indptr))
        vertices = joined[:: 1 + min(max(len(joined) // SAMPLE, weights.nnz // MOST_EDGES), len(joined) // 100)]
        shares = weights[vertices]
        shares.data /= at_edges(shares, shares.sum(axis=1))
        heaviest = np.maximum.reduceat(shares.data, shares.indptr[:-1]) if len(vertices) else np.zeros(0)
        heavy = np.flatnonzero(shares.data >= 0.8 * at_edges(shares, heaviest))
        heavy = heavy[:: 1 + len(heavy) // (2 * SAMPLE)]
        pairs = np.array([at_edges(shares, np.arange(len(vertices)))[heavy], shares.indices[heavy]])
        if components is None:
            components = sp.csgraph.connected_components(weights, connection="strong")[1]
        return cls(
            vertices,
            shares,
            np.sqrt(1 + (shares * shares).sum(axis=1)),
            pairs,
            Patches.on(weights, coordinates, components),
        )

    def __call__(self, signals: Floats) -> Floats:
        """σ for each column of `signals` (n, s)."""
        return np.array([survey.sigma for survey in self.survey(signals)])

    def survey(self, signals: Floats) -> list[Survey]:
        """For each column of `signals` (n, s)."""
        shoulders: Floats
        sigmas, steps, shoulders = np.zeros((3, signals.shape[1]))
        if len(self.vertices):
            differences, residuals = self._differences(signals), self._residuals(signals)
            scales = robust_scale(residuals)
            sigmas, shoulders = np.minimum(scales, robust_scale(differences)), _shoulders(residuals, scales)
            for column in np.flatnonzero(np.mean(differences == 0, axis=1) > FEW_TIES):
                sigmas[column] = self._among_ties(signals[:, column], differences[column], residuals[column])
                steps[column], shoulders[column] = _step(signals[self.vertices, column]), 0
        if self.patches is None:
            return [Survey(sigma, step, np.zeros(0)) for sigma, step in zip(sigmas, steps, strict=True)]
        signals = np.clip(signals / np.where(sigmas > 0, sigmas, 1), -1e100, 1e100)  # so that squares stay finite
        (variances, errors), (left, share) = self.patches(signals), self.patches.split_in_two(signals)
        # A step through most patches would pass for a rough field. What two levels leave is then the noise.
        flat = (left < FLAT[0]) & (share < FLAT[1]) & (steps == 0) & (len(variances) < FLAT[2])
        variances[:, flat], errors[:, flat], sigmas[flat] = 1, CHANCE, (sigmas * np.sqrt(np.maximum(left, 0)))[flat]
        return [_surveyed(*column) for column in zip(sigmas, steps, shoulders, variances.T, errors.T, strict=True)]

    def roughness(self, signals: Floats) -> Floats:
        """How far a reading usually lies from its neighbours' mean, in each column: robustly, unless ties are many."""
        if not len(self.vertices):
            return np.zeros(signals.shape[1])
        residuals = self._residuals(signals)
        scales = robust_scale(residuals[:, :: 1 + len(self.vertices) // ROUGH_SAMPLE])
        for column in np.flatnonzero(np.mean(self._differences(signals) == 0, axis=1) > FEW_TIES):
            scales[column] = max(scales[column], root_mean_square(residuals[column]))
        return scales

    def _differences(self, signals: Floats) -> Floats:
        """(s, pairs), scaled to the noise's variance."""
        return np.asarray((signals[self.vertices[self.pairs[0]]] - signals[self.pairs[1]]).T / np.sqrt(2))

    def _residuals(self, signals: Floats) -> Floats:
        """(s, sample): the differences from the neighbours' mean, scaled likewise."""
        return np.asarray((signals[self.vertices] - self.shares @ signals).T / self.gains)

    def _among_ties(self, signal: Floats, differences: Floats, residuals: Floats) -> float:
        """σ where the readings are not all equal to their neighbours.

        Ties make the robust scale of differences collapse, and where they are most of the edges that of residuals too.
        Then the plain scale counts, as far as neighbours differ like white noise: not at all between clean regions.
        """
        shares, starts = self.shares, self.shares.indptr[:-1]
        steps = at_edges(shares, signal[self.vertices]) - signal[shares.indices]
        if not steps.any():
            return 0.0
        steps /= (usual := np.median(abs(steps[steps != 0])))
        largest = np.maximum.reduceat(abs(steps), starts)
        varied, steps = largest > 0, np.clip(steps, -JUMP, JUMP)
        if not len(differences := differences[varied[self.pairs[0]]]) or not (calm := varied & (largest <= JUMP)).any():
            return 0.0
        robust = min(robust_scale(residuals[None, varied])[0], root_mean_square(differences))
        energy = np.mean((np.add.reduceat(shares.data * steps, starts) / self.gains)[calm] ** 2)
        whiteness = 2 * energy / np.mean(np.add.reduceat(shares.data * steps**2, starts)[calm])
        plain = usual * np.sqrt(energy * np.interp(whiteness, WHITE, (0, 1)))
        return float(np.interp(np.mean(differences == 0), TIES, (robust, plain)))


def robust_scale(samples: Floats) -> Floats:
    """Each row's standard deviation if it is centred and Gaussian, with outliers down-weighted by exp(-x²/2σ²)."""
    sizes, rank = np.abs(samples, order="C"), int(0.6 * samples.shape[1])
    unit = np.partition(sizes, rank, axis=1)[:, rank] / 0.8416  # the normal's 60% quantile of |x|
    squares = (np.minimum(sizes, 100 * unit[:, None]) / np.maximum(unit, 1e-300)[:, None]).astype(np.float32) ** 2
    variance = np.ones((len(unit), 1), np.float32)
    for _ in range(8):
        weights = np.exp(np.maximum(squares / (-2 * variance), -30))
        variance = np.maximum(2 * np.vecdot(weights, squares) / weights.sum(axis=1), 1e-3)[:, None]
    return np.asarray(unit * np.sqrt(variance[:, 0]))


def root_mean_square(values: Floats) -> float:
    """Without overflow."""
    largest = float(abs(values).max()) or 1.0
    return largest * float(np.sqrt(np.mean((values / largest) ** 2)))


def _step(values: Floats) -> float:
    """From the commonest value to the nearest other one."""
    distinct, counts = np.unique(values, return_counts=True)
    return float(np.partition(abs(distinct - distinct[counts.argmax()]), 1)[1]) if len(distinct) > 1 else 0.0


def _shoulders(residuals: Floats, scales: Floats) -> Floats:
    """Each row's trimmed σ over its robust one, on its lighter side. Rare peaks leave it at 1, and heavy tails not."""
    scaled = (np.clip(residuals.T, -4 * scales, 4 * scales) / np.maximum(scales, 1e-300)).astype(np.float32)
    squares = np.minimum(scaled**2, 9) * (abs(scaled) < 3.5)
    sides = (np.sum(squares * side, axis=0) / np.maximum(side.sum(axis=0), 1) for side in (scaled > 0, scaled < 0))
    return np.asarray(np.sqrt(np.minimum(*sides)) - 0.5 / np.sqrt(len(scaled)))  # less about a standard error


def _surveyed(sigma: float, step: float, shoulder: float, variances: Floats, errors: Floats) -> Survey:
    """From the contrasts' σ, and the patches' variances in units of its square."""
    varied: Mask = variances > 0
    if not sigma or not varied.any():
        return Survey(sigma, step, 0 * variances)
    typical = float(np.sqrt(np.median(variances[varied])))
    odd = abs(np.log(np.maximum(variances / typical**2, 1e-300))) > ODD * errors
    heavy = np.interp(shoulder, SHOULDER, (0, 1)) * np.interp(typical, HEAVY[:2], (0, 1))
    at_most = float(np.median((np.sqrt(variances) * np.exp((errors - CHANCE) / 2))[varied]))
    factor = float(np.interp(at_most, STEEP, (at_most, 1)) + heavy * (min(typical, HEAVY[2]) - 1))
    uneven = odd.sum() >= max(2, UNEVEN * len(odd))
    low, high = np.sqrt(np.quantile(variances, [0.25, 0.75]))
    certain = len(errors) >= MANY and np.median(errors) < RESOLVED and high < AGREED * low
    return Survey(sigma * factor, step, sigma * np.sqrt(variances), bool(uneven), bool(certain), bool(heavy > 0.8))
