"""The frame paper's estimator, T* S(Ty, σ‖Ψ‖t) (equation 16), for any frame."""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.paper.rules import removed, slope, sure_threshold, universal_threshold
from tightframe_cli.execution import parallel
from tightframe_cli.frames.frame import Frame
from tightframe_cli.options import Rule, Threshold


def threshold_frame(
    frame: Frame,
    signals: Floats,
    sigma: Floats,
    threshold: Threshold | float = Threshold.SURE,
    rule: Rule = Rule.SOFT,
    coefficients: Floats | None = None,
    norms: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The estimate of `signals` (n, s) with noise levels `sigma` (s,), and its degrees of freedom, Σ‖Ψ‖²·∂S/∂b.

    It is computed as y - T*(Ty - S(Ty)). In a Parseval frame that is the same, and in one that is only nearly tight
    the error then grows with the noise, not with the signal. `coefficients` spares the analysis, and `norms`
    (atoms, s) replaces ‖Ψ‖ where the coefficients came from partial observations.
    """
    coefficients = frame.analyze(signals) if coefficients is None else coefficients
    norms = frame.atom_norms[:, None] if norms is None else norms
    noise = np.empty_like(coefficients)
    sigma = sigma.astype(coefficients.dtype)

    def shrink(band: slice) -> Floats:
        if threshold == Threshold.SURE:
            columns = zip(coefficients[band].T, (norms[band] * sigma).T, strict=True)
            t = np.array([sure_threshold(rule, *column) for column in columns], sigma.dtype)
        else:
            t = np.array(universal_threshold(len(signals)) if isinstance(threshold, str) else threshold, sigma.dtype)
        freedom = np.zeros(len(sigma))
        for part in parallel.slices(band.stop - band.start, 2**15 // len(sigma)):
            values, lengths = coefficients[band][part], norms[band][part]
            cuts = lengths * (sigma * t)
            noise[band][part] = removed(rule, values, cuts)
            freedom += np.einsum("ij,ij->j", lengths**2, slope(rule, values, cuts))
        return freedom

    freedom = np.sum(parallel.map_all(shrink, frame.bands), axis=0)
    return signals - frame.synthesize(noise), freedom * (np.nan if rule == Rule.HARD else 1)
