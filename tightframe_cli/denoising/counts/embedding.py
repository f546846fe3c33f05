"""Principal components of a matrix of cells by genes, which may be sparse."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution import parallel

INFORMATIVE_GENES = 1000  # the most that place the cells; chosen for speed
MOST_COMPONENTS = 30  # the field's habit
TILE = 1024  # rows that are dense at a time
DISPERSION = 0.1  # assumed for the residuals; typical of genes in droplet data
LARGEST_RESIDUAL = 6.0  # so that one count cannot make a component


def embed_counts(matrix: Floats | sp.sparray) -> Floats:
    """Points (cells, at most 30) in which similar cells lie close.

    Raw counts give the principal components of their Pearson residuals, so that depth plays no part. Other values
    give their own principal components. Only the 1,000 most variable genes are used, and NaN counts as 0.
    """
    tiles = parallel.slices(matrix.shape[0], TILE)
    if sp.issparse(matrix):
        matrix = sp.csr_array(matrix.astype(np.float32, copy=False))

    def rows(tile: slice) -> Sparse:
        part = sp.csr_array(matrix[tile], dtype=np.float32)
        part.data = np.where(np.isfinite(part.data), part.data, 0)
        return part

    def totals(tile: slice) -> tuple[bool, Floats, Floats, Floats, Floats]:
        part = rows(tile)
        depth, sums = (part.sum(axis=axis, dtype=float) for axis in (1, 0))
        return is_whole(part.data), depth, sums, part.power(2).sum(axis=0, dtype=float), pairs_per_depth(part, depth)

    whole, depths, sums, squares, pairs = zip(*parallel.map_all(totals, tiles), strict=True)
    depth, total = np.concatenate(depths), np.sum(sums, axis=0)
    if all(whole):
        genes = most_variable(excess(np.sum(pairs, axis=0), total, depth.sum()))
        return count_components(sp.vstack(parallel.map_all(lambda tile: rows(tile)[:, genes], tiles), "csr"), depth)[0]
    genes = most_variable(np.sum(squares, axis=0) - total**2 / len(depth))
    means = (total[genes] / len(depth)).astype(np.float32)
    return _components(lambda tile: rows(tile)[:, genes].toarray() - means, tiles, standardise=False)[0]


def is_whole(values: Floats) -> bool:
    """Whether all values are whole and not negative, NaN aside."""
    return not (np.any(values < 0) or np.any(values > np.floor(values)))


def pairs_per_depth(counts: Sparse, depth: Floats) -> Floats:
    """Σ y(y - 1)/depth for each gene."""
    pairs = type(counts)((counts.data * (counts.data - 1.0), counts.indices, counts.indptr), shape=counts.shape)
    return np.asarray(pairs.T @ (1 / np.where(depth > 0, depth, np.inf)))


def excess(pairs: Floats, totals: Floats, total_depth: Floats | float) -> Floats:
    """Each gene's total times the squared coefficient of variation of its rate, which is what it tells about cells.

    It has mean 0 for Poisson counts at one rate, by the second factorial moment.
    """
    return np.asarray(pairs * total_depth / np.maximum(totals, 1) - totals)


def most_variable(variation: Floats) -> Indices:
    return np.sort(np.argsort(-variation, kind="stable")[:INFORMATIVE_GENES])


def dense_rows(counts: Sparse, rows: slice) -> Floats:
    """`counts[rows].toarray()`, without the sparse copy that takes longer than the rest."""
    starts = counts.indptr[rows.start : rows.stop + 1]
    part = sp.csr_array((len(starts) - 1, counts.shape[1]), dtype=counts.dtype)
    stored = slice(starts[0], starts[-1])
    part.data, part.indices, part.indptr = counts.data[stored], counts.indices[stored], starts - starts[0]
    return np.asarray(part.toarray())


def column_totals(counts: Sparse) -> Floats:
    """Without the gaps, and without a copy of all counts."""
    totals = np.zeros(counts.shape[1])
    for piece in parallel.slices(counts.nnz, 2**18):
        totals += np.bincount(counts.indices[piece], np.nan_to_num(counts.data[piece]), len(totals))
    return totals


def count_components(counts: Sparse, depth: Floats) -> tuple[Floats, int]:
    """Principal components of the Pearson residuals from depth × mean, and how many stand above the noise.

    A stored NaN is a gap, whose residual is 0.
    """
    totals = column_totals(counts)
    shares, scale = (totals / max(depth.sum(), 1e-30)).astype(np.float32), depth.astype(np.float32)
    has_gaps = np.isnan(counts.data).any()

    def residuals(tile: slice) -> Floats:
        means = scale[tile, None] * shares
        found = dense_rows(counts, tile) - means
        found /= np.sqrt(means * (1 + DISPERSION * means) + 1e-12)
        if has_gaps:
            np.nan_to_num(found, copy=False)
        return np.asarray(np.clip(found, -LARGEST_RESIDUAL, LARGEST_RESIDUAL, out=found))

    return _components(residuals, parallel.slices(len(depth), TILE), standardise=True)


def _components(rows: Callable[[slice], Floats], tiles: list[slice], standardise: bool) -> tuple[Floats, int]:
    """Scores on the leading axes of the covariance, or of the correlation.

    Also the number of eigenvalues clearly above the edge of the Marchenko–Pastur law, which holds for the correlation.
    """

    def moments(tile: slice) -> tuple[Floats, Floats]:
        part = rows(tile)
        return part.sum(axis=0, dtype=float), part.T @ part

    n, sums, products = tiles[-1].stop, np.zeros(1), np.zeros((1, 1))
    for part_sums, part_products in parallel.ordered_map(moments, tiles, len(tiles)):
        sums, products = sums + part_sums, products + part_products
    means, width = sums / n, len(sums)
    covariance = products / n - np.outer(means, means)
    scale = 1 / np.sqrt(np.maximum(covariance.diagonal(), 0.25)) if standardise else np.ones(width)
    count = min(MOST_COMPONENTS, width, n)
    scaled = (scale[:, None] * covariance * scale).astype(np.float32)
    values, axes = scipy.linalg.eigh(scaled, subset_by_index=(width - count, width - 1), check_finite=False)
    axes = axes[:, ::-1]
    axes = (scale[:, None] * axes * np.sign(axes[abs(axes).argmax(axis=0), np.arange(count)])).astype(np.float32)
    scores = np.concatenate(parallel.map_all(lambda tile: rows(tile) @ axes, tiles)) - means @ axes
    root = 1 + np.sqrt(width / n)
    wobble = root * (n**-0.5 + width**-0.5) ** (1 / 3) / np.sqrt(n)  # of the largest one (Johnstone 2001)
    return scores, int(np.sum(values > root**2 + 4 * wobble))
