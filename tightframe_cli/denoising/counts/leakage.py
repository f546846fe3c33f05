"""Whether a geometry is more than an embedding of the counts themselves.

Such an embedding has seen their noise, so a cell's neighbours would seem to confirm that noise, even to held-out
molecules.
"""

import numpy as np

from tightframe_cli.denoising.counts.covariates import orthonormal
from tightframe_cli.denoising.counts.tally import Depth, Tally
from tightframe_cli.denoising.method import Domain

FEW_GENES = 100  # more than these place the cells as well as features from elsewhere would
SAMPLE = 4000  # cells
SPATIAL_GROWTH = 5  # two edges reach about 3 times as many vertices as one in a plane, and 5 times in space
EXPLAINED = 0.6  # of the features' variance: about 0.9 for principal components, and below 0.5 for other features


def has_features(domain: Domain) -> bool:
    """Whether the points are an embedding, and not places."""
    points = domain.graph.points
    return domain.embedded or (points is not None and points.shape[1] > 3)


def has_own_information(domain: Domain, tally: Tally, columns: int) -> bool:
    """Places have. So have features beside a few genes, unless they are about linear in those, and likewise graphs."""
    if domain.graph.points is None:
        near = domain.graph.weights[tally.order[: SAMPLE // 20]]
        if columns < FEW_GENES or (near @ domain.graph.weights).nnz <= SPATIAL_GROWTH * near.nnz:
            return True
    elif not has_features(domain):
        return True
    if columns >= FEW_GENES:
        return bool(tally.source == Depth.WHOLE_MATRIX and tally.molecules < tally.depth.sum() / 2)
    depth, rows = tally.depth[:SAMPLE, None], tally.order[:SAMPLE]
    logs = np.log1p(np.nan_to_num(tally.counts[:SAMPLE].toarray()) * np.median(depth) / np.where(depth > 0, depth, 1))
    genes, features = orthonormal(logs, np.arange(len(rows))), orthonormal(domain.graph.points, rows)
    explained = np.sum((genes.T @ features / len(rows)) ** 2) / max(features.shape[1], 1)
    return bool(1 - explained > (1 - EXPLAINED) * (1 - genes.shape[1] / len(rows)) + 1e-6)  # the adjusted R²
