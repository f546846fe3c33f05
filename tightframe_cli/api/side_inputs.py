"""What `denoise` may be told besides the values: noise levels, exposures, covariates, and places to estimate at."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.geometry import Geometry, Rows, Stage
from tightframe_cli.graphs.metrics import embed
from tightframe_cli.options import Metric

EXACT = 1e-6  # a σ of 0 among others becomes this share of their median, so that its weight stays finite
BYTES_PER_PLACE = 200  # the least that the estimate, its error bars and the search for neighbours take


@dataclass(frozen=True)
class SideInputs:
    """Arrays with a row for each row of the geometry, or of `at`."""

    sigma: Floats | None = None  # (n, 1), or (n, columns)
    exposure: Floats | None = None  # (n,)
    covariates: Floats | None = None  # (n, c)
    at: Geometry | None = None
    at_covariates: Floats | None = None  # (places, c)

    def given(self) -> set[str]:
        return {name for name, value in vars(self).items() if value is not None}

    def fingerprints(self) -> dict[str, str]:
        """What stands for each input among a result's options, so that parts made from other inputs are told apart."""
        arrays = vars(self) | {"at": self.at and self.at.points}
        return {name: fingerprint(arrays[name]) for name in sorted(self.given())}

    def check(self, builder: Builder, columns: int) -> None:
        def refuse(faulty: Mask, rows: Rows, option: str, problem: str) -> None:
            if faulty.any():
                row = int(np.argwhere(faulty)[0, 0])
                name = f"row {row + 1}" + ("" if rows.ids is None else f" ({rows.ids[row]})")
                raise InputError(f"{option}: {name} {problem}")

        if self.sigma is not None:
            if self.sigma.shape[1] not in (1, columns):
                raise InputError(
                    f"--sigma needs one column, or one for each of the {columns:,} signals, not {self.sigma.shape[1]:,}"
                )
            refuse((self.sigma < 0) | np.isinf(self.sigma), builder.rows, "--sigma", "is negative or infinite")
            if not (self.sigma > 0).any():
                raise InputError("--sigma has no level above 0; to keep all readings and only fill, give --sigma 0")
        if self.exposure is not None:
            refuse(self.exposure < 0, builder.rows, "--exposure", "is negative, which no population or depth is")
            refuse(~np.isfinite(self.exposure), builder.rows, "--exposure", "is missing; every point needs one")
        unknown = "is missing; a covariate must be known at every point"
        if self.covariates is not None:
            refuse(~np.isfinite(self.covariates), builder.rows, "--covariates", unknown)
        if self.at_covariates is not None:
            refuse(~np.isfinite(self.at_covariates), Rows(len(self.at_covariates)), "--at-covariates", unknown)

    def weights(self, columns: slice, order: Indices) -> Floats | float:
        """The weights of these columns' readings, for the geometry's rows in this order."""
        if self.exposure is not None:
            return self.exposure[order, None]
        if self.sigma is None:
            return 1.0
        sigma = (self.sigma if self.sigma.shape[1] == 1 else self.sigma[:, columns])[order]
        if (sigma == 0).any():
            sigma = np.maximum(sigma, EXACT * np.median(self.sigma[self.sigma > 0]))
        return np.where(np.isnan(sigma), 0, sigma**-2.0)

    def places(
        self, stage: Stage, geometry: Geometry | Stage, grid: int | None
    ) -> tuple[Geometry | None, tuple[int, ...] | None]:
        """The places of --at or --grid, if any, and the grid's shape."""
        if self.at is None and grid is None:
            if self.at_covariates is not None:
                raise InputError("--at-covariates has no effect without --at or --grid; leave it out")
            return None, None
        option, graph = "--at" if grid is None else "--grid", stage.graph.content
        if graph.points is None:
            raise InputError(f"{option} needs coordinates, and the geometry is only a graph; give points")
        places, shape = self.at, None
        if grid is not None:
            if places is not None:
                raise InputError("--at and --grid both say where to estimate; give one of them")
            points, shape = grid_over(
                _in_one_piece(graph.points) if graph.metric == Metric.HAVERSINE else graph.points, grid
            )
            like = geometry if isinstance(geometry, Geometry) else stage.places()
            places = replace(like, rows=Rows(len(points)), points=points, adjacency=None, shapes=None)
        assert places is not None
        assert places.points is not None
        if (found := places.points.shape[1]) != graph.points.shape[1]:
            raise InputError(
                f"--at has {found} coordinate(s), and the geometry {graph.points.shape[1]}; select the same"
            )
        embed(places.points, graph.metric)  # which refuses what the metric cannot measure
        wanted = None if self.covariates is None else (places.rows.count, self.covariates.shape[1])
        if wanted != (None if self.at_covariates is None else self.at_covariates.shape):
            if wanted is None:
                raise InputError("--at-covariates has no effect without --covariates; give both or neither")
            raise InputError(
                f"with --covariates, {option} needs --at-covariates with the same columns at each of its "
                f"{wanted[0]:,} places; or give --at a file of places that has those columns"
            )
        return places, shape


def grid_over(points: Floats, cells: int) -> tuple[Floats, tuple[int, int]]:
    """The centres of square cells that cover the points, so many on the longer side, and the grid's shape (y, x).

    >>> grid_over(np.array([[0.0, 0.0], [4.0, 1.0]]), 2)
    (array([[1. , 0.5],
           [3. , 0.5]]), (1, 2))
    """
    if points.shape[1] != 2:
        raise InputError(f"--grid needs two coordinates, not {points.shape[1]}; select two, or give places with --at")
    low, high = points.min(axis=0), points.max(axis=0)
    if not (step := float((high - low).max()) / cells):
        raise InputError("--grid has no area to cover, since all points lie at one place")
    width, height = (max(1, math.ceil(side / step - 1e-9)) for side in high - low)
    require_memory(float(BYTES_PER_PLACE * width * height), f"a grid of {width:,} by {height:,}", "lower --grid")
    x, y = (mid + step * (np.arange(n) - (n - 1) / 2) for mid, n in zip((low + high) / 2, (width, height), strict=True))
    return np.column_stack([np.tile(x, height), np.repeat(y, width)]), (height, width)


def _in_one_piece(points: Floats) -> Floats:
    """Longitudes from -180 or from 0 on, if that joins points which lie astride the date line or the prime meridian."""
    lon = points[:, 0]
    joined = min((lon + 180) % 360 - 180, lon % 360, key=np.ptp)
    return np.column_stack([joined, points[:, 1]]) if np.ptp(joined) < 0.75 * np.ptp(lon) else points
