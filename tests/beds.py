"""Geometries, signals and an in-process denoiser for the tests of the mathematics."""

import numpy as np
import scipy.sparse as sp

import tightframe_cli as tf
from tightframe_cli.api.built import BuiltGraph
from tightframe_cli.frames.chebyshev import estimate_frame
from tightframe_cli.frames.eigenbasis import compute_eigenbasis
from tightframe_cli.frames.exact import compute_frame
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.geometry import Part, Rows, Stage
from tightframe_cli.graphs.build import build_graph, graph_from_adjacency
from tightframe_cli.graphs.graph import Graph, laplacian
from tightframe_cli.options import GraphOptions
from tightframe_cli.trees.forest import random_forest


def roll(n, seed=0):
    """Points on a swiss roll, and where they lie on the unrolled unit square."""
    square = np.random.default_rng([seed, n]).random((n, 2))
    angle = np.pi * np.sqrt(1 + 8 * square[:, 0])
    return np.column_stack([angle * np.cos(angle), 4 * np.pi**2 * square[:, 1], angle * np.sin(angle)]), square


def jump(square):
    return np.where(square[:, 0] > square[:, 1], 5.0, -3.0)


def smooth(square):
    return 3 * np.sin(5 * square[:, 0]) + 2 * np.cos(4 * square[:, 1])


def noisy(truth, draws=4, seed=0):
    return truth[:, None] + np.random.default_rng([seed, 99]).normal(size=(len(truth), draws))


def mse(estimate, truth):
    return np.mean((estimate.T - truth) ** 2)


def graph_of(geometry, **options):
    if isinstance(geometry, Graph):
        return geometry
    if sp.issparse(geometry):
        return graph_from_adjacency(sp.coo_array(geometry))
    return build_graph(np.asarray(geometry, float), GraphOptions(**options))[0]


def by_rows(graph):
    """The dense adjacency matrix in the user's order."""
    return graph.weights.toarray()[np.ix_(graph.vertex_of_row, graph.vertex_of_row)]


def frame_of(graph, engine="chebyshev", kind="unnorm", bands=8, base=2.0):
    if engine == "haar":
        return HaarFrame(random_forest(graph, 6, 0))
    matrix = laplacian(graph.weights, kind)
    if engine == "exact":
        return compute_frame(compute_eigenbasis(matrix, graph.components), bands, base)
    return estimate_frame(matrix, graph.weights.sum(axis=1), bands, base, None, 0)


def denoise(geometry, values, engine="chebyshev", kind="unnorm", **options):
    """The library's result for each column alone, on one thread, with the quick engine unless another is named."""
    if isinstance(geometry, Graph):
        geometry = BuiltGraph(Stage(Rows(geometry.size), Part(geometry, {}, "")))
    method = options.get("method") or "auto"
    if method in ("auto", "frame"):
        options = {"engine": engine, "laplacian": kind} | options
    elif method == "haar":
        options = {"trees": 6} | options
    return tf.denoise(geometry, values, **{"separate": True, "threads": 1} | options)
