"""Where each point goes on the page, whatever the dimension of the geometry."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.plots.layout import lay_out

View = tuple[float, float]  # azimuth and elevation, in degrees
OBLIQUE, FROM_ABOVE = (-83.0, 6.0), (-90.0, 90.0)
FLAT = 0.15  # a cloud this much thinner than it is wide is seen face on
MOST_EDGES = 20_000


@dataclass(frozen=True, eq=False)
class Scene:
    """All by the rows of the user's geometry."""

    places: Floats  # (n, 2), or (n, 1) where the values are to be the second axis
    depth: Floats | None = None  # (n,) larger is nearer
    edges: Indices | None = None  # (edges, 2)
    has_axes: bool = False  # whether the places are the user's own coordinates
    aspect: float = 1.0
    note: str = ""

    def central_row(self) -> int:
        """A point in the middle of the picture that nothing hides."""
        offsets = np.linalg.norm(self.places - np.median(self.places, axis=0), axis=1)
        central = np.argsort(offsets)[: 1 + len(offsets) // 10]
        return int(central[0 if self.depth is None else self.depth[central].argmax()])


def scene_of_points(points: Floats, lonlat: bool, view: View | None) -> Scene:
    """Up to two dimensions as they are, three from a viewpoint, and more by their principal components."""
    dimensions = points.shape[1]
    if dimensions <= 2:
        if view:
            raise InputError(f"--view has no effect on points in {dimensions} dimension(s); leave it out")
        stretch = 1 / max(0.2, np.cos(np.radians(np.median(points[:, 1])))) if lonlat else 1.0
        return Scene(points, has_axes=True, aspect=float(stretch))
    sample = points[:: 1 + len(points) // 2000]
    centre = sample.mean(axis=0)
    _, spreads, axes = np.linalg.svd(np.vstack([sample - centre, np.zeros((2, dimensions))]), full_matrices=False)
    if dimensions == 3 and (view or spreads[2] >= FLAT * spreads[1]):
        camera, note = _camera(view or OBLIQUE), ""
    else:
        axes = axes[:3] * np.sign(axes[range(3), abs(axes[:3]).argmax(axis=1)])[:, None]
        camera, note = _camera(view or FROM_ABOVE) @ axes, f"principal components of {dimensions:,} dimensions"
    seen = points @ camera.T - centre @ camera.T
    return Scene(seen[:, :2], seen[:, 2], note=note)


def scene_of_graph(graph: Graph) -> Scene:
    few = graph.weights.nnz <= 2 * MOST_EDGES
    edges = graph.order[np.transpose(sp.triu(graph.weights).coords)] if few else None
    return Scene(lay_out(graph)[graph.vertex_of_row], edges=edges, note="laid out by distances along the graph")


def _camera(view: View) -> Floats:
    """The directions right, up and towards the viewer, as rows."""
    azimuth, elevation = np.radians(view)
    towards = np.array([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    return np.array([right, np.cross(towards, right), towards])
