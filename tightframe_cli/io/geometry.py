"""Points, an adjacency matrix or a mesh from a user's file."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array

from tightframe_cli import names
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.assembly import assemble, key_of
from tightframe_cli.io.cells import fill_codes, place
from tightframe_cli.io.columns import cell_place, is_result, reader
from tightframe_cli.io.damage import reading
from tightframe_cli.io.edges import check_weights, is_edge_list, read_edges
from tightframe_cli.io.ids import check_ids
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import GeometryKind, InputOptions
from tightframe_cli.io.readers.registry import format_of, open_contents
from tightframe_cli.io.roles import Roles
from tightframe_cli.io.selectors import Found, find, patterns_of, some
from tightframe_cli.io.store.own_result import stored_fields
from tightframe_cli.io.stores import REMEDY, Compressed
from tightframe_cli.io.table import Request, Table

log = logging.getLogger(__name__)

EDGE_EXTENSIONS = (".edges", ".edgelist", ".edges.gz", ".edgelist.gz")
WIDE = 10  # with so many times more columns than rows, a matrix is likelier transposed than not


def read_geometry(
    source: Source, options: InputOptions, values: Source | None = None, axes: Sequence[str] | None = None
) -> Geometry:
    """The geometry in a file. A look at the `values` settles which axis is which, and which column has the ids.

    Without a selector, a table that has all of `axes` gives those columns.
    """
    if options.encoding and axes is None and all(format_of(file) != "text" for file in (source, values) if file):
        raise InputError(f"--encoding has no effect on {source.name}, which is not text; leave it out")
    with ExitStack() as stack, reading(source.name):
        theirs, other = _look_at(Request(values, "values", options), source, stack) if values else (None, None)
        shared = values and values.path == source.path
        header = theirs.table.titles() if theirs and not theirs.table.matrix and theirs.table.named else ()
        request = Request(source, "geometry", options, other, header)
        if options.as_ == GeometryKind.EDGES or (not options.as_ and source.name.lower().endswith(EDGE_EXTENSIONS)):
            return read_edges(request, is_alone=not values)
        if not source.selector and is_result(source) and "points" not in stored_fields(source):
            raise InputError(f"{source} is a result without places; give the points or the graph as GEOMETRY")
        found = _placing(theirs, source) if shared else None
        found = found or find(stack.enter_context(open_contents(request)), request)
        if not options.as_ and is_edge_list(found):
            return read_edges(request, is_alone=not values)
        if axes and not (found.columns or found.table.geometry) and all(found.picked_by(axis) for axis in axes):
            found = replace(found, columns=",".join(f'"{axis}"' for axis in axes))
        estimated = found.picked_by(theirs.columns) if shared and theirs and theirs.path == found.path else []
        if found.table.geometry and not found.columns:
            geometry = _given(found, request, estimated)
        else:
            table = _oriented(assemble(found, request, estimated), theirs.table if theirs else None, request)
            geometry = _from_matrix(table, found, request)
    has_id = geometry.rows.ids is not None and names.plain(geometry.rows.id_name) == names.plain(options.id or "")
    if options.id and not values and axes is None and not has_id:
        raise InputError(f"{source.name} has no column {options.id!r} for --id; `tightframe info` lists what it has")
    if options.time and not values and geometry.rows.count == found.table.length:
        raise InputError(f"--time has no effect on {source}, which is no long table; leave it out")
    if not shared:
        source.memo.clear()
    return _placed(geometry, request)


def _look_at(request: Request, source: Source, stack: ExitStack) -> tuple[Found | None, Rows | None]:
    """The table of the values or labels, and its rows. What is wrong with it is reported when it is opened."""
    for asked in (request, replace(request, purpose="labels")):
        with suppress(InputError), reading(request.source.name):
            table = (found := find(stack.enter_context(open_contents(asked)), asked)).table
            if table.matrix or (request.source.path == source.path and not found.path):
                rows = replace(table, index=key_of(found, asked)).rows
            else:
                rows = Roles(found, asked).likely_rows()
            return found, rows if table.certain else replace(rows, count=0)
    return None, None


def _placing(values: Found | None, source: Source) -> Found | None:
    """The values' own table, if its format places the rows, and GEOMETRY selects nothing else."""
    if not (values and values.table.geometry and (values.table.matrix or not source.selector)):
        return None
    selected = sorted(map(names.plain, patterns_of(source.selector or "")))
    is_same = not selected or selected == sorted(map(names.plain, values.table.geometry().axes))
    return replace(values, columns=None) if is_same else None


def _given(found: Found, request: Request, estimated: Sequence[str]) -> Geometry:
    """The geometry that the format defines. Coordinates that are being estimated are not used."""
    assert found.table.geometry
    geometry, source = found.table.geometry(), request.source
    check_ids(key := key_of(found, request), source.name)
    geometry = replace(geometry, rows=replace(found.table, index=key).rows)
    if geometry.adjacency is not None:
        check_weights(geometry.adjacency.data, lambda entry: f"{source}, edge {entry + 1}")
    if request.options.as_ == GeometryKind.POINTS and geometry.points is not None:
        geometry = replace(geometry, adjacency=None)
    kept = [number for number, axis in enumerate(geometry.axes) if axis not in estimated]
    if geometry.points is not None and len(kept) < len(geometry.axes) and (kept or geometry.adjacency is not None):
        points, axes = geometry.points[:, kept] if kept else None, tuple(geometry.axes[number] for number in kept)
        geometry = replace(geometry, points=points, axes=axes, lonlat=False, shapes=geometry.shapes if kept else None)
    ids = f"; ids: {key.name or 'row names'}" if key else ""
    log.info("Coordinates: %s%s (%s)", some(geometry.axes) or found.path or "none", ids, source.name)
    return geometry


def _oriented(table: Table, values: Table | None, request: Request) -> Table:
    """With a row for each point. Only --transpose and HDF5, which R writes transposed, turn both inputs."""
    source, options, rows, columns = request.source, request.options, table.length, table.count
    require_memory(16 * (rows + columns), f"{source}, of shape ({rows}, {columns}),", REMEDY)
    length = values.length if values else None
    may_turn = values and not values.flat and (options.transpose or (values.matrix and values.is_bare))
    width = values.count if values and may_turn else None
    fits, fits_turned = rows in (length, width), columns in (length, width)
    if options.transpose:
        if not table.flat and ((fits_turned or not fits) if table.is_bare else not values):
            return table.turned()
        if values and (values.flat or values.count == 1 or (rows == length != width and values.is_bare)):
            raise InputError(f"--transpose has no effect on {source} and the values; leave it out")
        return table
    if not table.is_bare:
        return table
    if table.unmarked:
        either = (fits and fits_turned and columns > max(rows, 3)) or (not values and columns > WIDE * rows)
        if (either and not options.as_) or (fits_turned and not fits and length == width):
            raise InputError(
                f"{source} has the shape ({rows}, {columns}), and nothing tells which axis runs over the points; give "
                "--transpose if it is the second, as R writes it" + ", or --as points if it is the first" * either
            )
    both = values and table.unmarked and values.unmarked and columns > rows
    if not fits and (columns == length or (columns == width and both)):
        log.info("Turned: %s has a column for each point", source)
        return table.turned()
    return table


def _from_matrix(table: Table, found: Found, request: Request) -> Geometry:
    source, kind, name = request.source, request.options.as_, found.path.rpartition("/")[2]
    is_square, is_sparse = table.length == table.count, isinstance(table.matrix, Compressed)
    if found.table.matrix and not source.selector and found.path not in ("", "points", "adjacency"):
        log.info("Coordinates: %s (%s)", found.path, source.name)
    if kind is None and is_square and name.endswith("distances"):
        raise InputError(f"{source} holds distances, and weights must grow with likeness; select the connectivities")
    is_named = kind is None and not found.columns and name in ("adjacency", "connectivities")
    if kind == GeometryKind.ADJACENCY or is_named or (kind is None and is_square and is_sparse and name != "points"):
        if not is_square:
            raise InputError(f"{source} has the shape ({table.length}, {table.count}), but an adjacency is square")
        return Geometry(table.rows, adjacency=_adjacency(table, request))
    points = reader(table, request)(slice(None))
    is_open = kind is None and name != "points" and not found.columns and is_square and len(points) > 1
    if is_open and np.allclose(points, points.T, rtol=1e-6, atol=0):
        raise InputError(f"{source} is square and symmetric; say what it is with --as adjacency or --as points")
    axes = () if table.names is None else tuple(table.names)
    if axes and names.axes(axes):
        points[fill_codes(points, request.options.keep) & (points < 0)] = np.nan
    if (order := names.lon_lat(axes)) and len(axes) == 2:
        return Geometry(table.rows, points.take(order, axis=1), lonlat=True, axes=tuple(axes[n] for n in order))
    if order:
        log.warning("%s: beside other coordinates, degrees count as plain numbers", source)
    embedded = found.path.startswith("obsm/") and "spatial" not in name
    return Geometry(table.rows, points, axes=axes, unit=table.unit, embedded=embedded)


def _adjacency(table: Table, request: Request) -> coo_array:
    if isinstance(table.matrix, Compressed):
        require_memory(48 * len(table.matrix.data), f"reading {request.source}", REMEDY)
        adjacency = table.matrix.whole().tocoo().astype(np.float64)
    else:
        cells, ids = reader(table, request)(slice(None)), table.rows.ids
        numbers = {name: number for number, name in enumerate(table.titles())}
        if ids is not None and table.names is not None and len(numbers) == len(ids) and numbers.keys() == set(ids):
            cells = cells[:, [numbers[name] for name in ids]]
        adjacency = coo_array(cells)
    check_weights(adjacency.data, lambda entry: cell_place(table, adjacency.row[entry], adjacency.col[entry], request))
    return adjacency


def _placed(geometry: Geometry, request: Request) -> Geometry:
    """Without the rows that lack coordinates, if ids can show that no value needs them."""
    points, rows, other = geometry.points, geometry.rows, request.other
    if points is None or (kept := np.isfinite(points).all(axis=1)).all():
        return geometry
    if rows.ids is None or other is None or other.ids is None or np.isinf(points).any() or not kept.any():
        row, column = np.argwhere(~np.isfinite(points))[0]
        problem = "missing" if np.isnan(points[row, column]) else "infinite"
        where = place(rows.ids, row, geometry.axes[column] if geometry.axes else column + 1, request)
        raise InputError(f"{where}: the coordinate is {problem}; mend the row or remove it")
    log.warning(
        "%s: left out %d row(s) without coordinates: %s", request.source, np.sum(~kept), some(rows.ids[~kept], 5)
    )
    rows = replace(rows, count=int(kept.sum()), ids=rows.ids[kept], unplaced=tuple(rows.ids[~kept]))
    adjacency = None if geometry.adjacency is None else geometry.adjacency.tocsr()[kept][:, kept].tocoo()
    shapes = geometry.shapes[kept] if np.ndim(geometry.shapes) == 1 else None
    return replace(geometry, rows=rows, points=points[kept], adjacency=adjacency, shapes=shapes)
