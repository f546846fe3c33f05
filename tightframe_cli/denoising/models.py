"""The default method: the model that suits the columns, assembled from its parts."""

from collections.abc import Callable
from functools import cache

from tightframe_cli.denoising.adaptive.method import Adaptive
from tightframe_cli.denoising.counts.fit import fit_counts
from tightframe_cli.denoising.method import Domain, Method
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.denoising.prediction.method import Predicting
from tightframe_cli.frames.frame import Frame


def fit_default(domain: Domain, signals: Signals, separate: bool, frame: Callable[[], Frame]) -> Method:
    """`frame` builds the spectral frame, which not every model needs."""

    @cache
    def alone() -> Method:
        return Predicting(domain, Adaptive.on(domain, frame))

    return fit_counts(domain, signals, separate, alone) or alone()
