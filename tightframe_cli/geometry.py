"""A geometry as the user gives it, and the graph and frames that are built from it."""

from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from scipy.sparse import coo_array

from tightframe_cli.arrays import Floats, Texts
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.frames.spectral import SpectralFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import Metric

T = TypeVar("T")


@dataclass(frozen=True)
class Rows:
    """The number and the ids of the rows of a geometry, a table or a result."""

    count: int
    ids: Texts | None = None
    id_name: str = "id"
    from_edges: bool = False  # an edge list names only the vertices that have an edge
    unplaced: tuple[str, ...] = ()  # the ids of further rows, which were left out for lack of coordinates


@dataclass(frozen=True)
class Geometry:
    """Points, a weighted graph, or both (a mesh, or polygons with their centroids)."""

    rows: Rows
    points: Floats | None = None  # (n, d) float64, finite
    adjacency: coo_array | None = None  # (n, n) finite and not negative; may be directed, with loops and repeats
    lonlat: bool = False  # the points are longitude and latitude in degrees, in this order
    axes: tuple[str, ...] = ()  # the coordinates' names, if they have any
    unit: str | None = None  # of the coordinates
    crs: str | None = None  # their reference system, as WKT
    embedded: bool = False  # the points are features, such as principal components, and not places
    shapes: Any = None  # to draw: a mesh's triangles (faces, 3), or an array with a shapely polygon per row


@dataclass(frozen=True)
class Part(Generic[T]):
    """Something that was built, the options that it was built with, and a fingerprint of all that went into it."""

    content: T
    options: dict[str, Any]
    fingerprint: str


@dataclass(frozen=True)
class Stage:
    """A graph with any frames on it: what a graph or frame file holds."""

    rows: Rows
    graph: Part[Graph]
    spectral: Part[SpectralFrame] | None = None
    haar: Part[HaarFrame] | None = None
    axes: tuple[str, ...] = ()  # this and the next three are the geometry's
    unit: str | None = None
    crs: str | None = None
    embedded: bool = False

    def parts(self) -> dict[str, Part[Any]]:
        named = {"graph": self.graph, "spectral": self.spectral, "haar": self.haar}
        return {name: part for name, part in named.items() if part}

    def places(self) -> Geometry:
        """The points, in the rows' order, and what their coordinates mean."""
        graph = self.graph.content
        points = None if graph.points is None else graph.points.take(graph.vertex_of_row, axis=0)
        lonlat = graph.metric == Metric.HAVERSINE
        return Geometry(self.rows, points, None, lonlat, self.axes, self.unit, self.crs, self.embedded)

    def described_as(self, geometry: Geometry) -> "Stage":
        return replace(self, axes=geometry.axes, unit=geometry.unit, crs=geometry.crs, embedded=geometry.embedded)

    def options(self) -> dict[str, Any]:
        return {name: value for part in self.parts().values() for name, value in part.options.items()}
