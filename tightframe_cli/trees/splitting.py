"""Random trees from coordinates, grown from the root by 2-means. All folders of a level are split at once."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.trees.tree import Source, Tree

# These bound the time and the depth, and are not fitted.
AXES = 32  # more dimensions than this are projected away
LEAST_SHARE = 0.1  # of a folder, for each of its two subfolders
LEVEL_SAMPLE = 4096  # the points on which the means of one level's folders are fitted, together
LEAST_SAMPLE = 8  # and for one folder, unless it is smaller
ROOT_SAMPLE = 32
ITERATIONS = 8


def principal_coordinates(coordinates: Floats, rng: np.random.Generator) -> Floats:
    """The points on their leading principal axes, scaled to fit float32."""
    n, dimension = coordinates.shape
    scale = max(coordinates.max(), -coordinates.min()) or 1.0
    if dimension > AXES:
        sample = coordinates[rng.permutation(n)[:LEVEL_SAMPLE]] / scale
        sample -= sample.mean(axis=0)
        axes = rng.standard_normal((dimension, min(dimension, 2 * AXES)))
        for _ in range(6):  # subspace iteration
            axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
        coordinates = coordinates @ (axes @ np.linalg.svd(sample @ axes, full_matrices=False)[2][:AXES].T)
    return np.asarray(coordinates / scale, np.float32)


def two_means_tree(points: Floats, rng: np.random.Generator) -> Tree:
    """Split every folder in two until single points are left."""
    n = len(points)
    leaves, levels = np.arange(n), np.zeros(n - 1, np.intp)
    places, sizes = np.arange(n), np.array([n])  # the folders still to be split: their leaves' positions, their sizes
    level = 0
    while len(places) > 1:
        level += 1
        starts = np.cumsum(sizes) - sizes
        members = leaves[places]
        ranking, near_side = _split(points.take(members, axis=0), starts, sizes, rng)
        leaves[places] = members[ranking]
        levels[places[starts + near_side - 1]] = level
        sizes = np.column_stack([near_side, sizes - near_side]).ravel()
        levels[places[np.cumsum(sizes)[sizes == 2] - 2]] = level + 1  # a pair has one way to split
        places, sizes = places[np.repeat(sizes > 2, sizes)], sizes[sizes > 2]
    return Tree.compact(leaves, levels, Source.COORDINATES)


def _split(points: Floats, starts: Indices, sizes: Indices, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Sort each folder's points along the line through its two means, and count those nearer to the first."""
    count = min(max(LEAST_SAMPLE, LEVEL_SAMPLE // len(sizes)), int(sizes.max()))
    if len(sizes) == 1:  # the draws are with replacement, and must not miss one of a few components
        count = max(count, ROOT_SAMPLE)
    picks = starts[:, None] + (rng.random((len(sizes), count)) * sizes[:, None]).astype(np.intp)
    iterations = ITERATIONS if count > LEAST_SAMPLE else 1
    midpoint, direction = _two_means(points.take(picks, axis=0), iterations)
    points -= np.repeat(midpoint, sizes, axis=0)
    side = np.einsum("ij,ij->i", points, np.repeat(direction, sizes, axis=0)).astype(float)
    # One sort serves all folders: the key is the folder's number, plus the side scaled to within ±0.4.
    reach = np.maximum.reduceat(abs(side), starts)
    key = np.repeat(np.arange(len(sizes)), sizes) + side * np.repeat(0.4 / np.where(reach > 0, reach, 1), sizes)
    # Points on the border, as all are in a folder of duplicates, are shared evenly.
    near_side = (sizes - np.add.reduceat(np.sign(side), starts)).astype(np.intp) // 2
    least = np.ceil(LEAST_SHARE * sizes).astype(np.intp)
    return np.argsort(key), np.clip(near_side, least, sizes - least)


def _two_means(samples: Floats, iterations: int) -> tuple[Floats, Floats]:
    """Lloyd's iteration on (folders, points, d): the midpoint of each folder's two means, and their direction."""
    count = samples.shape[1]
    centre = np.einsum("fpd->fd", samples) / count
    samples -= centre[:, None]
    direction, midpoint = samples[:, 0], np.zeros_like(centre)
    for _ in range(iterations):
        side = np.einsum("fpd,fd->fp", samples, direction) - np.einsum("fd,fd->f", midpoint, direction)[:, None]
        far = (side > 0).astype(samples.dtype)
        members = np.clip(np.einsum("fp->f", far), 1, count - 1)[:, None]
        total = np.einsum("fp,fpd->fd", far, samples)  # the samples are centred, so the near side sums to -total
        direction, midpoint = total, total * (1 / members - 1 / (count - members)) / 2
    return centre + midpoint, direction
