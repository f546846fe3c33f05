"""The commands as real processes, on files from other tools, with outputs that those tools load again."""

import io
import json
import os
import subprocess

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from file_support import save_hdf5, save_mesh
from plyfile import PlyData
from scipy import sparse
from support import COMMAND

RNG = np.random.default_rng(0)
POINTS = RNG.random((200, 2))
TRUTH = np.where(POINTS[:, 0] < 0.5, 10.0, 20.0)
NOISY = TRUTH[:, None] + RNG.normal(size=(200, 3)) * 2
NAMES = [f"{number:03}" for number in range(200)]


def is_better(estimate, noisy=NOISY, truth=TRUTH):
    return np.mean((np.asarray(estimate).T - truth) ** 2) < 0.7 * np.mean((np.asarray(noisy).T - truth) ** 2)


def test_stations(tool):
    table = pd.DataFrame({"station": NAMES, "lat": 60 + POINTS[:, 1], "lon": 2 * POINTS[:, 0], "town": "Oslo"})
    table[["t [1]", "t$2", "t3"]] = NOISY
    table.loc[5, "t3"] = np.nan
    table.to_csv("stations.csv", index=False)
    done = tool("denoise", "stations.csv::lon,lat", "stations.csv::t*", "--id", "station", "-o", "clean.csv")
    clean = pd.read_csv("clean.csv", dtype={"station": str}, index_col="station")
    assert (list(clean.index), list(clean.columns)) == (NAMES, ["t [1]", "t$2", "t3"])
    assert is_better(clean)
    assert "haversine" in done.stderr
    assert "matched by station" in done.stderr
    assert "two colons" in tool.refuses("denoise", "stations.csv:lon,lat", "stations.csv")
    pd.concat([table, table]).to_csv("long.csv", index=False)
    assert "repeats ids" in tool("denoise", "long.csv", "long.csv::t3", "--id", "station").stderr
    assert b"t [1]" in tool("info", "stations.csv").stdout


def test_single_cells(tool):
    kinds = np.where(TRUTH == 10, "T cell", "B cell")
    given = pd.Categorical(np.where(np.arange(200) % 5 == 0, kinds, None))
    cells = anndata.AnnData(sparse.csr_matrix(NOISY), pd.DataFrame({"celltype": given}, index=NAMES))
    cells.obsm["X_pca"] = POINTS
    cells.obsp["connectivities"] = nx.to_scipy_sparse_array(
        nx.random_geometric_graph(200, 0.13, pos=dict(enumerate(POINTS)))
    )
    cells.write_h5ad("pbmc.h5ad")
    for geometry in ("obsm/X_pca", "obsp/connectivities"):
        tool("denoise", f"pbmc.h5ad::{geometry}", "pbmc.h5ad::X", "-o", "clean.h5ad")
        assert is_better(anndata.read_h5ad("clean.h5ad").layers["denoised"])
    tool("classify", "pbmc.h5ad::obsm/X_pca", "pbmc.h5ad::obs/celltype", "-o", "typed.h5ad")
    assert np.mean(anndata.read_h5ad("typed.h5ad").obs["celltype_predicted"] == kinds) > 0.85


def test_results_in_anndata_are_found_again(tool):
    kinds = np.where(TRUTH == 10, "T", "B")
    obs = pd.DataFrame({"given": pd.Categorical(np.where(np.arange(200) % 5, None, kinds)), "kind": kinds}, NAMES)
    genes = pd.DataFrame(index=["CD3E", "CD4", "CD8"])
    anndata.AnnData(NOISY, obs, genes, obsm={"X_pca": POINTS}).write_h5ad("a.h5ad")
    assert "select a.h5ad::obsm/X_pca" in tool.refuses("denoise", "a.h5ad::X_pca", "a.h5ad")
    assert "select a.h5ad::X/CD4" in tool.refuses("denoise", "a.h5ad::obsm/X_pca", "a.h5ad::CD4")
    tool("denoise", "a.h5ad::obsm/X_pca", "a.h5ad::X/CD8,CD4", "-o", "b.h5ad")
    tool("classify", "b.h5ad::obsm/X_pca", "b.h5ad::obs/given", "-o", "c.h5ad")
    assert set(anndata.read_h5ad("c.h5ad").uns["tightframe"]) == {"obsm", "classes"}
    assert [each["name"] for each in json.loads(tool("eval", "c.h5ad", "a.h5ad", "--json").stdout)["signals"]] == [
        "CD8",
        "CD4",
    ]
    assert b"label given" in tool("plot", "classes", "a.h5ad::obsm/X_pca", "c.h5ad", "--format", "svg").stdout
    tool("classify", "a.h5ad::obsm/X_pca", "a.h5ad::obs/given", "-o", "d.h5ad")
    assert json.loads(tool("eval", "d.h5ad", "a.h5ad::obs/kind", "--json").stdout)["scored"] == 160


def test_a_scan(tool):
    vertices = save_mesh("scan.ply", side=16)
    tool("denoise", "scan.ply", "scan.ply::red,green,blue", "-o", "clean.ply")
    clean = PlyData.read("clean.ply")
    assert clean["face"].count == 2 * 15**2
    assert is_better(clean["vertex"]["red"], vertices["red"], 60.0 + 130 * (vertices["x"] < 8))
    tool("plot", "values", "scan.ply", "scan.ply::red,green,blue", "clean.ply", "-o", "scan.png")
    assert tool("denoise", "scan.ply", "scan.ply").stdout.startswith(b"nx,ny,nz,red,green,blue\n")


def test_a_network(tool):
    graph = nx.random_geometric_graph(NAMES[:-1], 0.13, pos=dict(zip(NAMES, POINTS, strict=True)))
    nx.write_edgelist(graph, "edges.tsv", delimiter="\t")
    pd.DataFrame({"node": NAMES, "score": NOISY[:, 0]})[::-1].to_csv("scores.csv", index=False)
    done = tool("denoise", "edges.tsv", "scores.csv", "--as", "edges", "--id", "node")
    clean = pd.read_csv(io.BytesIO(done.stdout), dtype={"node": str}, float_precision="round_trip")[::-1]
    assert list(clean["node"]) == NAMES
    assert is_better(clean["score"], NOISY[:, 0])
    assert clean["score"].iloc[-1] == NOISY[-1, 0]  # the isolated vertex


def test_matlab_also_through_pipes(tool):
    scipy.io.savemat("data.mat", {"P": POINTS, "v": NOISY[:, 0]})
    direct = tool("denoise", "data.mat::P", "data.mat::v").stdout
    assert is_better(pd.read_csv(io.BytesIO(direct))["estimate"], NOISY[:, 0])
    np.save("v.npy", NOISY[:, 0])
    piped = subprocess.run(["bash", "-c", f"cat data.mat | {COMMAND} denoise -q - <(cat v.npy)"], capture_output=True)
    assert b"several candidates for the geometry: P, v" in piped.stderr
    line = f"cat data.mat | {COMMAND} denoise -q -- -::P <(cat v.npy)"
    assert subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout == direct


def test_a_closed_pipe_ends_quietly():
    save_hdf5("a.h5", points=POINTS, values=NOISY)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([COMMAND, "denoise", "a.h5", "a.h5", "-q"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""
