"""What `denoise` tells the user of its result: the noise level, the estimated error and the gaps."""

import logging
import math
from dataclasses import dataclass, field

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.method import Denoised
from tightframe_cli.options import EstimatorOptions, Noise

log = logging.getLogger(__name__)


@dataclass
class DenoiseSummary:
    vertices: int
    options: EstimatorOptions
    sigmas: list[float] = field(default_factory=list)
    risks: list[float] = field(default_factory=list)
    gaps: int = 0
    unfilled: int = 0
    has_fractions: bool = False  # though they should be counts

    def add(self, values: Floats, block: Denoised) -> None:
        """Take in a block of values and its result."""
        self.gaps += int(np.count_nonzero(np.isnan(values)))
        self.has_fractions |= self.options.noise == Noise.POISSON and bool((values % 1 > 0).any())
        self.sigmas.extend(block.sigma)
        self.risks.extend(block.risk)
        self.unfilled += int(np.isnan(block.estimate).sum())

    def report(self) -> None:
        sigmas, risks = np.array(self.sigmas), np.array(self.risks)
        if len(known := sigmas[np.isfinite(sigmas)]):
            log.info("Noise: %s", self._noise(known))
        if (rated := np.isfinite(risks) & (sigmas > 0)).any():
            log.info("Estimated error: %s", self._error(risks[rated] / sigmas[rated] / sigmas[rated]))
        if self.gaps > self.unfilled:
            log.info("Filled: %s missing value(s)", f"{self.gaps - self.unfilled:,}")
        if self.unfilled:
            cause = "nothing is observed in their column, or in their component of the graph"
            log.warning("%s values are left missing: %s", f"{self.unfilled:,}", cause)
        if self.has_fractions:
            log.warning("the values are not whole numbers; --noise poisson is for raw counts, not normalized ones")

    def _noise(self, sigmas: Floats) -> str:
        level = f"σ = {np.median(sigmas):.3g}"
        if sigmas.min() < sigmas.max():
            level += f" at the median, from {sigmas.min():.3g} to {sigmas.max():.3g}"
        if self.options.noise == Noise.POISSON:
            return f"Poisson, on average {level}"
        return f"{level} ({'estimated' if self.options.sigma is None else 'given'})"

    def _error(self, shares: Floats) -> str:
        """The mean share of the noise variance that is left, to the digits that SURE can vouch for."""
        share = float(shares.mean())
        margin = 2 * math.sqrt(2 / self.vertices / len(shares))  # SURE's spread is that of the noise's own energy
        if self.options.sigma is None:
            margin = math.hypot(margin, 0.05)  # an estimated σ² is off by a few percent, and SURE with it
        digits = max(0, -math.floor(math.log10(100 * margin)))
        if share < margin:
            return f"under {100 * (share + margin):.{digits}f}% of the noise variance (SURE)"
        return f"{100 * share:.{digits}f}% ± {100 * margin:.{digits}f}% of the noise variance (SURE)"
