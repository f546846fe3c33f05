"""How unlike the labelled points a vertex is: by the trees, and by its distance from its class."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.classification.default import PRIOR_LABELS, Estimate
from tightframe_cli.execution.parallel import ordered_map, slices

FENCE = 4.0  # robust standard deviations of the log distance, as is usual for far outliers
LEAST_DEVIATION = 0.05  # of the log distance; a class may lie on a sphere around its centre
SAMPLE = 2**14  # vertices from which the fences are set


def isolation(estimate: Estimate, chosen: Indices) -> Floats:
    """The number of labels to be expected in each vertex's largest folder that has none, averaged over the trees.

    It is below 1 among the labels, and large in a cluster that they have all missed. Fewer are expected where the
    `chosen` class is more sparsely labelled than the others, as is told by the folders that labels have to themselves.
    """
    trees = [ancestry for forest in estimate.forests for ancestry in forest.ancestries[::2]]
    empty, own = np.zeros(len(chosen)), np.zeros(len(trees[0].ranks))
    for sizes in ordered_map(lambda tree: (tree.empty_folder_sizes(), tree.own_folder_sizes()), trees, len(trees)):
        empty += sizes[0]
        own += np.log(np.maximum(sizes[1], 1)) / len(trees)
    classes, count = estimate.classes[: len(own)], estimate.scores.shape[1]
    counts = np.bincount(classes, minlength=count)
    sparseness = np.exp(np.bincount(classes, own - own.mean(), count) / (counts + PRIOR_LABELS))
    return np.asarray(empty * (len(own) / len(chosen) / len(trees)) / np.maximum(sparseness, 1)[chosen])


def remoteness(points: Floats, estimate: Estimate, chosen: Indices) -> Floats:
    """By how many robust standard deviations each point lies beyond the fence of its `chosen` class, or 0.

    This finds lone points and small groups far from all others, which the trees do not tell from near ones. Distances
    are from the mean of the class's labels, on a log scale. The fence also takes in all of those labels.
    """
    labelled, classes, count = estimate.labelled, estimate.classes, estimate.scores.shape[1]
    centres = np.zeros((count, points.shape[1]))
    np.add.at(centres, classes, points[labelled])
    centres /= np.bincount(classes)[:, None]
    logs = np.empty(len(points))
    for part in slices(len(points), 2**15 // points.shape[1]):
        offsets = points[part] - centres[chosen[part]]
        logs[part] = np.log(np.einsum("ij,ij->i", offsets, offsets) + 1e-300) / 2
    sample = np.union1d(np.arange(0, len(points), 1 + len(points) // SAMPLE), labelled[:SAMPLE])
    median = _medians(logs[sample], chosen[sample], count)
    deviation = 1.4826 * _medians(abs(logs[sample] - median[chosen[sample]]), chosen[sample], count)
    deviation = np.maximum(deviation, LEAST_DEVIATION)
    fence = median + FENCE * deviation
    np.maximum.at(fence, classes, logs[labelled] + deviation[classes])
    fence[median < -300] = np.inf  # most of the class is one point, which sets no scale
    return np.asarray(np.maximum(logs - fence[chosen], 0) / deviation[chosen])


def _medians(values: Floats, groups: Indices, count: int) -> Floats:
    sizes = np.bincount(groups, minlength=count)
    return np.asarray(
        values[np.lexsort([values, groups])][np.minimum(np.cumsum(sizes) - (sizes + 1) // 2, len(values) - 1)]
    )
