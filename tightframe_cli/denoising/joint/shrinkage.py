"""Estimating a cross-spectrum from few times.

A band's sample covariance is noisy, and singular where the stations outnumber its frequencies. So the band's
covariance is a sum of targets with weights that are not negative: the sample covariance itself, that of the bands
around it, tapered versions of these, and functions of distance. The weights raise the likelihood of each fold of the
frequencies under the targets from the other folds. Long records thereby lean on the data, and short ones on the map.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.ndimage import gaussian_filter1d

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.joint.spectrum import FOLDS, Bands, Complexes, CrossSpectrum
from tightframe_cli.execution import parallel

RIDGE = 1e-5  # of the diagonal: about what a Cholesky factor in float32 needs
LINE = 3.0  # standard deviations by which a frequency's power must stand out to count as a line
LARGEST_STEP = 3.0  # the factor by which one update may change a weight
LEAST_WEIGHT = 1e-5  # from which a target can still come back
TINY = np.float32(1e-10)  # a variance that stands for 0, where the stations have about 1


@dataclass(frozen=True, eq=False)
class Prior:
    """What is known of standardised stations before their readings are compared."""

    kernels: Floats  # (3 or more, n, n) correlations of short, middle and long range, and then any others
    unit: Floats  # (n,) one unit of the readings at each station, with a root mean square of 1
    testable: Floats | None


def fit_spectrum(
    parts: Sequence[Floats], bands: Bands, prior: Prior, last: CrossSpectrum | None, crossed: bool = True
) -> CrossSpectrum:
    """One M-step. The scatter matrices of the `parts` add up to the expected one of the complete table.

    With `crossed`, each fold gets the covariance of the other folds. Gaps that are filled from such a model do not
    merely confirm their last fill, and its variances are those of readings that it has not seen.
    """
    power = _shared_power(parts, bands, last)

    def by_band(part: Floats) -> tuple[list[Complexes], list[Complexes]]:
        """Each band's windowed coefficients, to learn from and to test on."""
        taught = tested = bands.analyze(part, power)
        taught[0, 0] = 0  # the means are fitted apart
        if crossed and prior.testable is not None:
            flat = np.ones_like(power)
            tested = bands.analyze(prior.testable * bands.synthesize(taught, flat), flat)
        return [taught[:, span] * np.sqrt(w) for span, w in bands], [tested[:, span] * np.sqrt(w) for span, w in bands]

    lessons, samples = (
        [np.concatenate(pieces, axis=1) for pieces in zip(*kind, strict=True)]
        for kind in zip(*parallel.map_all(by_band, parts), strict=True)
    )
    scatter = np.array(parallel.map_all(lambda sample: sample.conj().mT @ sample, lessons))
    counts = bands.windows.sum(axis=2)
    if len(bands) == 1:
        scatter.imag = 0  # without an order no station leads another
    total, count = scatter.sum(axis=1), counts.sum(axis=1)
    if last is None:
        unique = total.diagonal(0, 1, 2).real / count[:, None] + TINY
    else:
        unique = np.mean(1 / last.precisions.diagonal(0, 2, 3).real, axis=1)

    taught = [(total - scatter[:, k], count - counts[:, k]) for k in range(FOLDS)] if crossed else [(total, count)]
    folds = parallel.map_all(lambda sums: Targets.of(*sums, prior), taught)
    roots = np.empty_like(scatter[:, : len(folds)])
    precisions = np.empty_like(roots)

    def fit_band(band: int) -> Floats:
        weights = np.empty(0, np.float32) if last is None else last.weights[band]
        for fold, known in enumerate(folds):
            targets = known.stack(band, unique[band])
            flat = targets.reshape(len(targets), -1).view(np.float32)
            weights = weights if len(weights) else np.full(len(targets), 1 / len(targets), np.float32)
            root = roots[band, fold] = _inverse_root((weights @ flat).view(np.complex64).reshape(targets.shape[1:]))
            precisions[band, fold] = root.conj().T @ root
            if crossed and counts[band, fold] > 0.5:
                held_out = samples[band][fold] / counts[band, fold] ** 0.5
                weights = _improved(weights, flat, precisions[band, fold], held_out)
        return weights

    weights = np.array(parallel.map_all(fit_band, range(len(bands))))
    return CrossSpectrum(bands, power, roots, precisions, weights)


def testable(blank: Mask) -> Floats | None:
    """A weight for each time in the held-out likelihood, or None for equal ones.

    The folds are sums and differences of the record's four quarters. Where a time has next to no readings, its fill
    comes from the other times, and so the folds can be told from each other there and a whole quarter away.
    """
    spoilt = blank.reshape(FOLDS, -1).sum(axis=0)
    kept = np.tile(spoilt <= np.quantile(spoilt, 0.25), FOLDS)
    return None if kept.all() else (kept[:, None] / np.sqrt(kept.mean())).astype(np.float32)


def _improved(weights: Floats, targets: Floats, precision: Complexes, held_out: Complexes) -> Floats:
    """A multiplicative update. At the likelihood's peak, tr(P T P S) = tr(P T) for each target T that is in use."""
    pulls = held_out @ precision
    wanted, given = (targets @ matrix.ravel().view(np.float32) for matrix in (pulls.conj().T @ pulls, precision))
    step = np.clip(wanted / np.maximum(given, TINY), 1 / LARGEST_STEP, LARGEST_STEP)
    return np.asarray(np.maximum(weights * step, LEAST_WEIGHT))


@dataclass(frozen=True, eq=False)
class Targets:
    """The covariances of which a band's is made, from the scatter matrices of all bands and their sample sizes."""

    scatter: Complexes
    counts: Floats
    prior: Prior
    tapers: tuple[Floats, Floats]  # a mild and a strong one, which spare the stations that go together
    pooled: list[Floats]  # over all bands

    @classmethod
    def of(cls, scatter: Complexes, counts: Floats, prior: Prior) -> "Targets":
        overall = scatter.sum(axis=0).real / counts.sum()
        mild = _correlation(overall) ** 2  # entrywise products of covariances are covariances (Schur's theorem)
        strong = np.square(np.square(mild))
        pooled = [overall, overall * prior.kernels[1], overall * strong, overall * np.square(np.square(strong))]
        return cls(scatter, counts, prior, (mild, strong), pooled)

    def stack(self, band: int, unique: Floats) -> Complexes:
        """`unique` is the variance of each station that the others leave unexplained."""
        (mild, strong), kernels, unit = self.tapers, self.prior.kernels, self.prior.unit
        near, count = slice(max(band - 1, 0), band + 2), self.counts[band]
        own, around = self.scatter[band] / max(count, TINY), self.scatter[near].sum(axis=0) / self.counts[near].sum()
        variances = np.maximum((count * own.diagonal().real + 4 * around.diagonal().real) / (count + 4), TINY)
        even = unit**2 * variances.mean()  # the same at all stations, in the readings' unit
        learned = [own, own.real, own * kernels[1], own * strong, around, around * mild, around * strong, *self.pooled]
        mapped = [*kernels * _outer_root(variances), *kernels[1:] * _outer_root(even)]
        return np.array(
            [*learned, *mapped, kernels[0] * _outer_root(unique), np.diag(unique), np.diag(even)], np.complex64
        )


def _shared_power(parts: Sequence[Floats], bands: Bands, last: CrossSpectrum | None) -> Floats:
    """g(f): the periodogram of the decorrelated stations, smoothed except for lines that stand out."""
    flat = np.ones(bands.length // 2 + 1, np.float32)
    if len(bands) == 1:
        return flat

    def energy_of(part: Floats) -> Floats:
        coefficients = bands.analyze(part, flat)
        if last is None:
            return np.asarray(np.exp(np.log(abs(coefficients) ** 2 + TINY).mean(axis=2)))
        return np.asarray((coefficients.conj() * last.weighted(coefficients)).real.mean(axis=2))

    energy = np.sum(parallel.map_all(energy_of, parts), axis=0)
    periodogram = bands.unfolded(energy)
    periodogram[0] = periodogram[1]
    periodogram = np.maximum(periodogram, TINY * max(periodogram.max(), 1))
    smooth = np.exp(gaussian_filter1d(np.log(periodogram), 2 + len(flat) / 150, mode="mirror"))
    power = np.maximum(smooth, periodogram - LINE * smooth / parts[0].shape[1] ** 0.5)
    return np.asarray(power if last is None else power / np.exp(np.log(power / last.power).mean()))


def _inverse_root(covariance: Complexes) -> Complexes:
    """The inverse of the Cholesky factor, after the least ridge with which rounding lets it exist."""
    variances = abs(covariance.diagonal())
    ridge = np.diag(variances + 1e-3 * variances.mean() + TINY)
    for power in range(9):
        factor, failed = lapack.cpotrf(covariance + RIDGE * 10**power * ridge, lower=True)
        if not failed:
            break
    return np.asarray(lapack.ctrtri(factor, lower=True)[0])


def _correlation(covariance: Floats) -> Floats:
    """Rounded to 0 where it is negligible, so that its powers do not underflow, which is slow."""
    correlation = np.clip(covariance / _outer_root(np.maximum(covariance.diagonal(), TINY)), -1, 1)
    return np.asarray(correlation * (abs(correlation) > 0.1))


def _outer_root(variances: Floats) -> Floats:
    return np.outer(np.sqrt(variances), np.sqrt(variances))
