"""What thresholding could achieve on a known signal: the oracle bound, theorem 4.1 and the curve of Figure 4."""

from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.denoising.centring import component_means
from tightframe_cli.denoising.paper.rules import universal_threshold
from tightframe_cli.denoising.paper.thresholding import threshold_frame
from tightframe_cli.execution import parallel
from tightframe_cli.frames.frame import Frame

THRESHOLDS = np.append(np.arange(16) / 10, [1.75, 2, 2.5, 3, 4])  # closer where the least error usually lies


@dataclass(frozen=True, eq=False)
class Trial:
    """A known signal with noise, both less the means that the estimators take out of the noisy one. Each is (n, 1)."""

    signal: Floats
    truth: Floats
    sigma: float

    @classmethod
    def of(cls, values: Floats, truth: Floats, sigma: float, components: Indices) -> "Trial":
        means = component_means(values, components)
        return cls(values - means, truth - means, sigma)

    def error(self, estimates: Floats) -> Floats:
        """The mean squared error of each column."""
        return np.asarray(np.mean((estimates - self.truth) ** 2, axis=0))


def oracle_bound(frame: Frame, truth: Floats, sigma: float) -> float:
    """OB(f) = Σ min(⟨f, Ψ⟩², σ²‖Ψ‖²) for f (n, 1), equation 21: the risk of the best keep-or-kill rule."""
    scale = float(abs(truth).max()) or 1.0  # a frame may work in float32
    coefficients = scale * frame.analyze(truth / scale)[:, 0].astype(float)
    return float(np.sum(np.minimum(abs(coefficients), sigma * frame.atom_norms.astype(float)) ** 2))


def theorem_bound(oracle: float, sigma: float, n: int, centred_components: int = 0) -> float:
    """(2 ln n + 1)(σ² + OB), equation 22, and σ² for each mean that was estimated apart.

    It bounds E‖estimate - f‖² for soft thresholding at the universal threshold.
    """
    return (universal_threshold(n) ** 2 + 1) * (sigma**2 + oracle) + centred_components * sigma**2


def threshold_curve(frame: Frame, trial: Trial, thresholds: Floats, coefficients: Floats | None = None) -> Floats:
    """The mean squared error of soft thresholding at each t. The signal's `coefficients` spare the one analysis."""
    scale = float(abs(trial.signal).max()) or 1.0
    signal = trial.signal / scale
    analysis = frame.analyze(signal) if coefficients is None else coefficients / scale
    errors = []
    for part in parallel.slices(len(thresholds), min(32, 2**25 // len(analysis))):
        levels = thresholds[part] * (trial.sigma / scale)  # σ and t enter only as their product
        signals, copies = (np.repeat(column, len(levels), axis=1) for column in (signal, analysis))
        estimates, _ = threshold_frame(frame, signals, levels, 1.0, coefficients=copies)
        errors.append(trial.error(scale * estimates))
    return np.concatenate(errors)
