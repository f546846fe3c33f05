"""Holding out molecules or cases (Batson, Royer and Webber 2019), by draws that do not depend on the rows' order.

A binomial split of a Poisson count gives two independent Poisson counts, so one part can judge a fit to the other.
"""

import numpy as np

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.execution import parallel
from tightframe_cli.graphs.graph import Graph, with_data

ROUNDS = 4  # rows with equal contents are told apart by their neighbours, up to so many edges away


def scrambled(keys: Indices) -> Indices:
    """The finalizer of SplitMix64, which spreads any difference over all 64 bits."""
    keys = keys.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> np.uint64(31))


def row_keys(counts: Sparse, seed: int) -> Indices:
    """A hash of each row of float32 counts."""
    columns = scrambled(np.arange(counts.shape[1]) + seed % 2**31 * 2**32)

    def keys(rows: slice) -> Indices:
        part = counts[rows]
        return scrambled(with_data(part, np.nan_to_num(part.data, nan=-1).view(np.uint32).astype(np.uint64)) @ columns)

    return np.concatenate(parallel.map_all(keys, parallel.slices(counts.shape[0], 1024)))


def float_keys(table: Floats, seed: int) -> Indices:
    """A hash of each row, to float32's precision."""
    keys: Indices = np.full(len(table), seed % 2**63, np.uint64)
    for column in np.nan_to_num(table, nan=-1).T:
        keys = scrambled(keys ^ (column.astype(np.float32) + 0).view(np.uint32))
    return keys


def shuffled_order(keys: Indices, graph: Graph) -> Indices:
    """The vertices in an order that looks random, yet is set by their keys and their neighbours' keys alone."""
    edges, around = with_data(graph.weights, np.ones(graph.weights.nnz, np.uint64)), keys
    for _ in range(ROUNDS):
        around = scrambled(around ^ scrambled(edges @ around))
    _, which, copies = np.unique(keys, return_inverse=True, return_counts=True)
    return np.argsort(np.where(copies[which] == 1, keys, around), kind="stable")


def thinned(counts: Floats, share: float, rng: np.random.Generator) -> Floats:
    """The counts after each molecule is held out with the chance `share`."""
    kept = counts.copy()

    def draw(item: tuple[slice, np.random.Generator]) -> None:
        whole, stream = np.clip(np.nan_to_num(counts[item[0]]), 0, 2**53).astype(np.int64), item[1]
        held = ((stream.random(len(whole), np.float32) < share) & (whole == 1)).astype(counts.dtype)
        many = np.flatnonzero(whole > 1)
        held[many] = stream.binomial(whole[many], share)  # several times slower than the comparison above
        kept[item[0]] -= held

    pieces = parallel.slices(len(counts), 2**18)
    parallel.map_all(draw, list(zip(pieces, rng.spawn(len(pieces)), strict=True)))
    return kept
