"""From a geometry, values and options to a fitted method: what the function and the command `denoise` share."""

import logging
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from tightframe_cli.api.defaults import EIGEN_METHODS, FRAME_OF, with_defaults
from tightframe_cli.api.job import DenoisingJob, Values
from tightframe_cli.api.observer import Observer
from tightframe_cli.api.side_inputs import SideInputs
from tightframe_cli.api.stages import Builder, frames_asked
from tightframe_cli.denoising import method as methods
from tightframe_cli.denoising.method import Domain
from tightframe_cli.denoising.noise.gauge import NoiseGauge
from tightframe_cli.denoising.observations import NoiseModel
from tightframe_cli.denoising.paper.baselines import prepare_baseline, refuse_if_too_large
from tightframe_cli.denoising.paper.method import KeepingCoefficients, LinearSmoothing, Thresholding
from tightframe_cli.denoising.paper.whitening import needs_gauge
from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.frames.exact import ExactFrame
from tightframe_cli.frames.frame import Frame
from tightframe_cli.geometry import Stage
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.graphs.ordering import order_by_coordinates
from tightframe_cli.options import EstimatorOptions, FrameKind, GraphOptions, Method, Metric, flag

log = logging.getLogger(__name__)


def prepare_job(builder: Builder, values: Values, asked: EstimatorOptions, side: SideInputs) -> DenoisingJob:
    """Build the graph, fit what all columns share, and build the frame if the method turns out to need it."""
    options = with_defaults(asked, builder, side.given())
    name = Method(options.method or "")
    refuse_if_too_large(name, builder.rows.count)
    side.check(builder, values.count)
    kind = FRAME_OF[name]
    builder.refuse_unused([kind] if kind else [], f"--method {name}")
    if name == Method.AUTO and (job := _without_graph(builder, values, options, side)):
        return job
    stage = builder.graph()
    graph = stage.graph.content
    built: set[FrameKind] = set()

    def frame() -> Frame:
        nonlocal stage
        assert kind is not None
        if kind not in built:
            stage = builder.with_frames(stage, [kind], eigenvectors=name in EIGEN_METHODS)
            built.add(kind)
        found: Frame = stage.parts()[kind].content
        return found

    observer = Observer(values, options, side, graph)
    places, grid = side.places(stage, builder.content, options.grid)
    domain = Domain(
        graph,
        _graph_options(stage),
        builder.seed,
        observer.covariates(),
        None if places is None or places.points is None else methods.Places(places.points, side.at_covariates),
        options.errors or places is not None,
        builder.content.embedded,
        builder.spectral_recipe(),
    )
    if name == Method.AUTO:
        from tightframe_cli.denoising.models import fit_default  # many modules, which the other methods need not load

        method = fit_default(domain, observer.signals(), options.separate or options.keep_coefficients, frame)
    else:
        method = _paper_method(graph, frame, options, observer.noise)
    if options.keep_coefficients:
        method = KeepingCoefficients(method, frame(), graph.components)
    if kind and not built and frames_asked(builder.options.frame):
        log.warning(
            "the frame's options have no effect, since the model for these columns uses no frame; see --separate"
        )

    part = stage.parts()[kind if kind and built else "graph"]
    resolved = stage.graph.options | part.options | options.given() | side.fingerprints() | {"seed": builder.seed}
    spectral = kind == FrameKind.SPECTRAL
    return DenoisingJob(
        method, values, observer, observer.placement, resolved, part.fingerprint, spectral, places, grid
    )


def _without_graph(
    builder: Builder, values: Values, options: EstimatorOptions, side: SideInputs
) -> DenoisingJob | None:
    """The job for cells on an embedding of their own counts. Its model uses no neighbours, which are costly to find."""
    from tightframe_cli.denoising.counts.fit import MANY_COLUMNS, fit_unjoined
    from tightframe_cli.denoising.counts.leakage import has_features

    geometry, n = builder.content, builder.rows.count
    if values.count < MANY_COLUMNS or options.separate or options.keep_coefficients or _wants_places(side, options):
        return None
    if isinstance(geometry, Stage) or geometry.points is None or not has_features(geometry.points, geometry.embedded):
        return None
    graph = Graph.from_rows(csr_array((n, n)), order_by_coordinates(geometry.points), geometry.points, Metric.EUCLIDEAN)
    observer = Observer(values, options, side, graph)
    domain = Domain(graph, None, builder.seed, observer.covariates(), None, options.errors, geometry.embedded)
    if not (method := fit_unjoined(domain, observer.signals())):
        return None
    if unused := [*builder.options.graph.given(), *builder.options.frame.given()]:
        names = ", ".join(map(flag, unused))
        log.warning("no effect from %s, since the model for these columns uses no graph; see --separate", names)
    resolved = options.given() | side.fingerprints() | {"seed": builder.seed}
    return DenoisingJob(method, values, observer, observer.placement, resolved, fingerprint(geometry.points), False)


def _wants_places(side: SideInputs, options: EstimatorOptions) -> bool:
    return any(each is not None for each in (side.at, side.at_covariates, options.grid))


def _graph_options(stage: Stage) -> GraphOptions | None:
    return GraphOptions(**stage.graph.options) if "graph" in stage.graph.options else None


def _paper_method(
    graph: Graph, frame: Callable[[], Frame], options: EstimatorOptions, noise: NoiseModel
) -> methods.Method:
    gauge = NoiseGauge.on(graph.weights, graph.coordinates) if needs_gauge(noise) else None
    basis = exact.basis if options.method in EIGEN_METHODS and isinstance(exact := frame(), ExactFrame) else None
    if options.rule and options.threshold is not None:
        return Thresholding(graph, gauge, basis or frame(), options.threshold, options.rule)
    groups = graph.components if basis else np.zeros(graph.size, int)  # the kernel methods do not use the graph
    return LinearSmoothing(groups, gauge, prepare_baseline(graph, basis, options))
