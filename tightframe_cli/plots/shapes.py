"""Geometries that cover an area: the cells of a grid, polygons, and the triangles of a mesh.

Each is drawn from a colour per row of the geometry, as RGBA.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, TriMesh
from matplotlib.path import Path
from matplotlib.tri import Triangulation

from tightframe_cli.arrays import Floats, Indices

LIGHT = np.array([-0.35, 0.45, 0.82])  # a unit vector from the upper left, in front
MOST_FACES = 400_000  # a mesh with more is simplified, at a scale of about two pixels


@dataclass(frozen=True, eq=False)
class Cells:
    """Points on a regular grid. Cells without a point, such as land in a map of the sea, stay blank."""

    cells: Indices  # (n, 2) the column and the row of each point
    extent: tuple[float, float, float, float]  # left, right, bottom, top

    def draw(self, axes: Axes, colours: Floats) -> None:
        columns, rows = self.cells.T
        image = np.zeros((rows.max() + 1, columns.max() + 1, 4), np.uint8)
        image[rows, columns] = (255 * colours).round()
        axes.imshow(image, origin="lower", extent=self.extent, interpolation="none")


def find_cells(places: Floats) -> Cells | None:
    """The grid, if the places fill at least a twentieth of one and most have a neighbour in it along each axis."""
    cells, extent = [], []
    for coordinate in places.T:
        lines, line_of_point = np.unique(coordinate, return_inverse=True)
        if not 2 < len(lines) < len(places) / 2:
            return None
        numbers = np.append(0, np.round(np.diff(lines) / np.median(np.diff(lines))).cumsum())
        step = np.ptp(lines) / numbers[-1]
        if numbers[-1] > len(places) or abs(lines - lines[0] - step * numbers).max() > step / 4:
            return None
        cells.append(numbers.astype(int)[line_of_point])
        extent += [lines[0] - step / 2, lines[-1] + step / 2]
    shape = np.max(cells, axis=1) + 1
    if shape.prod() > 20 * len(places):
        return None
    taken = np.zeros(shape, bool)
    taken[tuple(cells)] = True
    adjacent = min((taken[1:] & taken[:-1]).sum(), (taken[:, 1:] & taken[:, :-1]).sum())
    return Cells(np.transpose(cells), tuple(extent)) if taken.sum() == len(places) < 2 * adjacent else None


@dataclass(frozen=True, eq=False)
class Polygons:
    outlines: list[Path]  # one per row, with all its parts and holes

    def draw(self, axes: Axes, colours: Floats) -> None:
        count, corners = len(self.outlines), sum(map(len, self.outlines))
        borders: Any = "0.3" if count <= 5000 else colours
        width = float(np.clip(5 / np.sqrt(count), 0.1, 0.5))
        areas = PathCollection(self.outlines, facecolors=colours, edgecolors=borders, linewidths=width)
        areas.set_rasterized(corners > 100_000)
        axes.add_collection(areas)
        axes.margins(0.02)
        axes.autoscale_view()


def outline_polygons(polygons: Any) -> Polygons:
    """From shapely's. Their normal form winds holes against the outer ring, which leaves the holes unfilled."""
    import shapely

    parts, row_of_part = shapely.get_parts(shapely.normalize(polygons), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    corners, ring_of_corner = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring_of_corner, prepend=-1), Path.MOVETO, Path.LINETO)
    codes[np.diff(ring_of_corner, append=-1) != 0] = Path.CLOSEPOLY
    cuts = np.searchsorted(row_of_part[part_of_ring[ring_of_corner]], np.arange(1, len(polygons)))
    return Polygons(list(map(Path, np.split(corners, cuts), np.split(codes, cuts))))


@dataclass(frozen=True, eq=False)
class Surface:
    """A mesh, drawn from back to front with its colours interpolated across each triangle (Gouraud shading)."""

    triangles: Triangulation
    brightness: Floats  # (n,)

    def draw(self, axes: Axes, colours: Floats) -> None:
        lit = np.column_stack([colours[:, :3] * self.brightness[:, None], colours[:, 3]])
        axes.add_collection(TriMesh(self.triangles, facecolors=lit, rasterized=True), autolim=False)
        axes.update_datalim(np.column_stack([self.triangles.x, self.triangles.y]))
        axes.margins(0.02)
        axes.autoscale_view()


def light_surface(seen: Floats, faces: Indices) -> Surface:
    """`seen` is (n, 3): right, up and towards the viewer. Lambert's law, with each face lit on its visible side."""
    first, second, third = seen[faces.T]
    normals = np.cross(second - first, third - first)  # their length is twice the face's area
    lit = np.maximum(np.copysign(1, normals[:, 2]) * (normals @ LIGHT), 0)
    light, area = (
        np.bincount(faces.ravel(), each.repeat(3), len(seen)) for each in (lit, np.linalg.norm(normals, axis=1))
    )
    brightness = np.minimum(0.45 + 0.55 / LIGHT[2] * light / np.where(area > 0, area, 1), 1)  # 1 where seen face on
    faces = _simplified(seen, faces) if len(faces) > MOST_FACES else faces
    back_to_front = np.argsort(seen[faces, 2].sum(axis=1), kind="stable")
    return Surface(Triangulation(seen[:, 0], seen[:, 1], faces[back_to_front]), brightness)


def _simplified(seen: Floats, faces: Indices, cubes: int = 250) -> Indices:
    """Vertex clustering (Rossignac and Borrel 1993): one vertex stands for all that share a small cube."""
    cells = ((seen - seen.min(axis=0)) * cubes / (np.ptp(seen, axis=0).max() or 1)).astype(int)
    _, firsts, cube = np.unique(cells @ (cubes + 1) ** np.arange(3), return_index=True, return_inverse=True)
    moved = firsts[cube][faces]
    has_area = (moved != np.roll(moved, 1, axis=1)).all(axis=1)
    return np.asarray(moved[has_area] if has_area.any() else faces)
