"""`scales`."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tightframe_cli.api.arguments import Joined, builder_of, by_geometry, take_options
from tightframe_cli.api.calls import library_call
from tightframe_cli.api.job import Placement, Values
from tightframe_cli.api.observer import Observer
from tightframe_cli.api.side_inputs import SideInputs
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.adaptive.sites import Sites
from tightframe_cli.denoising.counts.embedding import is_whole
from tightframe_cli.denoising.counts.recognition import why_not_counts
from tightframe_cli.denoising.counts.tally import tally
from tightframe_cli.denoising.method import Domain
from tightframe_cli.denoising.observations import Signals
from tightframe_cli.errors import InputError
from tightframe_cli.evaluation.local_means import filled
from tightframe_cli.evaluation.scales import Spectra, Spectrometer, residuals, split_into_bands
from tightframe_cli.execution import parallel
from tightframe_cli.geometry import Geometry
from tightframe_cli.graphs.graph import Graph, inverse
from tightframe_cli.graphs.neighbours import number_places
from tightframe_cli.names import lon_lat
from tightframe_cli.options import EstimatorOptions, FrameKind, Method, Metric, Noise

log = logging.getLogger(__name__)

DEPTH_FROM = 10  # columns of counts; the totals of fewer say more about those columns than about depth
BLOCK, WIDEST = 2**19, 64  # values and columns that are measured at once


@dataclass(frozen=True)
class Scales:
    """A row for each column of the values, in their order. Bands run from coarse to fine."""

    names: list[str]
    lengths: Floats  # (bands,) the wavelength of each band; the first also holds all that is longer
    unit: str | None  # of the lengths, if it is known
    energy: Floats  # (columns, bands) as shares of the variance
    noise: Floats  # (columns, bands) the shares that the column's white noise accounts for
    length: Floats  # (columns,) the wavelength around which the excess lies
    log_p: Floats  # (columns,) the natural logarithm of `p`, which still ranks the columns where `p` rounds to 0

    @property
    def excess(self) -> Floats:
        """The energy beyond noise, (columns, bands)."""
        return np.maximum(self.energy - self.noise, 0)

    @property
    def p(self) -> Floats:
        """For each column, the chance of as much structure in values that have none."""
        return np.exp(self.log_p)

    @property
    def q(self) -> Floats:
        """The false discovery rate at which each column would be reported (Benjamini and Hochberg 1995)."""
        falling = np.argsort(-self.log_p)
        rates = np.empty(len(falling))
        rates[falling] = np.minimum.accumulate(self.p[falling] * len(falling) / np.arange(len(falling), 0, -1))
        return rates


@dataclass(frozen=True)
class ScalesJob:
    """A frame with the columns that it is to measure."""

    spectrometer: Spectrometer
    signals: Signals
    placement: Placement
    depth: Floats | None  # by vertex, if the values are counts
    unit: str | None
    sites: Sites | None  # if some rows share a place

    @classmethod
    def of(cls, builder: Builder, values: Values, noise: Noise | None, exposure: Floats | None) -> "ScalesJob":
        side = SideInputs(exposure=exposure)
        side.check(builder, values.count)
        if exposure is not None and noise == Noise.GAUSSIAN:
            raise InputError("--exposure is for counts, and has no effect with --noise gaussian; leave one out")
        stage = builder.build({FrameKind.SPECTRAL}, "scales")
        assert stage.spectral
        graph, geometry = stage.graph.content, builder.content
        # A stored graph whose edges were given, as between polygons, has only its axes' names to tell.
        lonlat = geometry.lonlat if isinstance(geometry, Geometry) else lon_lat(geometry.axes) == [0, 1]
        if lonlat and len(geometry.axes) <= 2 and not stage.graph.options:
            graph = replace(graph, metric=Metric.HAVERSINE)  # the edges were given, and only their lengths need it
        if isinstance(geometry, Geometry) and geometry.embedded:
            log.warning("the geometry is an embedding; if it was made from these values, their p is too small")
        options = EstimatorOptions(Method.AUTO, noise=noise if exposure is None else Noise.POISSON)
        observer = Observer(values, options, side, graph)
        signals, placement = observer.signals(), observer.placement
        depth = _depth(signals, Domain(graph, seed=builder.seed))
        spectrometer = Spectrometer.on(graph, stage.spectral.content, stage.spectral.options["laplacian"], builder.seed)
        places = number_places(graph.coordinates) if stage.graph.options and graph.coordinates is not None else None
        sites = None if places is None else Sites(graph, np.arange(graph.size), places)
        return cls(spectrometer, signals, placement, depth, _unit(graph, geometry.unit), sites)

    def measure(self) -> Scales:
        values = self.signals
        blocks = parallel.slices(values.count, min(BLOCK // self.placement.count, WIDEST))
        found = Spectra.joined(
            list(parallel.ordered_map(self._spectra, map(self._read, blocks), len(blocks), "Columns"))
        )
        names = [str(number + 1) for number in range(values.count)] if values.names is None else list(values.names)
        return Scales(names, self.spectrometer.lengths, self.unit, found.energy, found.noise, found.length, found.log_p)

    def bands(self, column: int) -> Floats:
        """One column split into its bands, (bands, rows). They sum to it less its mean, or to its Pearson residuals."""
        values = self._read(slice(column, column + 1))
        signal = filled(self.spectrometer.test.levels, *residuals(values, self.depth))[:, 0]
        if self.depth is None and signal.any():
            signal *= np.nanstd(values)
        return self.placement.to_rows(split_into_bands(self.spectrometer.frame, signal).T, np.nan).T

    def _read(self, block: slice) -> Floats:
        return self.signals.read(block).values

    def _spectra(self, values: Floats) -> Spectra:
        return self.spectrometer(_without_copies(values, self.sites) if self.sites else values, self.depth)


@library_call
def scales(geometry: Any, values: Any, **options: Any) -> Scales:
    """How much of each column of `values` lies in each band beyond noise, at what length, and how sure that is.

    The arguments are those of `denoise`. The options are `noise`, `exposure`, and those of a spectral `build_frame`.

    >>> x = np.arange(500.0)
    >>> found = scales(x, np.sin(2 * np.pi * x / 100))
    >>> found.length.round(-1), found.p < 1e-6
    (array([100.]), array([ True]))
    """
    exposure = options.pop("exposure", None)
    noise = take_options(EstimatorOptions, {"noise": options.pop("noise", None)}).noise
    builder = builder_of(geometry, options)
    if exposure is not None and (exposure := by_geometry(exposure, builder.rows, "--exposure")).shape[1] > 1:
        raise InputError(f"--exposure must have one column, not {exposure.shape[1]:,}")
    table = Joined.of(values, builder.rows, "values").values()
    return ScalesJob.of(builder, table, noise, None if exposure is None else exposure[:, 0]).measure()


def _without_copies(values: Floats, sites: Sites) -> Floats:
    """With a gap for each copy of a reading, which would otherwise be a neighbour that always agrees."""
    values = values.copy()
    for column in values.T:
        rows = np.flatnonzero(~np.isnan(column))
        column[rows[replace(sites, rows=rows, site_of=sites.site_of[rows]).copies(column[rows])]] = np.nan
    return values


def _depth(signals: Signals, domain: Domain) -> Floats | None:
    """What each vertex's counts are in proportion to, or None if the values are not judged as counts.

    The bar is lower than for `denoise`, since depth that is not allowed for would pass for structure in every column.
    """
    if signals.exposure is not None:
        log.info("Counts: judged against the exposure")
        return signals.exposure
    is_open = signals.noise.kind == Noise.AUTO
    if signals.noise.kind == Noise.GAUSSIAN or (is_open and signals.depth is None and signals.count < DEPTH_FROM):
        return None
    if signals.depth is None and signals.count == 1:
        raise InputError("--noise poisson needs a depth, which one column does not show; give --exposure")
    if is_open and (signals.times is not None or not is_whole(signals.read(slice(0, 1)).values)):
        return None
    found = tally(signals, domain)
    if is_open and why_not_counts(found, stored_as_counts=True):
        return None
    log.info("Counts: judged after depth, from %s; --noise gaussian takes them as they are", found.source)
    return found.depth[inverse(found.order)]


def _unit(graph: Graph, of_coordinates: str | None) -> str | None:
    if graph.points is None:
        return "steps"
    return {Metric.HAVERSINE: "km", Metric.COSINE: "radians"}.get(graph.metric, of_coordinates)
