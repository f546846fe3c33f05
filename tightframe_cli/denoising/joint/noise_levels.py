"""The noise level of a table of times by stations: a factor for each station times a factor for each time."""

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.joint.bulk import bulk_level, column_levels, left_out

SHORT = 64  # times, below which the spectrum is not split
WALK = 0.545  # (1.27 / (3.60 - 1.27)): a random walk's mean power is 1.27 in the top octave and 3.60 in the next
BINS = 14  # of frequency, over the top three octaves
LOWERED = np.geomspace(1, 1 / 32, 21)  # the factors on the noise levels that are tried
PLAUSIBLE = 2.7  # a rise in deviance: the one-sided 95% bound of a likelihood ratio
READINGS_PER_LEVEL = 200  # from which a time's level is measured
UNEVEN = 0.3  # the standard deviation of the logarithm from which the times' levels are used


def measured_levels(table: Floats, read: Mask, kernel: Floats) -> Floats:
    """The levels (times, stations). In its gaps the table holds a random draw, which says less than a reading."""
    used = read.mean(axis=1) > np.quantile(read.mean(axis=1), 0.9) / 3
    if used.sum() < 2:
        return np.zeros(table.shape)
    kept, worth = table[used], float(read[used].mean()) ** 2
    by_station = _by_station(kept, kernel, worth)
    by_time: Floats = np.ones(len(kept))
    if (varies := by_station > 0).any() and (by_time := _by_time(kept[:, varies] / by_station[varies])).min() < 1:
        by_station = _by_station(np.cumsum(np.diff(kept, axis=0) / by_time[1:, None], axis=0), kernel, worth)
    if used.mean() < 0.8 and varies.any():  # closing up so many empty times makes a smooth signal look rough
        by_station = by_station * min(np.median(_by_station(table, kernel, worth)[varies] / by_station[varies]), 1)
    return np.outer(np.interp(np.arange(len(table)), np.flatnonzero(used), by_time), by_station)


def levels_off_zero(table: Floats, read: Mask, at_zero: Mask, kernel: Floats) -> Floats:
    """The same for an amount such as rain, from the times at which most readings are not resting at 0.

    The edge of a shower is a kink that looks like noise, so the level is trusted less the more zeros there are.
    """
    wet = 1 - at_zero.sum(axis=1) / np.maximum(read.sum(axis=1), 1)
    rows = np.flatnonzero(wet >= np.quantile(wet, 0.9) / 2)
    levels = measured_levels(table[rows], read[rows], kernel) * np.sqrt(wet[rows].mean())
    return np.asarray(levels[np.rint(np.interp(np.arange(len(table)), rows, np.arange(len(rows)))).astype(int)])


def _by_station(table: Floats, kernel: Floats, worth: float) -> Floats:
    """From the bulk of the top octave, less what a signal that is rough in time or smooth on the map adds to it."""
    times = len(table)
    cosines = fft.dct(table, axis=0, norm="ortho")
    quick = cosines[times // 2 if times >= SHORT else 1 :]
    levels = column_levels(quick, worth)
    if not (varies := levels > 0).any():
        return levels
    shares = [1.0]
    if times >= SHORT:
        slower = bulk_level(cosines[times // 4 : times // 2, varies] / levels[varies], worth) ** 2
        chance = 2 * np.sqrt(12 / times / varies.sum())
        excess = min(2 * (slower - 1 - chance), slower - 1 + chance / 2)  # once it is plain, err towards less noise
        shares.append(max(1 - WALK * excess, 0.05) ** 0.5)
    if varies.sum() >= 16:
        rough = np.linalg.eigh(kernel[varies][:, varies])[1][:, : varies.sum() // 2]
        shares.append(bulk_level(quick[:, varies] / levels[varies] @ rough, worth))
    if times < 2 * BINS:
        return levels * min(shares)
    levels[varies] = _beneath_walks(cosines[:, varies], levels[varies], min(shares), worth)
    return levels


def _beneath_walks(cosines: Floats, sizes: Floats, share: float, worth: float) -> Floats:
    """The levels `share * sizes`, or lower ones if the stations' own random walks were taken for noise.

    What the others leave of a station is fitted as a walk of any size plus noise, by Whittle's likelihood. The levels
    are tried scaled down, and under a common ceiling, which the calmest stations reveal. Removing noise of over twice
    the true variance does more harm than good, so twice the lowest plausible variance is the most that is kept.
    """
    times = len(cosines)
    rows = np.arange(times // 8, times)
    of_noise = 4 * np.sin(np.pi / 2 * rows / times) ** 2  # the power of the steps, where a walk's is flat
    # Under the wrong colour the stations' own parts look shared, so the colour that leaves the least rank is taken.
    fits = {tilt: left_out(cosines[rows] * of_noise[:, None] ** tilt / sizes, worth) for tilt in (0, 0.25, 0.5)}
    tilt = min(fits, key=lambda tilt: fits[tilt][2])
    steps = fits[tilt][0] * sizes * of_noise[:, None] ** (0.5 - tilt)
    starts = np.linspace(0, len(rows), BINS, endpoint=False).astype(int)
    counts = np.diff(starts, append=len(rows))
    power, of_noise = np.add.reduceat(steps**2, starts).T / counts, np.add.reduceat(of_noise, starts) / counts
    tried = np.array([*np.outer(LOWERED, sizes), *np.minimum(sizes, LOWERED[:, None] * sizes.max())])
    noise = tried[..., None] ** 2 * of_noise
    walks = np.tile(power.mean(axis=1, keepdims=True), (len(tried), 1, 1))
    for _ in range(5):  # Fisher's scoring
        weights = counts * (sizes[:, None] ** 2 / (walks + noise)) ** 2
        walks = np.average(power - noise, axis=2, weights=weights, keepdims=True).clip(0)
    deviances = worth * np.sum(counts * (np.log(walks + noise) + power / (walks + noise)), axis=(1, 2))
    plausible = tried[deviances <= deviances.min() + PLAUSIBLE]
    return np.asarray(np.minimum(share * sizes, np.sqrt(2) * plausible[np.sum(plausible**2, axis=1).argmin()]))


def _by_time(scaled: Floats) -> Floats:
    """From the steps that the other stations do not explain, at the median station. All are 1 unless plainly uneven."""
    ones, width = np.ones(len(scaled)), -(-READINGS_PER_LEVEL // scaled.shape[1]) | 1
    if len(scaled) < 4 * max(width, 4):
        return ones
    squares = uniform_filter1d(left_out(np.diff(scaled, axis=0, prepend=scaled[1:2]))[0] ** 2, max(width, 5), axis=0)
    logs = np.log(np.median(squares, axis=1).clip(0) + 1e-3 * squares.mean() + 1e-300) / 2
    return np.exp(logs) / np.sqrt(np.mean(np.exp(2 * logs))) if logs.std() > UNEVEN else ones


def known_levels(noise: Floats) -> tuple[Floats, Floats]:
    """Known variances, as a level for each station's better readings and the variance that its worse ones add."""
    ordered, counts = np.sort(noise, axis=0), np.sum(~np.isnan(noise), axis=0)
    better = noise <= 2 * ordered[counts // 5, np.arange(len(counts))]
    base = np.mean(noise, axis=0, where=better)
    return np.sqrt(base), np.where(better, 0, np.nan_to_num(noise - base))
