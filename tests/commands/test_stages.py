"""One call or three, files or pipes: the same numbers, and nothing costly twice."""

import io
import json
import subprocess
import sys

import h5py
import numpy as np
import pytest
import scipy.sparse as sp
from beds import by_rows, graph_of, jump, mse, noisy, roll

POINTS, SQUARE = roll(300)
VALUES = noisy(jump(SQUARE), 2)
# The command, with everything that a stored frame spares made to fail.
WITHOUT_BUILDING = """
import sys
from tightframe_cli.cli.main import main
from tightframe_cli.api import stages
from tightframe_cli.frames import spectral
for module, names in (stages, ["build_graph", "random_forest"]), (spectral, ["compute_eigenbasis", "estimate_frame"]):
    for name in names:
        getattr(module, name)
        setattr(module, name, None)
main()
"""
frames = pytest.mark.parametrize(
    ("frame", "method"),
    [("--engine exact", "auto"), ("--engine chebyshev --laplacian norm", "auto"), ("--trees 3 --seed 4", "haar")],
)


@pytest.fixture(autouse=True)
def inputs(tool):
    tool.write("p.h5", points=POINTS)
    tool.write("v.h5", values=VALUES)


def run(tool, line, **options):
    return tool(*line.split(), **options)


def without_building(tool, line):
    return subprocess.run([sys.executable, "-c", WITHOUT_BUILDING, *line.split()], cwd=tool.folder, capture_output=True)


@frames
def test_one_call_equals_three_through_files_or_pipes(tool, frame, method):
    run(tool, f"denoise p.h5 v.h5 --graph wknn {frame} --method {method} -o one.h5")
    run(tool, "build-graph p.h5 --graph wknn -o graph.h5")
    run(tool, f"build-frame graph.h5 {frame} -o frame.h5")
    assert without_building(tool, f"denoise frame.h5 v.h5 --method {method} -o three.h5").returncode == 0
    piped = run(tool, "build-graph - --graph wknn", stdin=(tool.folder / "p.h5").read_bytes()).stdout
    piped = run(tool, f"build-frame - {frame}", stdin=piped).stdout
    table = run(tool, f"denoise - v.h5 --method {method}", stdin=piped).stdout
    np.testing.assert_allclose(tool.read("three.h5"), tool.read("one.h5"), atol=1e-5)
    np.testing.assert_array_equal(np.loadtxt(io.BytesIO(table), delimiter=",", skiprows=1), tool.read("three.h5"))


@frames
def test_a_second_run_takes_everything_from_the_cache(tool, frame, method):
    job = f"denoise p.h5 v.h5 {frame} --method {method} --cache-dir cache"
    assert without_building(tool, f"{job} -o first.h5").returncode == 1
    run(tool, f"{job} -o first.h5")
    assert without_building(tool, f"{job} -o second.h5").returncode == 0
    np.testing.assert_allclose(tool.read("second.h5"), tool.read("first.h5"), atol=1e-5)
    assert without_building(tool, f"{job} -k 5 -o third.h5").returncode == 1


def test_without_a_cache_only_the_output_is_written(tool):
    done = run(tool, "denoise p.h5 v.h5 -o r.h5")
    assert sorted(path.name for path in tool.folder.iterdir()) == ["p.h5", "r.h5", "v.h5"]
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == [
        *("Read", "Graph", "Columns", "Frame", "Method", "Noise", "Estimated error", "Time")
    ]
    assert tool.read("r.h5", "sigma").shape == tool.read("r.h5", "risk").shape == (2,)
    assert run(tool, "denoise p.h5 v.h5 -qo r.h5").stderr == ""


def test_a_frame_file_is_in_the_users_order(tool):
    run(tool, "build-frame p.h5 --store-matrices --bands 5 -o frame.h5")
    with h5py.File(tool.folder / "frame.h5") as file:
        assert (file.attrs["format"], file.attrs["format-version"]) == ("tightframe-frame", 1)
        assert json.loads(file.attrs["options"]).items() >= {"graph": "adaptive", "k": 10, "bands": 5}.items()
        weights = sp.csr_array(tuple(file["adjacency"][part][...] for part in ("data", "indices", "indptr"))).toarray()
        vectors, matrices = file["eigenvectors"][...], file["matrices"][...]
        np.testing.assert_array_equal(file["points"], POINTS)
        np.testing.assert_allclose(weights, by_rows(graph_of(POINTS)))
        laplacian = np.diag(weights.sum(axis=1)) - weights
        np.testing.assert_allclose(laplacian @ vectors, vectors * file["eigenvalues"], atol=1e-10)
        np.testing.assert_allclose(np.linalg.norm(matrices, axis=2), file["atom_norms"], atol=1e-10)
        np.testing.assert_allclose((matrices @ matrices).sum(axis=0), np.eye(300), atol=1e-10)


@pytest.mark.parametrize("frame", ["--engine exact", "--engine chebyshev", "--trees 3"])
def test_kept_coefficients_serve_a_new_threshold_in_their_own_frame(tool, frame):
    run(tool, f"build-frame p.h5 {frame} -o frame.h5")
    run(tool, "denoise frame.h5 v.h5 --threshold 1 --keep-coefficients -o kept.h5")
    assert "Reused: the coefficients" in run(tool, "denoise frame.h5 kept.h5 --threshold 2 -o again.h5").stderr
    run(tool, "denoise frame.h5 v.h5 --threshold 2 -o afresh.h5")
    np.testing.assert_allclose(tool.read("again.h5"), tool.read("afresh.h5"), atol=1e-5)
    assert "another frame" in run(tool, f"denoise p.h5 kept.h5 -k 5 {frame} --threshold 2", status=2).stderr


def test_a_method_builds_the_part_that_a_frame_file_lacks(tool):
    run(tool, "build-frame p.h5 --frame haar -o trees.h5")
    run(tool, "denoise trees.h5 v.h5 -o r.h5")
    assert mse(tool.read("r.h5"), jump(SQUARE)) < 0.1
    run(tool, "build-frame trees.h5 --frame spectral -o both.h5")
    for method in "haar", "frame":
        assert without_building(tool, f"denoise both.h5 v.h5 --method {method}").returncode == 0


def test_an_option_that_contradicts_a_stage_is_refused(tool):
    run(tool, "build-frame p.h5 --engine chebyshev -o frame.h5")
    run(tool, "denoise frame.h5 v.h5 --laplacian unnorm -k 10")
    for option in "--laplacian norm", "-k 5", "--seed 1":
        assert f"{option} contradicts frame.h5" in run(tool, f"denoise frame.h5 v.h5 {option}", status=2).stderr
