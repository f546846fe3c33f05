"""What is drawn for each kind of geometry and of values."""

from functools import partial

import matplotlib.image
import numpy as np
import pytest
import scipy.sparse as sp
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from picture_support import texts
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.graphs.build import build_graph, graph_from_adjacency
from tightframe_cli.options import GraphOptions
from tightframe_cli.plots import canvas, labelling, signals, stations
from tightframe_cli.plots.scene import scene_of_geometry, scene_of_graph
from tightframe_cli.plots.style import Colouring, Page


def scene_of_points(points, lonlat=False, view=None, **more):
    return scene_of_geometry(Geometry(Rows(len(points)), points, lonlat=lonlat, **more), view)


def drawn(scene, values, estimate=None, **colouring):
    signals.draw_values(figure := canvas.Canvas(dpi=160), scene, "", values, estimate, Colouring(**colouring))
    return figure.axes


def colours_at(axes, places):
    """RGB from 0 to 1 of the rendered picture, at these coordinates."""
    (screen := FigureCanvasAgg(axes.figure)).draw()
    x, y = axes.transData.transform(places).astype(int).T
    return np.asarray(screen.buffer_rgba())[::-1][y, x, :3] / 255


def test_two_panels_share_a_scale_and_the_residual_has_its_own():
    scene = scene_of_points(np.arange(10.0).reshape(5, 2), False, None)
    values = np.array([286.0, 287, 288, 289, 290])
    noisy, denoised, _ = drawn(scene, values, np.full(5, 288.0))
    colours = noisy.collections[0].get_facecolors()
    assert len(np.unique(colours, axis=0)) == 5
    np.testing.assert_allclose(denoised.collections[0].get_facecolors(), colours[[2] * 5], atol=0.02)
    residual = drawn(scene, values, values - [-1e-3, 0, 0, 0, 1e-3])[2]
    np.testing.assert_allclose(residual.child_axes[0].get_ylim(), [-1e-3, 1e-3])
    blue, *_, red = residual.collections[0].get_facecolors()
    assert blue[2] - blue[0] > 0.25 < red[0] - red[2]


def test_a_large_cloud_is_an_image_of_its_near_side():
    points = draw_sample("sphere", 200_000, 0, 0).points
    axes = drawn(scene_of_points(points, False, (-90, 90)), np.sign(points[:, 2]))[0]
    assert not axes.collections
    image = axes.images[0].get_array()
    assert image[0, 0, 3] == 0
    assert np.mean(image[150:-150, 150:-150, 0] > image[150:-150, 150:-150, 2]) > 0.7  # yellow, the top


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 3), (40, 1), (40, 50)])
def test_any_dimension_and_degenerate_values_can_be_drawn(shape, tmp_path):
    scene = scene_of_points(np.random.default_rng(0).normal(size=shape), False, None)
    values, estimate = np.full(shape[0], np.nan), np.full(shape[0], 1e30)
    draw = partial(signals.draw_values, scene=scene, label="\x00", values=values, estimate=estimate, asked=Colouring())
    canvas.save(draw, tmp_path / "a", Page("a", "svg"))
    assert f"Noisy ({shape[0]} missing)" in texts((tmp_path / "a").read_bytes())


def test_a_plane_in_many_dimensions_is_seen_face_on():
    random = np.random.default_rng(0)
    plane = random.random((100, 2))
    scene = scene_of_points(plane @ np.linalg.qr(random.normal(size=(30, 2)))[0].T + 1e6, False, None)
    np.testing.assert_allclose(pdist(scene.places), pdist(plane), atol=1e-6)


def test_the_layout_unrolls_the_roll_and_keeps_components_apart():
    points = draw_sample("swiss-roll", 800, 0, 0).points
    flat = np.column_stack([(points[:, 0] ** 2 + points[:, 2] ** 2) / 2, points[:, 1]])
    graph, _ = build_graph(points, GraphOptions())
    assert np.corrcoef(pdist(scene_of_graph(graph).places), pdist(flat))[0, 1] > 0.98

    ring = np.roll(np.eye(20), 1, axis=1)
    places = scene_of_graph(graph_from_adjacency(sp.block_diag([ring, np.zeros((2, 2)), ring], "coo"))).places
    for members in (slice(0, 20), slice(22, 42)):
        radii = np.linalg.norm(places - places[members].mean(axis=0), axis=1)
        assert np.ptp(radii[members]) < 0.1 * radii[members].mean()
        assert np.delete(radii, members).min() > radii[members].max()


def test_a_grid_is_an_image_with_each_value_in_its_cell_whatever_the_rows_order():
    lon, lat = np.meshgrid(np.arange(170, 190, 0.1, np.float32), np.arange(30, 36, 0.25))
    points = np.random.default_rng(0).permutation(np.column_stack([lon[lat > 31], lat[lat > 31]]))
    points = points[(points[:, 0] > 172) | (points[:, 1] < 33)]  # land
    values = np.select([points[:, 1] > 35, points[:, 0] > 185], [np.nan, 1], 0)
    points[:, 0] = (points[:, 0] + 180) % 360 - 180  # across the date line
    [axes] = drawn(scene_of_points(points, True), values, cmap="bwr")
    assert not axes.collections
    seen = colours_at(axes, [(175, 33), (188, 33), (180, 35.5), (171, 34)])
    np.testing.assert_allclose(seen, [(0, 0, 1), (1, 0, 0), [0.66] * 3, (1, 1, 1)], atol=0.01)


def test_scattered_staggered_or_repeated_points_are_no_grid():
    grid = np.indices((30, 30)).reshape(2, -1).T * 1.0
    random = np.random.default_rng(0)
    assert scene_of_points(grid).shapes
    for points in grid[grid.sum(axis=1) % 2 == 0], random.permutation(grid)[:150], grid.repeat(2, 0), grid**2:
        assert scene_of_points(points).shapes is None


def test_polygons_are_filled_in_all_their_parts_but_not_in_their_holes():
    square = [(0, 0), (4, 0), (4, 4), (0, 4)]
    ring = shapely.Polygon(square, [[(1, 1), (3, 1), (3, 3), (1, 3)]])  # wound as its hole is
    islands = shapely.MultiPolygon([shapely.box(5, 0, 6, 1), shapely.box(5, 3, 6, 4)])
    shapes = np.array([islands, ring])
    scene = scene_of_points(shapely.get_coordinates(shapely.centroid(shapes)), shapes=shapes, axes=("E", "N"), unit="m")
    [axes] = drawn(scene, np.array([0.0, 1]), cmap="bwr")
    seen = colours_at(axes, [(5.5, 0.5), (5.5, 3.5), (0.5, 2), (2, 2), (5.5, 2)])
    np.testing.assert_allclose(seen, [(0, 0, 1), (0, 0, 1), (1, 0, 0), (1, 1, 1), (1, 1, 1)], atol=0.01)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("E (m)", "N (m)")


@pytest.mark.parametrize(("side", "most_faces"), [(1, 10**6), (-1, 10)])
def test_a_mesh_shows_its_near_side_and_darkens_where_it_turns_away(side, most_faces, monkeypatch):
    monkeypatch.setattr("tightframe_cli.plots.shapes.MOST_FACES", most_faces)
    points = draw_sample("sphere", 2000, 0, 0).points
    scene = scene_of_points(points, view=(-90, 90 * side), shapes=ConvexHull(points).simplices)
    [axes] = drawn(scene, np.sign(points[:, 2]) * side, cmap="bwr")
    middle, rim = colours_at(axes, [(0, 0), (0.6, -0.65)])
    np.testing.assert_allclose(middle, (1, 0, 0), atol=0.03)
    assert 0.4 < rim[0] < 0.7


def test_a_gene_in_a_few_cells_is_drawn_on_top_and_its_estimate_fills_its_own_scale():
    points = np.random.default_rng(0).normal(size=(5000, 2))
    points[0], counts = 0, (np.arange(5000) < 10) * 1.0
    noisy, denoised, _ = drawn(scene_of_points(points), counts, np.where(points[:, 0] > 1.5, 0.02, 1e-4))
    [[red, green, _]] = colours_at(noisy, [(0, 0)])
    assert red > 0.4 > green
    np.testing.assert_allclose(denoised.collections[0].get_facecolors()[-1, :3], (red, green, _), atol=0.02)


def test_classes_come_with_their_confidence_and_their_marks():
    scene, codes = scene_of_points(np.arange(8.0).reshape(4, 2)), np.array([0, 1, 1, -1])
    marks = {"labelled": codes == 0, "suspect": codes == 5, "suggested": codes < 0}
    labelling.draw_classes(figure := canvas.Canvas(), scene, "", codes, "ab", marks, np.array([1, 0.2, 0.9, 0.5]))
    keys = [text.get_text() for text in figure.legends[0].get_texts()]
    assert keys == ["a", "b", "no class", "label given", "label this next"]
    least_sure = figure.axes[1].collections[0]
    assert tuple(least_sure.get_offsets()[-1]) == (2, 3)
    np.testing.assert_allclose(least_sure.get_facecolors()[-1], matplotlib.colormaps["viridis"](0.2))


def test_a_series_tells_readings_fills_and_outliers_apart_and_is_not_flattened():
    estimate, readings = np.arange(5.0), np.array([0, np.nan, 2, 1e20, 4])
    station = stations.Series("A", readings, estimate, estimate - 1, estimate + 1, (readings > 9) * 1.0)
    stations.draw_series(figure := canvas.Canvas(), np.arange(10.0, 15), [station], "", None)
    [axes] = figure.axes
    times = {line.get_label(): line.get_xdata()[~np.isnan(line.get_ydata())].tolist() for line in axes.lines}
    assert times == {"reading": [10, 12, 14], "estimate": [10, 11, 12, 13, 14], "filled": [11], "outlier": [13]}
    assert axes.get_ylim()[1] < 10
    assert [text.get_text() for text in axes.texts] == ["1e+20"]


def test_angles_close_in_a_circle():
    scene = scene_of_points(np.arange(6.0).reshape(3, 2))
    noisy, _, residual = drawn(scene, np.array([359.0, 1, -180]), np.array([1.0, 359, 180]), period=360)
    north, also_north, south = noisy.collections[0].get_facecolors()
    assert abs(north - also_north).max() < 0.02 < 0.5 < abs(north - south).max()
    assert residual.child_axes[0].get_ylim() == (-2, 2)


def test_a_series_of_angles_keeps_its_intervals_short_across_north():
    estimate = np.array([350.0, 358, 4])
    station = stations.Series("A", estimate, estimate, (estimate - 15) % 360, (estimate + 15) % 360)
    assert station.on_circle(360, 0).breaks().tolist() == [False, False, True]
    centred = station.on_circle(360, -180)
    assert (centred.lower.tolist(), centred.upper.tolist()) == ([-25, -17, -11], [5, 13, 19])
    assert not centred.breaks().any()
