"""Neighbour lists as GeoDa, PySAL and spdep write them (.gal): an area's id and count, then its neighbours' ids."""

from contextlib import ExitStack
from itertools import islice

import numpy as np
from scipy.sparse import coo_array

from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.table import Column, Request, Table


def read_gal(request: Request, stack: ExitStack) -> Table:
    first, _, rest = request.source.path.read_text(request.options.encoding or "utf-8-sig").partition("\n")
    head, words = first.split(), iter(rest.split())  # the head is `COUNT` or `0 COUNT LAYER ID`
    areas = {area: (int(count), [*islice(words, int(count))]) for area, count in zip(words, words, strict=True)}
    numbers = {area: number for number, area in enumerate(areas)}
    pairs = [(numbers[area], numbers[other]) for area, (_, others) in areas.items() for other in others]
    if len(areas) != int(head[len(head) > 1]) or len(pairs) != sum(count for count, _ in areas.values()):
        raise ValueError("it has fewer areas or neighbours than it declares")
    adjacency = coo_array((np.ones(len(pairs)), np.array(pairs, int).reshape(-1, 2).T), shape=(len(areas),) * 2)
    index = Column.of(head[-1] if len(head) > 3 else "", np.array(list(areas), object))
    return Table(len(areas), index=index, geometry=lambda: Geometry(Rows(len(areas)), adjacency=adjacency))
