"""`plot`: the files that it writes, and what is in them."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import pdist
from support import Tool

from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.graphs.build import build_graph, graph_from_adjacency
from tightframe_cli.options import GraphOptions
from tightframe_cli.plots import canvas, signals
from tightframe_cli.plots.scene import scene_of_geometry, scene_of_graph
from tightframe_cli.plots.style import Colouring, Page

SAMPLE = Path(__file__).parents[2] / "sample_data"
POINTS, VALUES, TRUTH = (SAMPLE / f"{name}.h5" for name in ("points", "values", "truth"))


def texts(svg):
    return ["".join(node.itertext()) for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def scene_of_points(points, lonlat, view):
    return scene_of_geometry(Geometry(Rows(len(points)), points, lonlat=lonlat), view)


def drawn(scene, values, estimate=None):
    signals.draw_values(figure := canvas.Canvas(dpi=160), scene, "", values, estimate, Colouring())
    return figure.axes


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    tool = Tool(tmp_path_factory.mktemp("built"))
    tool("build-frame", POINTS, "--bands", 6, "--store-matrices", "-o", "frame.h5")
    return tool


def test_names_are_drawn_as_they_are(tool):
    rows = "".join(f"{i},{i % 3},{i},{['_low $x$', '[high]', ''][i % 3]}\n" for i in range(9))
    (tool.folder / "t.csv").write_text("x,y,$ per $100 [net],kind\n" + rows)
    svg = tool("plot", "values", "t.csv::x,y", "t.csv::$*", "t.csv::$*", "--format", "svg").stdout
    assert {"Noisy", "Denoised", "Residual", "$ per $100 [net]"} <= set(texts(svg))
    svg = tool("plot", "classes", "t.csv::x,y", "t.csv::kind", "--format", "svg").stdout
    assert {"_low $x$", "[high]", "no class"} <= set(texts(svg))


def test_some_of_the_values_are_drawn_beside_their_own_result(tool):
    (tool.folder / "t.csv").write_text("x,y,a,b,c\n" + "".join(f"{i},{i % 3},{i},{-i},0\n" for i in range(9)))
    plot = "plot", "values", "t.csv::x,y"
    pictures = [tool(*plot, "t.csv::b", f"t.csv::{result}").stdout for result in ("b", "a,b", "x,y,a,b,c")]
    assert pictures[0] == pictures[1] == pictures[2] == tool(*plot, "t.csv::b,a", "t.csv::a,b,c").stdout
    assert "none is named as t.csv::c" in tool.refuses(*plot, "t.csv::c", "t.csv::a,b")


def test_stored_and_computed_atoms_are_the_same_picture(built):
    options = "--at", 17, "--band", "2,5", "--unroll"
    assert "Reused: the matrices" in built("plot", "atoms", "frame.h5", *options, "-o", "stored.png").stderr
    built("plot", "atoms", POINTS, "--bands", 6, *options, "-o", "computed.png")
    stored, computed = (matplotlib.image.imread(built.folder / name) for name in ("stored.png", "computed.png"))
    np.testing.assert_allclose(stored, computed, atol=0.02)
    assert (stored[..., 0] - stored[..., 2] > 0.4).any()  # the red peak


def test_the_pictures_of_a_frame(built):
    built("plot", "filters", "frame.h5", "-o", "bank.PDF")
    assert (built.folder / "bank.PDF").read_bytes().startswith(b"%PDF")
    svg = built("plot", "eigenvectors", "frame.h5", "--index", 30, "--format", "svg").stdout
    assert any(text.startswith(f"Φ30, λ = {built.read('frame.h5', 'eigenvalues')[29]:.3g}") for text in texts(svg))
    svg = built("plot", "threshold", "frame.h5", VALUES, TRUTH, "--sigma", 1, "--format", "svg").stdout
    assert {"Eigenbasis", "Spectral frame", "This result", "Oracle bound"} <= {t.split(":")[0] for t in texts(svg)}


def test_mistakes_are_refused_and_harm_nothing(built):
    before = (built.folder / "frame.h5").read_bytes()
    assert "also an input" in built.refuses("plot", "filters", "frame.h5", "--format", "png", "-o", "frame.h5")
    assert ".png, .svg or .pdf" in built.refuses("plot", "filters", "frame.h5", "-o", "bank.jpg")
    assert "from 0 to 5" in built.refuses("plot", "atoms", "frame.h5", "--band", 6, "-o", "none.png")
    assert (built.folder / "frame.h5").read_bytes() == before
    assert not (built.folder / "none.png").exists()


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
