"""Error of `classify` beside GraphLearning, on data that played no part in choosing its constants.

`python tests/benchmarks/label_accuracy.py [options for classify]`
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import graphlearning
import h5py
import networkx as nx
import numpy as np
import scipy.sparse as sp
from sklearn import datasets
from sklearn.neighbors import NearestNeighbors

DRAWS = 20


def spirals(rng):
    arm, t = rng.integers(3, size=3000), np.sqrt(rng.uniform(0.02, 1, 3000))
    angle = 2 * np.pi * (t + arm / 3)
    return t[:, None] * np.c_[np.cos(angle), np.sin(angle)] + 0.05 * rng.normal(size=(3000, 2)), arm


def communities():
    network = nx.LFR_benchmark_graph(
        2000, 3, 1.5, 0.25, average_degree=10, max_degree=80, min_community=150, max_community=600, seed=1
    )
    network.remove_edges_from(list(nx.selfloop_edges(network)))
    truth = np.unique([min(network.nodes[vertex]["community"]) for vertex in network], return_inverse=True)[1]
    return sp.csr_matrix(nx.to_scipy_sparse_array(network, dtype=float)), truth


def cases(rng):
    yield "digits", *datasets.load_digits(return_X_y=True)
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)
    yield "wine", *datasets.load_wine(return_X_y=True)
    yield "iris", *datasets.load_iris(return_X_y=True)
    yield "three spirals", *spirals(rng)
    yield "LFR communities, graph only", *communities()


def draw_labels(truth, per_class, rng):
    labels = np.full((len(truth), DRAWS), np.nan)
    for column in labels.T:
        for kind in np.unique(truth):
            column[rng.choice(np.flatnonzero(truth == kind), per_class, replace=False)] = kind
    return labels


def ours(geometry, labels):
    with tempfile.TemporaryDirectory() as folder:
        name = "adjacency.npz" if sp.issparse(geometry) else "points.npy"
        sp.save_npz(Path(folder, name), geometry) if sp.issparse(geometry) else np.save(Path(folder, name), geometry)
        np.save(Path(folder, "labels.npy"), labels)
        command = [Path(sys.executable).with_name("tightframe"), "classify", name, "labels.npy", "-qo", "result.h5"]
        subprocess.run([*command, *sys.argv[1:]], cwd=folder, check=True)
        with h5py.File(Path(folder, "result.h5")) as file:
            return file["estimate"][...]


def rivals(geometry, labels):
    """Laplace, WNLL and Poisson learning, on GraphLearning's own graph of 10 neighbours."""
    if not sp.issparse(geometry):
        distances, found = NearestNeighbors(n_neighbors=11).fit(geometry).kneighbors(geometry)
        geometry = graphlearning.weightmatrix.knn(None, 10, knn_data=(found, distances))
    ssl = graphlearning.ssl
    poisson = ssl.poisson(geometry, solver="gradient_descent")  # the default solver fails on several components
    for model in ssl.laplace(geometry), ssl.laplace(geometry, reweighting="wnll"), poisson:
        given = ((np.flatnonzero(~np.isnan(column)), column) for column in labels.T)
        yield np.column_stack([model.fit_predict(rows, column[rows].astype(int)) for rows, column in given])


def main():
    print("| Data | Labels a class | `classify` | Laplace | WNLL | Poisson |\n" + "|---" * 6 + "|")
    rng = np.random.default_rng(0)
    for name, geometry, truth in cases(rng):
        for per_class in (1, 3, 10):
            labels = draw_labels(truth, per_class, rng)
            estimates = ours(geometry, labels), *rivals(geometry, labels)
            errors = (100 * np.mean(estimate != truth[:, None], where=np.isnan(labels)) for estimate in estimates)
            print(f"| {name} | {per_class} | {' | '.join(f'{error:.1f}' for error in errors)} |", flush=True)


if __name__ == "__main__":
    main()
