"""Every `sh` block in the README and the docs, as it is printed."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from plyfile import PlyData, PlyElement
from support import COMMAND, ENVIRONMENT

ROOT = Path(__file__).parents[2]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```sh" in page.read_text()]


@pytest.fixture
def folder(tmp_path):
    """A clone's sample, and the users' files that the pages speak of."""
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    with h5py.File(ROOT / "sample_data" / "truth.h5") as file:
        classes = np.where(file["truth"][...] > 0, "high", "low")
    pd.DataFrame({"label": np.where(np.arange(500) < 20, classes, "NA")}).to_csv(tmp_path / "labels.csv", index=False)

    rng, names = np.random.default_rng(0), [f"s{number}" for number in range(60)]
    points, values = rng.random((60, 3)), rng.normal(size=(60, 2))
    table = pd.DataFrame(np.c_[points[:, :2], values], pd.Index(names, name="station"), ["lon", "lat", "t1", "t2"])
    table.to_csv(tmp_path / "stations.csv")
    types = pd.DataFrame({"celltype": pd.Categorical(["B", "T", None] * 20)}, names)
    genes, places = pd.DataFrame(index=["CD3E", "CD4"]), {"X_pca": points, "X_umap": points[:, :2]}
    anndata.AnnData(values, types, genes, obsm=places).write_h5ad(tmp_path / "pbmc.h5ad")
    colours = rng.integers(256, size=(3, 60), dtype=np.uint8)
    vertices = np.rec.fromarrays([*points.T, *colours], names="x,y,z,red,green,blue")
    PlyData([PlyElement.describe(vertices, "vertex")]).write(tmp_path / "scan.ply")
    pd.DataFrame([names[1:], names[:-1]]).T.to_csv(tmp_path / "edges.tsv", sep="\t", header=False, index=False)
    pd.DataFrame({"node": names, "score": values[:, 0]}).to_csv(tmp_path / "scores.csv", index=False)
    scipy.io.savemat(tmp_path / "data.mat", {"P": points, "v": values[:, 0]})
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(folder, page):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    env = ENVIRONMENT | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert all((folder / output).exists() for output in re.findall(r" -o (\S+)", script))


def test_the_readmes_first_command_denoises_the_sample(folder, tool):
    line = re.search(r"&& \.venv/bin/tightframe (.*)", (ROOT / "README.md").read_text())[1]
    tool(*shlex.split(line))
    assert np.mean((tool.read("clean.h5") - tool.read("sample_data/truth.h5", "truth")) ** 2) < 0.04


def test_links_lead_to_pages_and_their_headings():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)
