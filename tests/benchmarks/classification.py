"""`classify` beside GraphLearning, and growing trees beside building the graph."""

import graphlearning
import numpy as np
import scipy.sparse as sp
from timing import header, python, read, row, tightframe, write

POINTS, DIMENSIONS, CLASSES = 70_000, 50, 10


def clusters(truth, rng):
    """Overlapping Gaussians. The graph mixes fast, so the rival's iterations end early."""
    return 0.6 * rng.normal(size=(CLASSES, DIMENSIONS))[truth] + rng.normal(size=(POINTS, DIMENSIONS))


def manifolds(truth, rng):
    """Overlapping clusters in five dimensions, bent into fifty."""
    latent = 2 * rng.normal(size=(CLASSES, 5))[truth] + rng.normal(size=(POINTS, 5))
    return np.sin(latent @ rng.normal(size=(5, DIMENSIONS)) / 5) + 0.02 * rng.normal(size=(POINTS, DIMENSIONS))


def rival_graph(frame_path, points, k=10):
    """GraphLearning's default weights on the same exact neighbours, which spares a second search."""
    columns, starts = read(frame_path, "adjacency/indices"), read(frame_path, "adjacency/indptr")
    rows = np.repeat(np.arange(POINTS), np.diff(starts))
    lengths = np.linalg.norm(points[rows] - points[columns], axis=1)
    nearest = np.lexsort([lengths, rows])[starts[:-1, None] + np.arange(k)]
    found, distances = np.c_[np.arange(POINTS), columns[nearest]], np.c_[np.zeros(POINTS), lengths[nearest]]
    return graphlearning.weightmatrix.knn(None, k, knn_data=(found, distances))


def beside_graphlearning():
    header("Data", "Labels", "`classify`", "Laplace learning", "Poisson learning", "Times faster")
    truth = np.arange(POINTS) % CLASSES

    def scored(cost):
        unlabelled = np.isnan(read("labels.h5", "labels"))
        return cost.seconds, f"{cost.seconds:.2f} s, {np.mean(read('result.h5') != truth, where=unlabelled):.1%} wrong"

    for make in (clusters, manifolds):
        write("points.h5", points=(points := make(truth, np.random.default_rng(0)).astype(np.float32)))
        tightframe("build-frame points.h5 --frame haar -o frame.h5", repeats=1)
        sp.save_npz("graph.npz", rival_graph("frame.h5", points), compressed=False)
        for count in (100, 1000):
            write("labels.h5", labels=np.where(np.arange(POINTS) < count, truth, np.nan))
            runs = [scored(tightframe("classify frame.h5 labels.h5 -o result.h5"))]
            for method in "laplace", "poisson":
                runs.append(scored(python("graphlearning_job.py", method, "graph.npz", "labels.h5", "result.h5")))
            (ours, *theirs), cells = zip(*runs, strict=True)
            row(make.__name__, f"{count:,}", *cells, f"{min(theirs) / ours:.1f}")


def of_trees():
    header("Points in a cube", "`build-graph`", "`build-frame --frame haar`, from the points", "Ratio")
    for n in (100_000, 1_000_000):
        write("points.h5", points=np.random.default_rng(0).random((n, 3)))
        graph = tightframe("build-graph points.h5 -o graph.h5").seconds
        trees = tightframe("build-frame points.h5 --frame haar -o frame.h5").seconds
        row(f"{n:,}", f"{graph:.2f} s", f"{trees:.2f} s", f"{trees / graph:.1f}")
