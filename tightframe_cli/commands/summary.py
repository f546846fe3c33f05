"""What `denoise` tells the user of its result: the noise, the outliers, the estimated error and the gaps."""

import logging
import math
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.risk import SIGMA_ERROR
from tightframe_cli.denoising.method import Denoised
from tightframe_cli.denoising.noise.profile import NoiseKind
from tightframe_cli.options import EstimatorOptions, Noise

log = logging.getLogger(__name__)

PER_COLUMN = "sigma", "risk", "risk_margin", "noise", "noise_share", "remarks", "period", "held_out_gain"
# When a signal's own roughness may have been taken for noise. These are judgements, and change no result.
LARGE_SHARE = 0.25  # of the variance
FEW_POINTS = 200
ROUGH = 0.15  # the share of the noise that is left


@dataclass
class DenoiseSummary:
    vertices: int
    options: EstimatorOptions
    blocks: list[Denoised] = field(default_factory=list)  # with only what they say of each column
    readings: int = 0
    outliers: int = 0
    gaps: int = 0
    unfilled: int = 0
    has_fractions: bool = False  # though they should be counts

    def add(self, values: Floats, block: Denoised) -> None:
        """Take in a block of values and its result."""
        gaps = int(np.count_nonzero(np.isnan(values)))
        self.readings += values.size - gaps
        self.gaps += gaps if values.shape == block.estimate.shape else 0  # a result for other places fills nothing
        self.unfilled += int(np.isnan(block.estimate).sum())
        self.outliers += 0 if block.outliers is None else int(block.outliers.sum())
        self.has_fractions |= self.options.noise == Noise.POISSON and bool((values % 1 > 0).any())
        kept = {name: getattr(block, name) for name in PER_COLUMN}
        self.blocks.append(replace(Denoised(block.estimate[:0].copy(), block.sigma, block.risk), **kept))

    def report(self) -> None:
        if self.blocks:
            columns = Denoised.joined(self.blocks)
            self._report_columns(columns.columns(np.flatnonzero(np.isfinite(columns.sigma))))
        if self.gaps > self.unfilled:
            log.info("Filled: %s missing value(s)", f"{self.gaps - self.unfilled:,}")
        if self.unfilled:
            cause = "nothing is observed in their column, or in their component of the graph"
            log.warning("%s values are left missing: %s", f"{self.unfilled:,}", cause)
        if self.has_fractions:
            log.warning("the values are not whole numbers; --noise poisson is for raw counts, not normalized ones")

    def _report_columns(self, columns: Denoised) -> None:
        if not (count := len(columns.sigma)):
            return
        if len(periods := _finite(columns.period)):
            log.info("Angles: period %g%s", periods[0], _in_some(len(periods), count))
        log.info("Noise: %s", self._noise(columns))
        if self.outliers:
            fate = "replaced" if self.options.despike else "kept; --despike replaces them"
            log.info("Outliers: %s lone extreme value(s), %s", f"{self.outliers:,}", fate)
        rated = columns.columns(np.flatnonzero(np.isfinite(columns.risk) & (columns.sigma > 0)))
        if len(rated.sigma):
            log.info("Estimated error: %s%s", self._error(rated), _in_some(len(rated.sigma), count))
        if len(gains := _finite(columns.held_out_gain)):
            log.info("Held-out gain: %.3f nats per case over one common rate", gains.mean())
        for remark, times in Counter([] if columns.remarks is None else filter(None, columns.remarks)).most_common():
            log.info("Note: %s%s", remark, _in_some(times, count))
        if self._may_be_roughness(columns):
            log.info("Note: the signal's own roughness counts as noise; if you know the readings' error, give --sigma")

    def _noise(self, columns: Denoised) -> str:
        sigmas, is_counts = columns.sigma, self.options.noise == Noise.POISSON
        kinds = Counter([] if columns.noise is None else filter(None, columns.noise))
        kinds = kinds or Counter({str(NoiseKind.COUNTS if is_counts else NoiseKind.EVEN): len(sigmas)})
        named = ", ".join(kind + _in_some(times, len(sigmas)) for kind, times in kinds.most_common())
        text = f"{named}; σ = {np.median(sigmas):.3g}" + " on average" * (set(kinds) != {NoiseKind.EVEN})
        if 1.01 * sigmas.min() < sigmas.max():
            text += f" in the median signal, from {sigmas.min():.3g} to {sigmas.max():.3g}"
        if set(kinds) != {NoiseKind.COUNTS}:
            text += " (estimated)" if self.options.sigma is None else " (given)"
        if len(shares := _finite(columns.noise_share)):
            share = 100 * np.median(shares)
            text += f", {share:.0f}% of the variance" if share >= 1 else ", under 1% of the variance"
        return text

    def _error(self, columns: Denoised) -> str:
        """The mean share of the noise variance that is left, to the digits that SURE can vouch for."""
        share, margin = float(np.mean(_in_variances(columns.risk, columns))), 2 * math.sqrt(2 / self.vertices)
        if columns.risk_margin is not None and len(margins := _finite(_in_variances(columns.risk_margin, columns))):
            margin = float(np.sqrt(np.mean(margins**2)))
        margin /= math.sqrt(len(columns.sigma))
        if self.options.sigma is None:
            margin = max(margin, SIGMA_ERROR)  # which does not average out over the columns
        digits = max(0, -math.floor(math.log10(100 * margin)))
        if share < margin:
            return f"under {100 * (share + margin):.{digits}f}% of the noise variance (SURE)"
        return f"{100 * share:.{digits}f}% ± {100 * margin:.{digits}f}% of the noise variance (SURE)"

    def _may_be_roughness(self, columns: Denoised) -> bool:
        if self.options.sigma is not None or not len(shares := _finite(columns.noise_share)):
            return False
        if columns.noise is not None and (columns.noise == NoiseKind.COUNTS).all():
            return False
        left = _finite(_in_variances(columns.risk, columns))
        is_rough = bool(len(left)) and np.median(left) > ROUGH
        return bool(np.median(shares) > LARGE_SHARE and (self.readings < FEW_POINTS * len(columns.sigma) or is_rough))


def _finite(numbers: Floats | None) -> Floats:
    return np.zeros(0) if numbers is None else numbers[np.isfinite(numbers)]


def _in_variances(squares: Floats, columns: Denoised) -> Floats:
    sigmas = np.where(columns.sigma > 0, columns.sigma, np.nan)
    return np.asarray(squares / sigmas / sigmas)


def _in_some(times: int, count: int) -> str:
    return "" if times == count else f" in {times:,} of {count:,} signals"
