"""Weak edges between the parts of a graph whose points lie in separate lines or clumps.

All the nearest neighbours of a point in a borehole lie in that borehole. Bridges join it to the boreholes around it
as the rungs of a ladder do, and a clump to the clumps that it faces.
"""

import numpy as np
import scipy.sparse as sp

from tightframe_cli.arrays import Floats, Indices, Sparse
from tightframe_cli.graphs.neighbours import nearest_among

WEIGHT = 0.02  # beside 1/4 to 1 for a nearest neighbour: enough to carry a fill, and too little to blur a line
SPACING = 2  # every so many vertices may be the end of a bridge
MOST_ENDS = 2**15
DETOUR = 2.0  # a bridge is at most so many times as long as the shortest one from its vertex


def bridges(points: Floats, components: Indices) -> Sparse:
    """Symmetric weights (n, n) of edges between different `components` that together make them one."""
    n, by_component = len(points), np.argsort(components, kind="stable")
    firsts = np.searchsorted(components[by_component], np.arange(components.max() + 1))
    ends = np.union1d(by_component[:: max(SPACING, n // MOST_ENDS)], by_component[firsts])
    found, groups = [], components[ends]
    while groups.max():  # as in Borůvka's algorithm, each round at least halves the groups
        start, end = _across(points[ends], groups)
        found.append((ends[start], ends[end]))
        joined = sp.csr_array((np.ones(len(start)), (groups[start], groups[end])), shape=(groups.max() + 1,) * 2)
        groups = sp.csgraph.connected_components(joined, directed=False)[1][groups]
    start, end = np.hstack(found).astype(np.int32)
    directed = sp.csr_array((np.ones(len(start)), (start, end)), shape=(n, n))
    return WEIGHT * (directed + directed.T).sign()


def _across(points: Floats, groups: Indices) -> tuple[Indices, Indices]:
    """Pairs of near points in different groups. Each point receives at most one from each group: the shortest.

    Two groups differ in some bit of their numbers. So splitting by each bit in turn finds every point's nearest one
    in another group, and often those in the next groups too.
    """
    nearest = np.empty((int(groups.max()).bit_length(), len(points)), np.intp)
    for place, found in enumerate(nearest):
        is_set = groups >> place & 1 == 1
        for here, there in (is_set, ~is_set), (~is_set, is_set):
            found[here] = np.flatnonzero(there)[nearest_among(points[there], points[here], 1)[:, 0]]
    lengths = np.linalg.norm(points[nearest] - points, axis=2)
    bit, start = np.nonzero(lengths <= DETOUR * lengths.min(axis=0))
    ranked = np.argsort(lengths[bit, start], kind="stable")
    start, end = start[ranked], nearest[bit, start][ranked]
    shortest = np.unique(end * (int(groups.max()) + 1) + groups[start], return_index=True)[1]
    return start[shortest], end[shortest]
