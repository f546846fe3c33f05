"""The default method: the model that suits the columns, assembled from its parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from tightframe_cli.denoising.adaptive.method import Adaptive
from tightframe_cli.denoising.angles import fit_with_angles
from tightframe_cli.denoising.counts.fit import fit_counts
from tightframe_cli.denoising.joint.fit import fit_joint
from tightframe_cli.denoising.method import Blocking, Domain, Method
from tightframe_cli.denoising.nonnegative import NeverNegative
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.denoising.prediction.carrying import Carried
from tightframe_cli.denoising.prediction.method import Predicting
from tightframe_cli.frames.frame import Frame


def fit_default(domain: Domain, signals: Signals, separate: bool, frame: Callable[[], Frame]) -> Method:
    """`frame` builds the spectral frame, which not every model needs."""
    together = not separate and signals.count > 1
    return fit_with_angles(domain, signals, together, partial(_fit_model, domain, separate=separate, frame=frame))


def _fit_model(domain: Domain, signals: Signals, separate: bool, frame: Callable[[], Frame]) -> Method:
    def adaptive(domain: Domain) -> Method:
        first = signals.read(slice(0, min(signals.count, Blocking.for_rows(domain.graph.size).width)))
        return Adaptive.on(domain, frame, usual=first.observed.sum(axis=1) > 0)

    @cache
    def alone() -> Method:
        return Predicting(domain, adaptive(domain))

    def edge_aware() -> Method:
        return adaptive(replace(domain, places=None, covariates=None, errors=False))

    if counts := fit_counts(replace(domain, places=None), signals, separate, edge_aware):
        return Carried.of(domain, counts, signals)
    at_vertices = replace(domain, places=None)
    if not separate and (joint := fit_joint(at_vertices, signals, lambda: Predicting(at_vertices, adaptive(domain)))):
        return NeverNegative.around(Carried.of(domain, joint, signals), signals, together=True)
    return NeverNegative.around(alone(), signals, not separate)
