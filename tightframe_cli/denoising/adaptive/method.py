"""The default method for a single column, at its readings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Floats, Mask, Texts
from tightframe_cli.denoising.adaptive.mixing import MOST_PROBES, probe_count
from tightframe_cli.denoising.adaptive.power_scale import outliers_on_log_scale
from tightframe_cli.denoising.adaptive.reweighting import Reweighting
from tightframe_cli.denoising.adaptive.risk import Risk, estimate_risk
from tightframe_cli.denoising.adaptive.sites import Sites
from tightframe_cli.denoising.adaptive.toolkit import Toolkit
from tightframe_cli.denoising.adaptive.weighted import Column, Estimate
from tightframe_cli.denoising.method import Blocking, Denoised, Domain, by_gap_pattern
from tightframe_cli.denoising.noise.gauge import NoiseGauge, root_mean_square
from tightframe_cli.denoising.noise.outliers import extreme_size
from tightframe_cli.denoising.noise.profile import NoiseKind
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.frames.frame import Frame
from tightframe_cli.options import Noise

PROBED_FOR_ERRORS = 2**15  # error bars get more probes, until these cover so many vertices


@dataclass(frozen=True, eq=False)
class Adaptive:
    """Estimates at the readings, and NaN in the gaps."""

    domain: Domain
    usual: Mask  # the vertices at which columns are expected to have readings
    ready: "AtSites"  # for those

    @classmethod
    def on(cls, domain: Domain, frame: Callable[[], Frame], usual: Mask | None = None) -> "Adaptive":
        """`frame` gives that of the domain's graph. Columns with readings where `usual` says share all preparation."""
        usual = np.ones(domain.graph.size, bool) if usual is None or not usual.any() else usual
        return cls(domain, usual, AtSites.of(domain, usual, frame))

    @property
    def blocking(self) -> Blocking:
        return Blocking.for_rows(self.domain.graph.size)

    def __call__(self, block: Observations) -> Denoised:
        return by_gap_pattern(block, self._alike)

    def _alike(self, block: Observations) -> Denoised:
        observed = block.observed[:, 0]
        at_sites = self.ready if np.array_equal(observed, self.usual) else AtSites.of(self.domain, observed)
        return at_sites(block, detailed=self.domain.errors or not observed.all())


@dataclass(frozen=True, eq=False)
class AtSites:
    """The method for one pattern of gaps: it merges rows into sites, denoises those, and returns to the rows."""

    sites: Sites
    reweighting: Reweighting
    probes: int  # to report

    @classmethod
    def of(cls, domain: Domain, observed: Mask, frame: Callable[[], Frame] | None = None) -> "AtSites":
        sites, rows = Sites.of(domain, observed), domain.graph.size
        graph = sites.graph
        probes = min(MOST_PROBES, -(-PROBED_FOR_ERRORS // rows)) if domain.errors else probe_count(rows)
        frame = frame if frame and graph is domain.graph else partial(domain.frame_on, graph)
        tools = Toolkit.on(graph, frame, domain.seed, probes)
        gauge = NoiseGauge.on(graph.weights, graph.coordinates, graph.components)
        return cls(sites, Reweighting(graph, tools, gauge), probes)

    def __call__(self, block: Observations, detailed: bool) -> Denoised:
        values, weights = block.values[self.sites.rows].T.copy(), block.weights[self.sites.rows].T.copy()
        units = weights if block.noise.kind == Noise.POISSON else np.ones_like(weights)  # counts are denoised as rates
        merged = [self.sites.merge(*column) for column in zip(values / units, weights, strict=True)]
        results = self.reweighting([readings for readings, _ in merged], block.noise)
        columns = []
        for number, (column, found) in enumerate(results):
            rows = Rows(values[number], weights[number], units[number], merged[number][1])
            columns.append(self._at_rows(rows, column, found, block, detailed))
        return Denoised.joined(columns)

    def _at_rows(self, rows: "Rows", column: Column, found: Estimate, block: Observations, detailed: bool) -> Denoised:
        site, graph = self.sites.site_of, self.sites.graph
        levels = found.levels
        if column.kind == NoiseKind.COUNTS:
            found = replace(found, clean=self._as_rates(column, found.clean))
            levels = np.sqrt(found.clean / column.weights)
        extreme = outliers_on_log_scale(column).beyond(extreme_size(graph.size)).vertices
        outliers = np.isin(site, extreme, kind="table") | rows.astray
        clean = found.clean[site] * rows.units
        is_kept = (outliers & (not block.noise.despike)) | ((block.noise.sigma == 0) & ~outliers)
        estimate = np.where(is_kept, rows.values, clean)
        row_levels = rows.units * levels[site] * np.sqrt(column.weights[site] / rows.weights)

        site_units = np.bincount(site, rows.units) / np.bincount(site)
        lone = column.lone.vertices
        kept = np.bincount(site, estimate / rows.units)[lone] / np.bincount(site)[lone] - column.lone.medians
        kept = np.append(kept * site_units[lone], (estimate - clean)[rows.astray])
        risk = estimate_risk(column, found, int(graph.components.max()) + 1, site_units, kept)
        sigma = root_mean_square(row_levels)
        usual = np.where(outliers, clean, rows.values)
        spread = root_mean_square(usual - usual.mean())

        def everywhere(array: NDArray[Any], blank: float = np.nan) -> NDArray[Any]:
            if len(site) == len(block.values):
                return array[..., None]
            whole = np.full((*array.shape[:-1], len(block.values), 1), blank, array.dtype)
            whole[..., self.sites.rows, 0] = array
            return whole

        denoised = Denoised(
            everywhere(estimate),
            np.array([sigma]),
            np.array([risk.mean_square]),
            outliers=everywhere(outliers, False),
            rate=everywhere(estimate / rows.units) if (rows.units != 1).any() else None,
            noise=np.array([str(column.kind)], object),
            remarks=_remark(risk),
            noise_share=np.array([min(sigma / spread, 1.0) ** 2 if spread else 0.0]),
            risk_margin=np.array([risk.margin]),
        )
        if not detailed:
            return denoised
        # Counts were probed with a floor under their noise level, which the probes that are reported do not have.
        rescaled = rows.units * (levels / np.where(found.levels > 0, found.levels, 1))[site]
        return replace(
            denoised,
            clean=everywhere(clean),
            levels=everywhere(row_levels),
            probes=everywhere((found.signs[: self.probes] * found.levels)[:, site] * rescaled),
            responses=everywhere(found.responses[: self.probes, site] * rescaled),
        )

    def _as_rates(self, column: Column, estimate: Floats) -> Floats:
        """The estimate without negative rates, and scaled so that each component keeps its total."""
        components, rates = self.sites.graph.components, np.maximum(estimate, 1e-12 * abs(estimate).max())
        readings = column.outliers.replaced(column.values)
        wanted, found = (np.bincount(components, column.weights * each) for each in (readings, rates))
        return np.asarray(rates * (wanted / np.maximum(found, 1e-300))[components])


@dataclass(frozen=True)
class Rows:
    """One column at the rows that have a reading."""

    values: Floats
    weights: Floats
    units: Floats  # what a site's value is multiplied by: the exposure of counts, or 1
    astray: Mask  # replicates far from the others at their site


def _remark(risk: Risk) -> Texts:
    return np.array([risk.reason and f"the estimated error is withheld, since {risk.reason}"], object)
