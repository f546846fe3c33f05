"""What every method shares: centring, scaling, the noise level and the estimate of the error."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.estimators.noise import estimate_sigma
from tightframe_cli.estimators.thresholding import threshold_frame
from tightframe_cli.frames.frame import Frame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import EstimatorOptions, Rule, Threshold


@dataclass(frozen=True)
class Denoised:
    estimate: Floats  # (n, signals)
    sigma: Floats  # (signals,)
    risk: Floats  # (signals,) the estimated mean squared error, NaN where SURE does not hold
    coefficients: Floats | None = None  # (atoms, signals) of the centred input


@dataclass(frozen=True, eq=False)
class Denoiser:
    graph: Graph
    frame: Frame
    options: EstimatorOptions
    seed: int
    block_width: int = 16

    def __call__(self, values: Floats, coefficients: Floats | None = None) -> Denoised:
        options = self.options
        means = component_means(values, self.graph.components)
        centred = values - means
        scale = abs(centred).max(axis=0)
        scale[scale == 0] = 1
        signals = centred / scale
        sigma = estimate_sigma(self.graph, signals) if options.sigma is None else options.sigma / scale
        coefficients = self.frame.analyze(signals) if coefficients is None else coefficients / scale
        threshold = Threshold.SURE if options.threshold is None else options.threshold
        estimate, freedom = threshold_frame(
            self.frame, signals, sigma, threshold, options.rule or Rule.SOFT, coefficients
        )
        risk = np.mean((estimate - signals) ** 2, axis=0) + sigma**2 * (2 * freedom / len(values) - 1)
        kept = coefficients * scale if options.keep_coefficients else None
        return Denoised(means + scale * estimate, scale * sigma, scale**2 * np.maximum(risk, 0), kept)


def prepare_denoiser(graph: Graph, frame: Frame, options: EstimatorOptions, seed: int = 0) -> Denoiser:
    return Denoiser(graph, frame, options, seed)


def component_means(values: Floats, components: Indices) -> Floats:
    members = sp.csr_array((np.ones(len(components)), components, np.arange(len(components) + 1)))
    return np.asarray((members.T @ values / np.bincount(components)[:, None])[components])
