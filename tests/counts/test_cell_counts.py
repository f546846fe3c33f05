import logging
import tracemalloc

import anndata
import numpy as np
import pytest
import scipy.sparse as sp
from count_beds import cells, denoise, left

from tightframe_cli.api.denoise import denoising_arguments
from tightframe_cli.api.preparation import prepare_job
from tightframe_cli.denoising.counts import learning
from tightframe_cli.denoising.counts.embedding import embed_counts

BED = cells()


def test_counts_are_told_unasked_and_keep_their_depth(caplog):
    with caplog.at_level(logging.INFO):
        found = denoise(BED.points, BED.counts)
    assert left(found.estimate, BED.counts, BED.means) < 0.1
    np.testing.assert_allclose(found.estimate, found.rate * BED.counts.sum(axis=1, keepdims=True), rtol=1e-5)
    np.testing.assert_allclose(found.estimate.sum(axis=0), BED.counts.sum(axis=0), rtol=0.02)
    assert np.isnan(found.risk).all()
    assert "Held-out gain: 0." in caplog.text


def test_genes_without_structure_come_back_flat_and_uncorrelated():
    bed = cells(1500, 120)
    depth = bed.counts.sum(axis=1, keepdims=True)
    plain = np.random.default_rng(1).poisson(depth / depth.mean() * [0.5, 1, 1, 2])
    rates = denoise(bed.points, np.hstack([bed.counts, plain])).rate[:, -4:].astype(float)
    assert (rates.std(axis=0) / rates.mean(axis=0)).max() < 0.02
    assert abs(np.corrcoef(rates.T) - np.eye(4)).max() < 0.1


def test_a_matrix_without_structure_comes_back_as_depth_times_mean():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(rng.lognormal(0, 0.5, 800), rng.lognormal(0, 1, 150)))
    plain = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    assert np.mean(abs(denoise(embed_counts(counts), counts).estimate / plain - 1)) < 0.005


def test_a_marker_stays_out_of_the_type_that_never_shows_it():
    bed = cells(1200, 120)
    absent = bed.kind == 0
    marker = np.random.default_rng(1).poisson(1.0 * ~absent)
    found = denoise(bed.points, np.column_stack([bed.counts, marker])).estimate[:, -1]
    assert found[absent].mean() < 0.02 * found[~absent].mean()


def test_places_inform_each_other_even_for_a_gene_with_a_pattern_of_its_own():
    rng = np.random.default_rng(0)
    points = rng.random((1200, 2))
    means = 0.3 * np.exp(np.outer(np.sin(6 * points[:, 0]), 0.5 * rng.normal(size=30)))
    means[:, 0] = np.where(np.hypot(*(points - 0.5).T) < 0.15, 3, 0.3)
    counts, exposure = rng.poisson(means), np.ones(1200)
    near, shuffled = (denoise(each, counts, exposure=exposure).estimate for each in (points, rng.permutation(points)))
    assert left(near, counts, means) < 0.5 * left(shuffled, counts, means)
    assert left(near[:, 0], counts[:, 0], means[:, 0]) < 0.3


def test_an_embedding_of_the_same_counts_does_not_confirm_their_noise():
    assert left(denoise(embed_counts(BED.counts), BED.counts).estimate, BED.counts, BED.means) < 0.08


def test_the_result_depends_on_neither_row_order_nor_threads_nor_storage():
    usual, order = denoise(BED.points, BED.counts).estimate, np.random.default_rng(0).permutation(600)
    np.testing.assert_allclose(denoise(BED.points[order], BED.counts[order]).estimate, usual[order], rtol=1e-3)
    np.testing.assert_array_equal(denoise(BED.points, BED.counts, threads=2).estimate, usual)
    np.testing.assert_array_equal(denoise(BED.points, sp.csr_array(BED.counts)).estimate, usual)


def test_cells_beyond_the_sample_are_placed_as_well(monkeypatch):
    bed = cells(1200)
    whole = left(denoise(bed.points, bed.counts).estimate, bed.counts, bed.means)
    monkeypatch.setattr(learning, "MOST_UNSAMPLED", 400)
    monkeypatch.setattr(learning, "SAMPLE", 400)
    assert left(denoise(bed.points, bed.counts).estimate, bed.counts, bed.means) < 1.15 * whole


def test_gaps_are_filled_and_do_not_lower_the_depth():
    gaps = np.random.default_rng(1).random(BED.counts.shape) < 0.2
    gaps[0], gaps[:, 0] = True, True
    found = denoise(BED.points, np.where(gaps, np.nan, BED.counts)).estimate
    assert np.isnan(found[:, 0]).all()
    assert np.isfinite(found[:, 1:]).all()
    gaps[0], gaps[:, 0] = False, False
    assert found[gaps].sum() == pytest.approx(BED.means[gaps].sum(), rel=0.05)
    assert left(found[gaps], BED.counts[gaps], BED.means[gaps]) < 0.25


@pytest.mark.parametrize("despike", [False, True])
def test_a_lone_huge_count_harms_no_other(despike):
    counts = BED.counts.copy()
    counts[3, 5] = 1e9
    found = denoise(BED.points, counts, despike=despike)
    assert np.argwhere(found.outliers).tolist() == [[3, 5]]
    assert found.estimate[3, 5] < 30 if despike else found.estimate[3, 5] == 1e9
    assert left(found.estimate[~found.outliers], BED.counts[~found.outliers], BED.means[~found.outliers]) < 0.1


def test_errors_cover_the_means_and_intervals_a_new_count():
    bed = cells(level=10)
    found, new = denoise(bed.points, bed.counts, errors=True), np.random.default_rng(1).poisson(bed.means)
    assert 0.92 < np.mean(abs(found.estimate - bed.means) < 1.96 * found.error) < 0.995
    assert 0.95 < np.mean((found.lower <= new) & (new <= found.upper)) < 0.985
    assert (found.rate_error * bed.counts.sum(axis=1, keepdims=True) <= found.error).all()


def test_a_covariate_explains_what_the_counts_alone_cannot():
    rng = np.random.default_rng(0)
    dose = rng.uniform(-1.5, 1.5, 400)
    means = 0.2 * np.exp(np.outer(dose, 0.5 * rng.normal(size=20)))
    points, counts, options = rng.random((400, 2)), rng.poisson(means), {"exposure": np.ones(400)}
    alone, helped = (denoise(points, counts, covariates=each, **options).estimate for each in (None, dose))
    assert left(helped, counts, means) < 0.4 * left(alone, counts, means)


@pytest.mark.parametrize("n", [2, 5])
def test_a_few_cells_with_an_empty_row_and_column(n):
    counts = BED.counts[:n].copy()
    counts[0], counts[:, 0] = 0, 0
    found = denoise(BED.points[:n], counts, noise="poisson", errors=True)
    assert np.isfinite(found.upper).all()
    assert not found.estimate[0].any()
    assert not found.estimate[:, 0].any()


def test_components_separate_the_types_whatever_the_depth():
    for matrix in BED.counts, sp.csc_array(BED.counts), np.log1p(60 * BED.counts / BED.counts.sum(axis=1)[:, None]):
        points = embed_counts(matrix)[:, :3]
        centres = np.array([points[BED.kind == kind].mean(axis=0) for kind in range(4)])
        assert np.mean(np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1) == BED.kind) > 0.95


def test_a_sparse_matrix_is_never_dense_as_a_whole():
    rng, shape = np.random.default_rng(0), (3000, 20_000)
    counts = sp.csr_array((np.ones(200_000), tuple(rng.integers(size, size=200_000) for size in shape)), shape=shape)
    tracemalloc.start()
    job = prepare_job(*denoising_arguments(rng.random((3000, 2)), counts, {"noise": "poisson"})[1])
    assert next(job.results(range(shape[1])))[1].rate is not None
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * np.prod(shape)  # half of a dense float32 copy


def test_an_anndata_file_needs_no_selectors_and_lends_its_depth_to_one_gene(tool):
    data = anndata.AnnData(sp.csr_matrix(BED.counts.astype(np.float32)))
    data.var_names = [f"G{gene}" for gene in range(60)]
    data.write_h5ad(tool.folder / "cells.h5ad")
    summary = tool("denoise", "cells.h5ad", "-o", "all.h5").stderr
    assert "principal components" in summary
    assert "Held-out gain" in summary
    assert left(tool.read("all.h5"), BED.counts, BED.means) < 0.1

    tool("denoise", "cells.h5ad", "cells.h5ad::X/G7", "-o", "one.h5")
    estimate, rate = (tool.read("one.h5", name).ravel() for name in ("estimate", "rate"))
    np.testing.assert_allclose(estimate, rate * BED.counts.sum(axis=1), rtol=1e-5)
    assert left(estimate, BED.counts[:, 7], BED.means[:, 7]) < 0.5


def test_features_from_elsewhere_place_a_marker_that_no_other_gene_does():
    rng, absent = np.random.default_rng(0), BED.kind == 0
    counts = np.column_stack([rng.poisson(1, (600, 150)), rng.poisson(2.0 * ~absent)])
    found = denoise(BED.points, counts).estimate[:, -1]
    assert found[absent].mean() < 0.15 * found[~absent].mean()


def test_shards_merge_to_the_single_runs_result(tool):
    bed = cells(150, 300)
    tool.write("points.h5", points=bed.points)
    tool.write("counts.h5", values=bed.counts)
    for shard in 0, 1:
        tool("denoise", "points.h5", "counts.h5", "--shard", f"{shard}/2", "-o", f"part{shard}.h5")
    tool("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    np.testing.assert_allclose(tool.read("merged.h5", "rate"), denoise(bed.points, bed.counts).rate, rtol=1e-5)


def test_rare_genes_without_structure_get_hardly_any():
    bed = cells(1500, 120)
    depth = bed.counts.sum(axis=1, keepdims=True)
    rare = np.random.default_rng(1).poisson(depth / depth.sum() * np.full(100, 40))
    rates = denoise(bed.points, np.hstack([bed.counts, rare])).rate[:, -100:].astype(float)
    assert np.quantile(rates.std(axis=0) / rates.mean(axis=0), 0.9) < 0.1


def test_cells_on_their_own_embedding_get_no_graph_and_are_told_of_unused_options(caplog):
    caplog.set_level("INFO", "tightframe_cli")
    bed = cells()
    points = embed_counts(bed.counts)
    found, order = denoise(points, bed.counts).estimate, np.random.default_rng(0).permutation(len(points))
    assert "Graph:" not in caplog.text
    assert "no effect" not in caplog.text
    np.testing.assert_array_equal(denoise(points[order], bed.counts[order], k=5).estimate, found[order])
    assert "no effect from" in caplog.text


def test_a_few_genes_in_a_sparse_matrix_are_counts_at_equal_exposure():
    rng = np.random.default_rng(0)
    points = rng.random((200, 2))
    means = np.where(points[:, :1] > 0.5, 10, 0.5) * np.ones(3)
    counts = rng.poisson(means)
    found = denoise(points, sp.csr_array(counts))
    np.testing.assert_allclose(found.rate, found.estimate)
    assert left(found.estimate, counts, means) < 0.5
    assert denoise(points, sp.csr_array(counts > 2).astype(float)).rate is None
