"""Finding each reading's weight: the kind of noise, its level, and the outliers.

A first look uses only local contrasts. Where they suggest uneven noise, a first estimate under that profile gives
better residuals, and those the final profile. Even noise, which is the usual case, costs one estimate.
"""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.adaptive.power_scale import PowerScale
from tightframe_cli.denoising.adaptive.restraint import restrained
from tightframe_cli.denoising.adaptive.sites import Readings
from tightframe_cli.denoising.adaptive.toolkit import Toolkit
from tightframe_cli.denoising.adaptive.weighted import Column, Estimate, estimate_all
from tightframe_cli.denoising.noise.anscombe import LEAST_SIGMA
from tightframe_cli.denoising.noise.gauge import NoiseGauge, Survey
from tightframe_cli.denoising.noise.outliers import DOUBTFUL, LEAST, extreme_size, find_outliers
from tightframe_cli.denoising.noise.profile import NoiseKind, are_counts, are_whole, fit_profile
from tightframe_cli.denoising.observations import NoiseModel
from tightframe_cli.graphs.graph import Graph, nearest_neighbour, neighbour_means
from tightframe_cli.options import Noise

# The constants were fitted on made-up signals under even, patchy, multiplicative and Poisson noise.
PILOT_STEPS = 3  # of averaging over neighbours, for a first idea of the signal
PROFILE_STEP = 0.5  # the step in log σ that the profile's filter does not cross
CAUTION = 1.12  # on a fitted profile: too low a level lets noise through, and too high a one only smooths a little more
TRUSTED = 0.06  # degrees of freedom per reading, up to which an estimate's residuals show the noise
FEWEST_PEAKS, LARGEST_PEAK = 3, 1000  # outliers that may be the signal's peaks: how many, and up to how many σ
PART_SIGNAL = 0.7, 0.85  # the patches' σ over the profile's, between which that is held to include signal
QUIETEST = 1.5  # a robust σ follows the quiet readings, so these cannot be much louder than it
FAR_LOUDER, KEPT = 4, 0.7  # noise so many times σ passes through an estimate, with at least this leverage
SKEW = 0.35  # counts; added to σ, it makes 5σ about as rare for Poisson noise as it is for Gaussian


@dataclass(frozen=True)
class Look:
    """A column at first sight."""

    readings: Readings
    noise: NoiseModel
    means: Floats  # of each site's neighbours
    roughness: float
    screened: Floats  # the values without their plainest outliers
    survey: Survey | None  # None where the user has described the noise


@dataclass(frozen=True, eq=False)
class Reweighting:
    graph: Graph
    tools: Toolkit
    gauge: NoiseGauge

    def __call__(self, readings: list[Readings], noise: NoiseModel) -> list[tuple[Column, Estimate]]:
        looks = self._look(readings, noise)
        columns = [self._first_guess(look) for look in looks]
        estimates = estimate_all(self.tools, self.graph.components, columns)
        return [self._revised(*first) for first in zip(looks, columns, estimates, strict=True)]

    def _revised(self, look: Look, column: Column, found: Estimate) -> tuple[Column, Estimate]:
        if column.kind == NoiseKind.COUNTS:
            return self._on_power_scale(self._counts(look, found.clean), found.clean)
        column, found = self._with_profile(look, column, found) or self._with_true_peaks(column, found)
        if not look.survey or look.readings.replicates or (look.survey.certain and column.kind == NoiseKind.EVEN):
            return column, found
        return column, restrained(found, column.outliers.replaced(column.values))

    def _look(self, readings: list[Readings], noise: NoiseModel) -> list[Look]:
        weights, values = self.graph.weights, np.column_stack([each.values for each in readings])
        means, roughness = neighbour_means(weights, values).T.copy(), self.gauge.roughness(values)
        looks = []
        for number, each in enumerate(readings):
            scale = max(roughness[number], LEAST_SIGMA * are_whole(each.values))
            outliers = find_outliers(weights, each.values, means[number], scale, extreme_size(len(values)))
            looks.append(Look(each, noise, means[number], scale, outliers.replaced(each.values), None))
        if noise.sigma is not None or noise.kind == Noise.POISSON:
            return looks
        surveys = self.gauge.survey(np.column_stack([look.screened for look in looks]))
        return [replace(look, survey=survey) for look, survey in zip(looks, surveys, strict=True)]

    def _first_guess(self, look: Look) -> Column:
        counts = look.noise.kind == Noise.POISSON
        if look.noise.kind == Noise.AUTO and look.survey and self.gauge.patches and (look.readings.weights == 1).all():
            counts = are_counts(look.screened, self.gauge.patches.vertices, look.survey.patches)
        return self._counts(look, self._blurred(look)) if counts else self._even(look)

    def _with_true_peaks(self, column: Column, found: Estimate) -> tuple[Column, Estimate]:
        """What stands out on a rough signal may be its peaks. They regain their weight if SURE clearly falls."""
        count = len(column.outliers.vertices)
        if not column.peaks or count < FEWEST_PEAKS or not found.levels.all():
            return column, found
        plain, other = self._estimated(replace(column, outliers=column.outliers.beyond(LARGEST_PEAK)))

        def sure(column: Column, estimate: Estimate) -> float:
            residuals = np.delete(column.values - estimate.clean, column.outliers.vertices)
            squares = np.sum((residuals / np.delete(found.levels, column.outliers.vertices)) ** 2)
            return float(squares + 2 * (estimate.freedom + len(column.outliers.vertices)))

        return (
            (plain, other) if sure(plain, other) < sure(column, found) - count / 4 - np.sqrt(count) else (column, found)
        )

    def _with_profile(self, look: Look, even: Column, found: Estimate) -> tuple[Column, Estimate] | None:
        """The estimate under uneven noise, if local contrasts suggest that and an estimate's residuals bear it out."""
        if not (look.noise.kind == Noise.AUTO and look.survey and look.survey.may_be_uneven):
            return None
        contrasts = look.screened - self._around(look.screened)
        if not (first := self._uneven(look, contrasts, self._blurred(look))):
            return None
        if not look.survey.step and _explains(found, (first.levels > FAR_LOUDER * found.levels) & (found.levels > 0)):
            return None
        # An estimate with many degrees of freedom may have kept the noise where it is loud, and so may one of ties.
        is_trusted = found.freedom < TRUSTED * len(found.clean) and not look.survey.step
        if is_trusted and not self._by_residuals(look, even, found):
            return None
        found = self._estimated(first)[1]
        second = self._by_residuals(look, first, found)
        return self._on_power_scale(second, found.clean) if second else None

    def _by_residuals(self, look: Look, column: Column, found: Estimate) -> Column | None:
        """The response to a probe stands in for the part of the noise that went into the estimate."""
        residuals = column.values - found.clean + found.responses[0]
        residuals[column.outliers.vertices] = found.levels[column.outliers.vertices]
        return self._uneven(look, residuals, self._around(found.clean))  # which leaves out a reading's own noise

    def _on_power_scale(self, column: Column, pilot: Floats) -> tuple[Column, Estimate]:
        """The estimate on the scale that evens the noise out, where that grows with a positive signal."""
        scale = PowerScale.of(column, pilot)
        return column, scale.back(self._estimated(scale.forward(column))[1]) if scale else self._estimated(column)[1]

    def _estimated(self, column: Column) -> tuple[Column, Estimate]:
        return column, estimate_all(self.tools, self.graph.components, [column])[0]

    def _even(self, look: Look) -> Column:
        """One σ at weight 1: as given, or from the survey, unless replicates contradict that."""
        readings, spread = look.readings, look.readings.weights**-0.5
        if look.survey is None:
            kind = NoiseKind.EVEN if readings.replicates or spread.min() == spread.max() else NoiseKind.GIVEN
            return self._column(look, kind, (look.noise.sigma or 0) * spread, estimated=False)
        sigma = look.survey.sigma / np.sqrt(np.mean(spread**2))
        if readings.replicates and abs(sigma - readings.scatter) > readings.scatter * np.sqrt(2 / readings.replicates):
            return self._column(look, NoiseKind.EVEN, readings.scatter * spread, estimated=False)
        return self._column(look, NoiseKind.EVEN, sigma * spread, estimated=True)

    def _counts(self, look: Look, rates: Floats) -> Column:
        """A rate's variance is the rate over the exposure. Low rates get more, or a lone count would be a feature."""
        exposure = look.readings.weights
        levels = np.sqrt(np.maximum(rates, LEAST_SIGMA**2 / exposure.mean()) / exposure)
        return self._column(look, NoiseKind.COUNTS, levels, estimated=False)

    def _uneven(self, look: Look, residuals: Floats, signal: Floats) -> Column | None:
        """The residuals' profile unless it is even, scaled down if the patches show that part of them is signal."""
        assert look.survey is not None
        assert self.gauge.patches is not None
        unit, spread, signs = look.survey.sigma, look.readings.weights**-0.5, self.tools.signs[0]
        freedom = float(signs @ self._smooth(signs, None))
        residuals = residuals / (unit * spread)
        # What is left of the signal is much the same at the nearest neighbour, and the noise is not.
        differences = (residuals - residuals[nearest_neighbour(self.graph.weights)]) / np.sqrt(2)
        profile = fit_profile(differences, signal, self._smooth, freedom)
        if profile.kind == NoiseKind.EVEN or np.quantile(profile.levels, 0.1) > QUIETEST:
            return None
        levels, varied = profile.levels * spread, look.survey.patches > 0
        in_patches = np.sqrt(np.mean(levels[self.gauge.patches.vertices] ** 2, axis=1))
        share = float(np.median((look.survey.patches / unit / in_patches)[varied]))
        levels = unit * levels * np.interp(share, PART_SIGNAL, (share, 1))
        levels = CAUTION * np.maximum(levels, self._around(levels))
        return self._column(look, profile.kind, np.maximum(levels, LEAST_SIGMA * look.survey.step), estimated=False)

    def _column(self, look: Look, kind: NoiseKind, levels: Floats, estimated: bool) -> Column:
        """With the outliers that these levels imply. With --despike the lesser ones of a heavy tail count too."""
        readings, despike, is_plain = look.readings, look.noise.despike, kind in (NoiseKind.EVEN, NoiseKind.GIVEN)
        scale = np.maximum(levels, look.roughness) if is_plain else levels  # σ may lie far below the roughness
        if kind == NoiseKind.COUNTS:
            scale = np.maximum(levels, LEAST_SIGMA / readings.weights) + SKEW / readings.weights
        is_heavy = bool(look.survey and look.survey.heavy_tailed)
        is_trimmed = despike and is_heavy
        lone = find_outliers(self.graph.weights, readings.values, look.means, scale, LEAST if is_trimmed else DOUBTFUL)
        outliers = lone if is_trimmed else lone.beyond(extreme_size(len(levels)))
        peaks = is_plain and not despike and not is_heavy
        return Column(readings.values, readings.weights, kind, levels, estimated, outliers, lone, peaks)

    def _around(self, values: Floats) -> Floats:
        return neighbour_means(self.graph.weights, values[:, None])[:, 0]

    def _blurred(self, look: Look) -> Floats:
        sums = np.column_stack([look.screened, np.ones(len(look.screened))]) * look.readings.weights[:, None]
        for _ in range(PILOT_STEPS):
            sums = (sums + 4 * neighbour_means(self.graph.weights, sums)) / 5
        return np.asarray(sums[:, 0] / sums[:, 1])

    def _smooth(self, signal: Floats, pilot: Floats | None) -> Floats:
        guide = None if pilot is None else pilot.astype(np.float32)
        return np.asarray(self.tools.smoother.low_pass(signal.astype(np.float32), guide, PROFILE_STEP)[-1], float)


def _explains(found: Estimate, loud: Mask) -> bool:
    """Whether an estimate predicts the `loud` readings from others. Then they are signal, since noise would be kept."""
    return bool(loud.any() and np.mean((found.signs * found.responses)[:, loud] / found.levels[loud]) < KEPT)
