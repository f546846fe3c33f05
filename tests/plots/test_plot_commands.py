"""`plot`: the files that it writes, and what is in them."""

from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
from picture_support import texts
from support import Tool

SAMPLE = Path(__file__).parents[2] / "sample_data"
POINTS, VALUES, TRUTH = (SAMPLE / f"{name}.h5" for name in ("points", "values", "truth"))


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


def test_the_size_the_title_and_the_labels_are_the_users(tool):
    (tool.folder / "t.csv").write_text("lon,lat,v\n" + "".join(f"{i},{i % 3},{i + 1}\n" for i in range(9)))
    plot = "plot", "values", "t.csv::lon,lat", "t.csv::v"
    tool(*plot, "--size", "127x76.2mm", "--dpi", 100, "-o", "a.png")
    assert matplotlib.image.imread(tool.folder / "a.png").shape[:2] == (300, 500)
    options = "--title", "$1 and $2", "--ylabel", "north", "--label", "µg/m³", "--limits", "1,50", "--log"
    written = set(texts(tool(*plot, *options, "--format", "svg").stdout))
    assert {"$1 and $2", "Longitude (°E)", "north", "µg/m³", "1", "20", "50"} <= written
    assert "try viridis" in tool.refuses(*plot, "--cmap", "virdis")
    assert "in, cm or mm" in tool.refuses(*plot, "--size", "800x600")
    assert "lower number first" in tool.refuses(*plot, "--limits", "3,1")


def test_the_spectrum_shows_the_surest_columns_first_and_a_wave_lies_in_its_band(tool):
    x, noise = np.arange(400.0), np.random.default_rng(0).normal(size=(400, 7))
    table = np.column_stack([x, noise, np.sin(2 * np.pi * x / 40)])[::-1]
    np.savetxt(tool.folder / "t.csv", table, delimiter=",", header="x,a,b,c,d,e,f,g,wave", comments="")
    written = texts(tool("plot", "scales", "t.csv::x", "t.csv", "--format", "svg").stdout)
    titles = [text for text in written if ": p " in text]
    assert len(titles) == 6
    assert titles[0].startswith("wave: p ")
    assert 35 <= float(titles[0].split("length ")[1]) <= 45
    written = texts(tool("plot", "bands", "t.csv::x", "t.csv::wave", "--band", "0,3", "--format", "svg").stdout)
    assert [text.split(":")[0] for text in written if text.startswith("Band")] == ["Band 0", "Band 3"]


def test_a_result_without_places_is_not_its_own_geometry(tool):
    (tool.folder / "r.csv").write_text("site,v,v_error\n" + "".join(f"s{i},{i / 7},{i % 3 / 9}\n" for i in range(9)))
    assert "no places of its own" in tool.refuses("plot", "map", "r.csv", "-o", "map.png")
