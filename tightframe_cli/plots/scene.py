"""Where each point goes on the page, whatever the dimension of the geometry."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.plots.canvas import with_unit
from tightframe_cli.plots.shapes import Cells, Polygons, Surface, find_cells, light_surface, outline_polygons
from tightframe_cli.plots.style import View
from tightframe_cli.plots.unrolling import lay_out

OBLIQUE, FROM_ABOVE = (-83.0, 6.0), (-90.0, 90.0)
FLAT = 0.15  # a cloud this much thinner than it is wide is seen face on
MOST_EDGES = MOST_SITES = 20_000
DEGREES = "Longitude (°E)", "Latitude (°N)"


@dataclass(frozen=True, eq=False)
class Scene:
    """A geometry on the page. Arrays have the rows of the user's geometry."""

    places: Floats  # (n, 2), or (n, 1) where the values are to be the second axis
    depth: Floats | None = None  # (n,) larger is nearer
    shapes: Cells | Polygons | Surface | None = None  # without them, each point is a marker
    edges: Indices | None = None  # (edges, 2)
    labels: tuple[str, ...] = ()  # of the axes, where the places are the user's own coordinates
    aspect: float = 1.0
    note: str = ""

    @property
    def is_line(self) -> bool:
        return bool(self.places.shape[1] == 1)

    def positions(self, values: Floats) -> Floats:
        """(n, 2) where these values are drawn."""
        return np.column_stack([self.places, values]) if self.is_line else self.places

    def place(self, points: Floats | None) -> Floats:
        """Where other points with the same two coordinates are drawn."""
        if points is None or not points.shape[1] == len(self.labels) == 2:
            raise InputError("--sites needs a map and sites with two coordinates; select them, as in FILE::x,y")
        if len(points) > MOST_SITES:
            raise InputError(f"{len(points):,} sites would cover the map; give --sites at most {MOST_SITES:,}")
        low, high = self.places.min(axis=0), self.places.max(axis=0)
        if self.labels == DEGREES:
            west = (low[0] + high[0]) / 2 - 180
            points = np.column_stack([west + (points[:, 0] - west) % 360, points[:, 1]])
        if (points.max(axis=0) < low).any() or (points.min(axis=0) > high).any():
            raise InputError("all --sites lie outside the map; give them in the same coordinates as the map")
        return points

    def central_row(self) -> int:
        """A point in the middle of the picture that nothing hides."""
        offsets = np.linalg.norm(self.places - np.median(self.places, axis=0), axis=1)
        central = np.argsort(offsets)[: 1 + len(offsets) // 10]
        return int(central[0 if self.depth is None else self.depth[central].argmax()])


def scene_of_geometry(geometry: Geometry, view: View | None = None) -> Scene:
    """Up to two dimensions as they are, three from a viewpoint, and more by their principal components."""
    points, shapes = geometry.points, geometry.shapes
    assert points is not None
    has_polygons = shapes is not None and shapes.dtype == object
    has_faces = shapes is not None and not has_polygons and len(shapes) > 0
    if (dimensions := points.shape[1]) > 2:
        seen, note = _project(points, view)
        return Scene(seen[:, :2], seen[:, 2], light_surface(seen, shapes) if has_faces else None, note=note)
    if view:
        raise InputError(f"--view has no effect on points in {dimensions} dimension(s); leave it out")
    names = geometry.axes if len(geometry.axes) == dimensions else ("x", "y")[:dimensions]
    scene = Scene(points, labels=tuple(with_unit(name, geometry.unit) for name in names))
    if dimensions == 1:
        return scene
    if geometry.lonlat:
        stretch = 1 / max(0.2, np.cos(np.radians(np.median(points[:, 1]))))
        points = points if has_polygons else _across_date_line(points)
        scene = Scene(points, labels=DEGREES, aspect=float(stretch))
    if has_faces:
        return replace(scene, shapes=light_surface(np.pad(points, [(0, 0), (0, 1)]), shapes))
    return replace(scene, shapes=outline_polygons(shapes) if has_polygons else find_cells(points))


def scene_of_graph(graph: Graph) -> Scene:
    few = graph.weights.nnz <= 2 * MOST_EDGES
    edges = graph.order[np.transpose(sp.triu(graph.weights).coords)] if few else None
    return Scene(lay_out(graph)[graph.vertex_of_row], edges=edges, note="laid out by distances along the graph")


def _project(points: Floats, view: View | None) -> tuple[Floats, str]:
    """(n, 3): right, up and towards the viewer; and a note if the axes are not the user's own."""
    dimensions, sample = points.shape[1], points[:: 1 + len(points) // 2000]
    centre = sample.mean(axis=0)
    _, spreads, axes = np.linalg.svd(np.vstack([sample - centre, np.zeros((2, dimensions))]), full_matrices=False)
    if dimensions == 3 and (view or spreads[2] >= FLAT * spreads[1]):
        camera, note = _camera(view or OBLIQUE), ""
    else:
        axes = axes[:3] * np.sign(axes[range(3), abs(axes[:3]).argmax(axis=1)])[:, None]
        camera, note = _camera(view or FROM_ABOVE) @ axes, f"principal components of {dimensions:,} dimensions"
    return points @ camera.T - centre @ camera.T, note


def _across_date_line(points: Floats) -> Floats:
    """With the longitudes from 0 to 360 or from -180 to 180, if that makes the map a fifth narrower."""
    given, latitudes = points.T
    narrowest = min(given % 360, (given + 180) % 360 - 180, key=np.ptp)
    return np.column_stack([narrowest, latitudes]) if np.ptp(narrowest) < 0.8 * np.ptp(given) else points


def _camera(view: View) -> Floats:
    """The directions right, up and towards the viewer, as rows."""
    azimuth, elevation = np.radians(view)
    towards = np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    return np.array([right, np.cross(towards, right), towards])
