"""Points, an adjacency matrix or a mesh from a user's file."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array

from tightframe_cli.arrays import Floats
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io import names
from tightframe_cli.io.columns import peek
from tightframe_cli.io.damage import reading
from tightframe_cli.io.edges import check_weights, read_edges
from tightframe_cli.io.items import Item, Table
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import GeometryKind, InputOptions
from tightframe_cli.io.readers.formats import forget_text, format_of, open_item
from tightframe_cli.io.readings import choose
from tightframe_cli.io.selectors import find, patterns_of
from tightframe_cli.io.sheets import Request, Sheet
from tightframe_cli.io.stores import REMEDY, Compressed

logger = logging.getLogger(__name__)

EDGE_EXTENSIONS = (".edges", ".edgelist")
WIDE = 10  # with so many times more columns than rows, a matrix is likelier transposed than not


def read_geometry(source: Source, options: InputOptions, values: Source | None = None) -> Geometry:
    """The geometry in a user's file. A look at the `values` settles which axis is which, and which column has ids."""
    if options.encoding and all(format_of(file) != "text" for file in (source, values) if file):
        raise InputError(f"--encoding has no effect on {source.name}, which is not text; leave it out")
    try:
        is_named = Path(source.name).suffix.lower() in EDGE_EXTENSIONS
        if options.as_ != GeometryKind.EDGES and (options.as_ or not is_named):
            with open_item(source, "geometry", options) as root:
                if options.as_ or not _is_edge_list(root, source):
                    return _from_sheet(_sheet(root, source, options, values))
        if options.id and not values:
            raise InputError("--id has no effect on an edge list; give it with the values")
        return read_edges(source, options)
    finally:
        if values is None or format_of(values) != "text":
            forget_text()


def _is_edge_list(root: Item, source: Source) -> bool:
    with reading(source.name):
        found = find(root, source, "geometry")
    titles = [column.name for column in found.item.columns] if isinstance(found.item, Table) else []
    titles = patterns_of(found.columns) if found.columns else titles
    has_axes = names.lon_lat(titles) or names.x_y_z(titles)
    return found.path.rpartition("/")[2] in ("edges", "edge_index") or bool(names.edge_ends(titles) and not has_axes)


def _sheet(root: Item, source: Source, options: InputOptions, values: Source | None) -> Sheet:
    glimpse = peek(values, options) if values else None
    other, lengths, may_turn = (
        (glimpse.rows, glimpse.lengths, glimpse.may_turn) if glimpse else (None, frozenset(), False)
    )
    key = glimpse.key if glimpse and values and values.path != source.path and not options.id else None
    request = Request(source, "geometry", options, key or other)
    sheet = choose(root, request, lambda sheet: not lengths or sheet.rows.count in lengths)
    if not sheet.matrix.flat and _needs_turning(sheet, lengths, square=may_turn and len(lengths) == 1):
        sheet = sheet.transpose()
    elif options.transpose and values and other and not may_turn:
        raise InputError(f"--transpose has no effect on {source} and {values}; leave it out")
    sheet.check_id(required=values is None, expected=other is not None and other.ids is not None)
    sheet.tell()
    return sheet


def _needs_turning(sheet: Sheet, lengths: frozenset[int], square: bool) -> bool:
    """Whether the points run along the second axis. `lengths` are the numbers of rows that the values can have."""
    source, options = sheet.request.source, sheet.request.options
    rows, columns = sheet.matrix.store.shape
    if not sheet.is_bare:
        return options.transpose and not lengths and sheet.request.other is None
    as_it_is, turned = rows in lengths, columns in lengths
    if options.transpose:
        return turned or not as_it_is
    if sheet.matrix.unmarked:
        either = (as_it_is and turned and columns > max(rows, 3)) or (not lengths and columns > WIDE * rows)
        if (either and not options.as_) or (turned and not as_it_is and square):
            raise InputError(
                f"{source} has the shape ({rows}, {columns}), and nothing tells which axis runs over the points; "
                "give --transpose if it is the second, as R writes it"
                + (", or --as points if it is the first" * either)
            )
    return turned and not as_it_is


def _from_sheet(sheet: Sheet) -> Geometry:
    source, kind = sheet.request.source, sheet.request.options.as_
    store, name = sheet.matrix.store, sheet.found.path.rpartition("/")[2]
    is_square, is_sparse = store.shape[0] == store.shape[1], isinstance(store, Compressed)
    if kind is None and is_square and name.endswith("distances"):
        raise InputError(f"{source} holds distances, and weights must grow with likeness; select the connectivities")
    is_named = kind is None and not sheet.found.columns and name in ("adjacency", "connectivities")
    if kind == GeometryKind.ADJACENCY or is_named or (kind is None and is_square and is_sparse and name != "points"):
        if not is_square:
            raise InputError(f"{source} has the shape {store.shape}, but an adjacency matrix is square")
        return Geometry(sheet.rows, adjacency=_adjacency(sheet))

    points = sheet.cells(slice(None))
    is_open = kind is None and name != "points" and not sheet.found.columns and is_square and len(points) > 1
    if is_open and np.allclose(points, points.T, rtol=1e-6, atol=0):
        raise InputError(f"{source} is square and symmetric; say what it is with --as adjacency or --as points")
    if not (finite := np.isfinite(points)).all():
        row, column = np.argwhere(~finite)[0]
        problem = "missing" if np.isnan(points[row, column]) else "infinite"
        raise InputError(f"{sheet.place(row, column)}: the coordinate is {problem}; mend the row or remove it")
    geometry = Geometry(sheet.rows, points)
    if sheet.names is not None and (order := names.lon_lat(list(sheet.names))):
        if sheet.count == 2:
            geometry = replace(geometry, points=np.ascontiguousarray(points[:, order]), lonlat=True)
        else:
            logger.warning("%s: beside other coordinates, degrees count as plain numbers", source)
    if isinstance(table := sheet.found.item, Table) and table.sides and not (kind or sheet.found.columns):
        with reading(source.name):
            sides = table.sides()
            sides = np.sort(np.ravel_multi_index(np.sort(sides, axis=1).T, (len(points),) * 2))
        sides = sides[np.diff(sides, prepend=-1) > 0]  # `np.unique` would hash them, which takes ten times as long
        geometry = replace(geometry, adjacency=_undirected(*np.divmod(sides, len(points)), len(points)))
    return geometry


def _undirected(first: Floats, second: Floats, count: int) -> coo_array:
    ends = (np.concatenate([first, second]), np.concatenate([second, first]))
    return coo_array((np.ones(len(ends[0])), ends), shape=(count, count))


def _adjacency(sheet: Sheet) -> coo_array:
    source, store, rows = sheet.request.source, sheet.matrix.store, sheet.rows
    if isinstance(store, Compressed):
        require_memory(48 * len(store.data), f"reading {source}", REMEDY)
        with reading(source.name), np.errstate(invalid="ignore"):
            adjacency = store.entries(0, rows.count).astype(np.float64)
    else:
        adjacency = coo_array(sheet.cells(slice(None))[:, _column_order(sheet.names, rows)])
    check_weights(adjacency.data, lambda entry: sheet.place(adjacency.row[entry], adjacency.col[entry]))
    return adjacency


def _column_order(titles: Floats | None, rows: Rows) -> slice | list[int]:
    """The columns of a table in the order of its rows, if both have the same names."""
    if titles is None or rows.ids is None or len(place := {t: n for n, t in enumerate(titles)}) < rows.count:
        return slice(None)
    return [place[name] for name in rows.ids] if place.keys() == set(rows.ids) else slice(None)
