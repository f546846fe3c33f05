"""The guides' shell examples, as they are printed, and what they promise of their results."""

import os
import re
import subprocess
from pathlib import Path

import anndata
import matplotlib.image
import netCDF4
import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
from picture_support import texts
from support import COMMAND, ENVIRONMENT, Tool

from tightframe_cli.evaluation.samples import MAKERS

GUIDES = Path(__file__).parents[2] / "docs" / "guides"


def follow(guide, folder):
    """Run a guide, check that it draws its figures, and return the command in the folder that it worked in."""
    page = (GUIDES / f"{guide}.md").read_text()
    script = "\n".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    env = ENVIRONMENT | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-e", "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    [folder] = folder.iterdir()
    for figure in re.findall(r"\]\((\S+\.png)\)", page):
        assert matplotlib.image.imread(folder / figure).std() > 0.05
    return Tool(folder)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def test_stations(tmp_path):
    tool = follow("stations", tmp_path)
    filled, truth = (pd.read_csv(tool.folder / name) for name in ("filled.csv", "truth.csv"))
    assert filled.station.equals(truth.station)
    assert rms(filled.temperature - truth.temperature) < 0.4  # the readings' own noise

    plot = "plot", "series", "stations.csv", "readings.csv", "filled.csv", "--format", "svg"
    station = filled[filled.temperature_outliers > 0].iloc[0]
    readings, day = pd.read_csv(tool.folder / "readings.csv"), station.time[:10]
    gaps = 24 - sum((readings.station == station.station) & readings.time.str.startswith(day))
    place = "{lon:.2f},{lat:.2f}".format(**pd.read_csv(tool.folder / "stations.csv", index_col=0).loc[station.station])
    written = texts(tool(*plot, "--at", place, "--between", f"{day},{day}").stdout)
    assert {station.station + f" ({gaps} of 24 filled)" * bool(gaps), "outlier", "temperature"} <= set(written)
    assert "95% interval for a reading" in written
    assert "within 2024-04-01,2024-04-21T23:00" in tool.refuses(*plot, "--between", "2025,2026")


def test_soil(tmp_path):
    folder = follow("soil", tmp_path).folder
    found, truth = (pd.read_csv(folder / name) for name in ("zinc.csv", "truth.csv"))
    assert rms(found.zinc - truth.zinc) < 0.4 * truth.zinc.std()
    assert np.mean((found.zinc_lower < truth.zinc) & (truth.zinc < found.zinc_upper)) > 0.9


def test_disease(tmp_path):
    tool = follow("disease", tmp_path)
    meta, *_, columns = pyogrio.raw.read(tool.folder / "rates.geojson")
    found, truth = dict(zip(meta["fields"], columns, strict=True)), pd.read_csv(tool.folder / "truth.csv").cases
    raw, smooth = (
        rms(rate - truth / found["population"]) for rate in (found["cases"] / found["population"], found["cases_rate"])
    )
    assert smooth < 0.6 * raw
    assert set(re.findall(r"`(cases_\w+)`", (GUIDES / "disease.md").read_text())) <= set(found)
    written = texts(tool("plot", "map", "rates.geojson", "--format", "svg").stdout)
    assert {"Estimate", "Standard error", "cases per 100,000", "Latitude (°N)"} <= set(written)


def test_cells(tmp_path):
    folder = follow("cells", tmp_path).folder
    clean, typed = (anndata.read_h5ad(folder / name) for name in ("clean.h5ad", "typed.h5ad"))
    types = pd.read_csv(folder / "truth.csv").label.to_numpy()
    marker = clean[:, "MS4A1"].layers["denoised"].ravel()
    assert np.quantile(marker[types == "B"], 0.05) > np.quantile(marker[types != "B"], 0.95)
    assert np.mean(typed.obs.label_predicted == types) > 0.9
    assert typed.obs.label_confidence.between(0, 1).all()


def test_clouds(tmp_path):
    folder = follow("clouds", tmp_path).folder
    with netCDF4.Dataset(folder / "clean.nc") as clean, netCDF4.Dataset(folder / "truth.nc") as truth:
        assert (clean["sst_denoised"][:].mask == truth["sst"][:].mask).all()
        assert rms(clean["sst_denoised"][:] - truth["sst"][:]) < 0.25  # the readings' own noise
        assert {"sst_error", "sst_lower", "sst_upper"} <= set(clean.variables)


def test_the_guides_links_lead_somewhere():
    for page in GUIDES.glob("*.md"):
        for name in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (GUIDES / name).exists(), (page.name, name)


@pytest.mark.parametrize("name", MAKERS)
def test_the_least_sample_can_be_made_and_depends_only_on_its_seed(name):
    maker = MAKERS[name]
    first, again, other = (repr(maker.make(maker.least, np.random.default_rng(seed))) for seed in (1, 1, 2))
    assert first == again != other


def test_a_sample_replaces_no_file(tool):
    (tool.folder / "truth.csv").write_text("mine")
    assert "truth.csv exists" in tool.refuses("sample", "soil", "-o", ".")
    assert [file.read_text() for file in tool.folder.iterdir()] == ["mine"]
    assert "--sigma has no effect" in tool.refuses("sample", "disease", "--sigma", 2, "-o", "new")
