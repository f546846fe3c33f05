"""Random trees from a graph, grown from the leaves by merging the folders that are most strongly linked.

This is agglomerative clustering with many merges in each round. The constants were fitted on the benchmark of
Chapelle, Schölkopf and Zien (2006) and on made-up clusters and networks.
"""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.graphs.cells import contract
from tightframe_cli.graphs.graph import Graph, with_data

SPREAD = 0.6  # of the logarithm of the random factor on each weight
MOST_POWER = 4.0  # on the weights
# The share of the folders that a round forces to merge. Less gives better trees, but takes more rounds.
HASTY_SHARE, PATIENT_SHARE = 0.3, 0.05
FEW_FOLDERS = 2000  # with fewer a round is cheap, so the smaller share is used


def sharpened(graph: Graph) -> Sparse:
    """The weights as float32, at most 1, raised to a power that makes near neighbours count far more than the rest.

    In many dimensions all neighbours are about equally far, and their weights nearly equal. So the power is a quarter
    of the dimension, but spreads the weights' logarithms to a standard deviation of at most 3.5. Without points the
    weights may not stand for distances, and that limit is 1.
    """
    if not graph.weights.nnz:
        return graph.weights
    logs = np.log(graph.weights.data).astype(np.float32)
    spread = float(logs[:: 1 + len(logs) // 2**16].std()) or 1.0
    power = 1 / spread if graph.points is None else min(3.5 / spread, graph.points.shape[1] / 4)
    logs -= logs.max()
    logs *= min(max(power, 1.0), MOST_POWER)
    return with_data(graph.weights, np.exp(np.maximum(logs, -60, out=logs), out=logs))


def random_merges(upper: Sparse, rng: np.random.Generator) -> list[Indices]:
    """Merge folders in rounds until each connected component is one; return each round's parents.

    `upper` is the upper triangle of the weights, each of which is first multiplied by a log-normal factor.
    """
    shaken = with_data(upper, upper.data * np.exp(SPREAD * rng.standard_normal(upper.nnz)))
    weights = shaken + shaken.T
    volumes = weights.sum(axis=1)
    merges = []
    while weights.nnz:
        linked = np.count_nonzero(np.diff(weights.indptr))
        parents = merge_round(weights, volumes, HASTY_SHARE if linked > FEW_FOLDERS else PATIENT_SHARE)
        merges.append(parents)
        volumes = np.bincount(parents, volumes)
        weights = contract(weights, parents, len(volumes))
    return merges


def merge_round(weights: Sparse, volumes: Floats, share: float) -> Indices:
    """Each folder's parent. Two folders merge if each is the other's best match.

    That alone would take n rounds on a star. So this `share` of the folders, those with the strongest links, join
    their best match whether or not it chose them.
    """
    folders = np.arange(len(volumes))
    linked, best, strength = _best_matches(weights, volumes)
    match = folders.copy()
    match[linked] = best
    mutual = match[match] == folders
    waiting = linked[strength < np.quantile(strength, 1 - share, method="higher")]
    waiting = waiting[~mutual[waiting]]
    match[waiting] = waiting
    joins = sp.csr_array((np.ones(len(match)), match, np.arange(len(match) + 1)), shape=weights.shape)
    return np.asarray(sp.csgraph.connected_components(joins, directed=False)[1])


def _best_matches(weights: Sparse, volumes: Floats) -> tuple[Indices, Indices, Floats]:
    """The folders A that have a neighbour, the B with the largest w(A, B) / (vol A · vol B), and that value."""
    degrees = np.diff(weights.indptr)
    linked = np.flatnonzero(degrees)
    pull = weights.data / volumes.take(weights.indices)
    strongest = np.maximum.reduceat(pull, weights.indptr[linked])
    hits = np.flatnonzero(pull == np.repeat(strongest, degrees[linked]))
    if len(hits) > len(linked):  # of equal matches, the first
        hits = hits[np.searchsorted(hits, weights.indptr[linked])]
    return linked, weights.indices[hits], strongest / volumes[linked]
