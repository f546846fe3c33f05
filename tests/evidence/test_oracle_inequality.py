"""Theorem 4.1 by Monte Carlo, and the oracle bound of equation 21."""

import numpy as np
import pytest

import tightframe_cli as tf
from tightframe_cli.api.built import BuiltFrame
from tightframe_cli.denoising.centring import component_means
from tightframe_cli.denoising.paper.thresholding import threshold_frame
from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.evaluation.oracle import oracle_bound, theorem_bound
from tightframe_cli.frames.eigenbasis import compute_eigenbasis
from tightframe_cli.frames.exact import compute_frame
from tightframe_cli.geometry import Part, Rows, Stage
from tightframe_cli.graphs.build import build_graph
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.options import GraphKind, GraphOptions, Laplacian, Threshold

N, DRAWS, SIGMA = 150, 100, 0.7
GRAPHS = [GraphOptions(graph=kind) for kind in (GraphKind.KNN, GraphKind.WEPS, GraphKind.CGK, GraphKind.ADAPTIVE)]
SCATTERED = GraphOptions(graph=GraphKind.EPS, k=1)  # dozens of components, each with a mean to estimate


@pytest.fixture(
    scope="module",
    params=[(options, kind) for options in (*GRAPHS, SCATTERED) for kind in Laplacian],
    ids=lambda pair: f"{pair[0].graph}-{pair[1]}",
)
def setting(request):
    options, kind = request.param
    sample = draw_sample("sphere", N, 0, 3)
    graph, _ = build_graph(sample.points, options)
    frame = compute_frame(compute_eigenbasis(laplacian(graph.weights, kind), graph.components), 8, 2.0)
    random = np.random.default_rng(4)
    signals = {
        "zero": np.zeros(N),
        "jump": sample.truth[graph.order],
        "smooth, in kelvin": 288 + 3 * graph.points[:, 0],
        "spike": 20.0 * (np.arange(N) == 7),
        "rough and strong": 1000 * random.normal(size=N),  # every coefficient is shrunk, which nearly meets the bound
    }
    return graph, frame, {name: f[:, None] for name, f in signals.items()}, SIGMA * random.normal(size=(N, DRAWS))


def risk(estimates, truth):
    return np.mean(np.sum((estimates - truth) ** 2, axis=0))


def test_soft_thresholding_obeys_the_theorem(setting):
    _, frame, signals, noise = setting
    shares = {}
    for name, truth in signals.items():
        estimates, _ = threshold_frame(frame, truth + noise, np.full(DRAWS, SIGMA), Threshold.UNIVERSAL)
        shares[name] = risk(estimates, truth) / theorem_bound(oracle_bound(frame, truth, SIGMA), SIGMA, N)
    assert 0.6 < max(shares.values()) <= 1, shares


def test_denoise_obeys_it_with_a_term_for_the_centring(setting):
    graph, frame, signals, noise = setting
    stage = Stage(Rows(N), Part(graph, {}, ""), Part(frame, {"laplacian": "unnorm", "bands": 8, "base": 2.0}, ""))
    for name, truth in signals.items():
        oracle = oracle_bound(frame, truth - component_means(truth, graph.components), SIGMA)
        bound = theorem_bound(oracle, SIGMA, N, graph.components.max() + 1)
        values = (truth + noise)[graph.vertex_of_row]
        found = tf.denoise(BuiltFrame(stage), values, method="frame", sigma=SIGMA, threshold="universal")
        assert risk(found.estimate[graph.order], truth) <= bound, name


def test_the_oracle_bound_is_equation_21_and_holds_for_keep_or_kill(setting):
    _, frame, signals, noise = setting
    atoms, truth = np.vstack([frame.compute_matrix(band) for band in range(8)]), signals["jump"]
    energies, variances = (atoms @ truth[:, 0]) ** 2, SIGMA**2 * (atoms**2).sum(axis=1)
    bound = oracle_bound(frame, truth, SIGMA)
    assert bound == pytest.approx(np.minimum(energies, variances).sum())
    kept = atoms[energies >= variances]
    assert risk(kept.T @ (kept @ (truth + noise)), truth) <= 1.03 * bound  # the margin is for the Monte Carlo error
