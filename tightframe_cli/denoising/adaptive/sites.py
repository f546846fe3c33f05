"""The distinct places at which a column has readings, and the graph on those alone."""

from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.denoising.gaps import Observed
from tightframe_cli.denoising.method import Domain
from tightframe_cli.denoising.noise.gauge import robust_scale, root_mean_square
from tightframe_cli.denoising.noise.outliers import extreme_size, grouped_medians
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.graphs.graph import Graph, inverse
from tightframe_cli.graphs.neighbours import number_places
from tightframe_cli.options import GraphKind

SCALE_FREE = GraphKind.ADAPTIVE, GraphKind.KNN  # graphs that can be built again on any subset of the points
DISCRETE = 0.5  # with fewer distinct values per site than this, readings are equal by chance too


@dataclass(frozen=True)
class Readings:
    """One column, with a value for each site."""

    values: Floats
    weights: Floats
    scatter: float = 0.0  # σ at weight 1, from the differences between replicates
    replicates: int = 0  # its degrees of freedom


@dataclass(frozen=True, eq=False)
class Sites:
    graph: Graph
    rows: Indices  # the domain's vertices that have a reading
    site_of: Indices  # for each of those

    @classmethod
    def of(cls, domain: Domain, observed: Mask) -> "Sites":
        """A graph from points is built again, so that empty and repeated rows leave no trace. Others are contracted."""
        graph, options, rows = domain.graph, domain.graph_options, np.flatnonzero(observed)
        place = None
        if options and graph.coordinates is not None and graph.weights.data.max(initial=0) == 1:  # as between copies
            place = number_places(graph.coordinates[rows])
        if place is None and observed.all():
            return cls(graph, rows, rows)
        place = np.arange(len(rows)) if place is None else place
        first = rows[np.unique(place, return_index=True)[1]]
        if options and options.k and options.graph in SCALE_FREE and graph.points is not None:
            own = build_graph(graph.points[first], replace(options, k=max(1, min(options.k, len(first) - 1))))[0]
            return cls(own, rows, own.vertex_of_row[place])
        seen = Observed.of(graph, np.isin(np.arange(graph.size), first))
        points = None if graph.points is None else graph.points[seen.vertices]
        own = Graph(seen.weights.sorted_indices(), np.arange(len(first)), points, graph.metric, seen.components)
        return cls(own, rows, inverse(np.argsort(first))[place])

    def merge(self, values: Floats, weights: Floats) -> tuple[Readings, Mask]:
        """The weighted mean at each site of a column with an entry for each of `rows`, and the rows that are astray.

        Copies of a reading count once. A replicate far from the others at its site is left out.
        """
        site, count = self.site_of, self.graph.size
        if len(site) == count:
            order = inverse(site)
            return Readings(values[order], weights[order]), np.zeros(count, bool)
        medians = grouped_medians(values, site)
        offsets, used = values - medians[site], ~self.copies(values)
        sizes = np.bincount(site, used)
        astray = np.zeros(len(site), bool)
        if (judged := used & (sizes[site] > 2) & (offsets != 0)).sum() > 10:
            # The scale is the larger of the column's and the site's own, in case the noise is uneven.
            whitened = abs(offsets) * np.sqrt(weights)
            scales = np.maximum(robust_scale(whitened[None, judged])[0], 2 * grouped_medians(whitened, site))
            astray = (sizes[site] > 2) & (whitened > 2 * extreme_size(len(site)) * scales[site])
        weights = weights * (used := used & ~astray)
        totals, sizes = np.bincount(site, weights).astype(float), np.bincount(site, used)
        shifts = np.bincount(site, weights * offsets) / totals
        if not (repeated := used & (sizes[site] > 1)).any():
            return Readings(medians + shifts, totals), astray
        leverage = (weights / totals[site])[repeated]
        deviations = ((offsets - shifts[site]) * np.sqrt(weights))[repeated] / np.sqrt(np.maximum(1 - leverage, 1e-9))
        scatter = root_mean_square(deviations[abs(deviations) <= 30 * np.quantile(abs(deviations), 0.9)])
        return Readings(medians + shifts, totals, scatter, int(used.sum()) - count), astray

    def copies(self, values: Floats) -> Mask:
        """The rows that repeat another's place and value, unless such ties are to be expected, as among counts."""
        order = np.lexsort((values, self.site_of))
        same_site = np.diff(self.site_of[order]) == 0
        repeats = same_site & (np.diff(values[order]) == 0)
        by_chance = len(np.unique(values)) < DISCRETE * (len(values) - repeats.sum()) or not (values % 1).any()
        copies = np.zeros(len(values), bool)
        copies[order[1:]] = repeats & (not by_chance or repeats.sum() == same_site.sum())
        return copies
