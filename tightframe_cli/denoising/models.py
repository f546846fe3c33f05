"""The default method: the model that suits the columns, assembled from its parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from tightframe_cli.denoising.adaptive.method import Adaptive
from tightframe_cli.denoising.counts.fit import fit_counts
from tightframe_cli.denoising.method import Domain, Method
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.denoising.prediction.carrying import Carried
from tightframe_cli.denoising.prediction.method import Predicting
from tightframe_cli.frames.frame import Frame


def fit_default(domain: Domain, signals: Signals, separate: bool, frame: Callable[[], Frame]) -> Method:
    """`frame` builds the spectral frame, which not every model needs."""

    @cache
    def alone() -> Method:
        return Predicting(domain, Adaptive.on(domain, frame))

    def edge_aware() -> Method:
        return Adaptive.on(replace(domain, places=None, covariates=None, errors=False), frame)

    if counts := fit_counts(replace(domain, places=None), signals, separate, edge_aware):
        return Carried.of(domain, counts, signals)
    return alone()
