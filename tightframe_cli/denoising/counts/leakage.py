"""Whether a geometry is more than an embedding of the counts themselves.

Such an embedding has seen their noise, so a cell's neighbours would seem to confirm that noise, even to held-out
molecules.
"""

import numpy as np

from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.counts.design import orthonormal
from tightframe_cli.denoising.counts.embedding import column_totals
from tightframe_cli.denoising.counts.tally import Tally
from tightframe_cli.denoising.method import Domain

SAMPLE, MOST_GENES = 2000, 200  # for the regression
EXPLAINED = 0.6  # of the features' variance by all genes: principal components have about 0.9
SPATIAL_GROWTH = 5  # two edges reach about 3 times as many vertices as one in a plane, and 5 times in space
FEW_GENES = 100  # a graph of features beside fewer was probably not built from them


def has_features(points: Floats | None, embedded: bool) -> bool:
    """Whether the points are an embedding, and not places."""
    return embedded or (points is not None and points.shape[1] > 3)


def has_own_information(domain: Domain, tally: Tally, columns: int) -> bool:
    """Whether neighbours can tell more about a cell than its counts do.

    Places can. Features can if a regression on the log counts explains little of them. A bare graph can if it grows
    as one of places does, or if there are too few genes to have built it from.
    """
    if domain.graph.points is None:
        near = domain.graph.weights[tally.order[: SAMPLE // 10]]
        return columns < FEW_GENES or bool((near @ domain.graph.weights).nnz <= SPATIAL_GROWTH * near.nnz)
    if not has_features(domain.graph.points, domain.embedded):
        return True
    counts, depth, rows = tally.counts[:SAMPLE], tally.depth[:SAMPLE, None], tally.order[:SAMPLE]
    used = np.argsort(-column_totals(counts), kind="stable")[: max(min(MOST_GENES, len(rows) // 2), 1)]
    logs = np.log1p(np.nan_to_num(counts[:, used].toarray()) * np.median(depth) / np.where(depth > 0, depth, 1))
    genes, features = orthonormal(logs, np.arange(len(rows))), orthonormal(domain.graph.points, rows)
    explained = np.sum((genes.T @ features / len(rows)) ** 2) / max(features.shape[1], 1)
    by_chance = genes.shape[1] / len(rows)
    return bool((explained - by_chance) / (1 - by_chance) < EXPLAINED * len(used) / columns)
