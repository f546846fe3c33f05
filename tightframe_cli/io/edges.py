"""Edge lists: two columns of vertices, and perhaps one of weights."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array

from tightframe_cli import names
from tightframe_cli.arrays import Floats, Indices, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.cells import column_cells, without
from tightframe_cli.io.classes import as_texts, classes_of, encode, is_text, is_whole
from tightframe_cli.io.ids import is_counter
from tightframe_cli.io.model import Source
from tightframe_cli.io.readers.registry import open_contents
from tightframe_cli.io.selectors import Found, find, patterns_of, pick, some
from tightframe_cli.io.spelling import is_wordy
from tightframe_cli.io.table import Cells, Column, Request, Table


def is_edge_list(found: Found) -> bool:
    titles = patterns_of(found.columns) if found.columns else [] if found.table.matrix else found.table.titles()
    by_header = names.edge_ends(titles) and not (names.axes(titles) or found.table.geometry)
    return found.path.rpartition("/")[2] in ("edges", "edge_index") or bool(by_header)


def read_edges(request: Request, is_alone: bool) -> Geometry:
    """The vertices are sorted, so that the order of the edges does not matter."""
    source, request = request.source, replace(request, purpose="edges")
    if is_alone and (option := "--id" if request.options.id else request.options.time and "--time"):
        raise InputError(f"{option} has no effect on an edge list; give it with the values")
    with open_contents(request) as contents:
        found = find(contents, replace(request, options=replace(request.options, id=None)))
        table = replace(found.table, index=None)
        if table.matrix and table.length in (2, 3) and table.count > 3:  # as R and PyTorch Geometric store edges
            table = table.turned()
        columns = table.split()
        picked = [columns[number] for number in pick(table, found.columns, source.name)] if found.columns else None
        if len(columns := picked or _usual_columns(table, source)) not in (2, 3):
            raise InputError(f"{source} has {len(columns)} column(s); an edge list has two of vertices, then weights")
        for column in columns[:2]:
            if not is_text(cells := column.read()) and not is_whole(cells[~np.isnan(cells)]):
                raise InputError(f"{source}: the column {column.name} has decimals; select two columns of vertices")
        ids, codes = _vertices([column.as_written() for column in columns[:2]], source)
        weights = column_cells(columns[2], table, request) if columns[2:] else np.ones(table.length)
    source.memo.clear()
    check_weights(without(weights, request.options.missing), lambda row: f"{source}, row {row + 1}")
    adjacency = coo_array((weights, tuple(codes.reshape(2, -1))), shape=(len(ids), len(ids)))
    return Geometry(Rows(len(ids), ids, from_edges=True), adjacency=adjacency)


def check_weights(weights: Floats, place: Callable[[int], str]) -> None:
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        weight = "missing" if np.isnan(weights[bad[0]]) else f"{weights[bad[0]]:g}"
        raise InputError(f"{place(bad[0])}: the weight is {weight}, but weights must be finite and not negative")


def _usual_columns(table: Table, source: Source) -> list[Column]:
    columns, named = table.split(), table.named and not table.matrix
    is_id = names.is_always_id(columns[0].name) or names.is_row_number(columns[0].name)
    if len(columns) > 2 and is_id and is_counter(columns[0].read()):
        del columns[0]
    if len(columns) < 2:
        return columns
    ends = names.edge_ends([column.name for column in columns]) or [0, 1]
    rest = [column for number, column in enumerate(columns) if number not in ends and not column.problem]
    weights = [column for column in rest if names.WEIGHTS & set(names.words(column.name)[-1:])]
    if len(weights) != 1:
        rest = [column for column in rest if not is_wordy(column.read())]
        weights = rest = [column for column in rest if not names.is_always_id(column.name)]
        if len(rest) > 1 or (rest and named):
            both = f"{source}{'/' if source.selector else '::'}{columns[ends[0]].name},{columns[ends[1]].name}"
            raise InputError(
                f"{source}: it is not clear whether {some(column.name for column in rest)} is a weight; "
                f"select {both},{rest[0].name} if so, or {both} for equal weights"
            )
    return [columns[end] for end in ends] + weights


def _vertices(ends: list[Cells], source: Source) -> tuple[Texts, Indices]:
    """The vertices' ids, and the position among them of each first end and then of each second end."""
    if all(map(is_whole, ends)):
        numbers, places = np.unique(np.concatenate(ends), return_inverse=True)
        return as_texts(numbers), places
    cells = np.concatenate([as_texts(end) for end in ends])
    if (empty := np.flatnonzero(cells == "")).size:
        raise InputError(f"{source}, row {empty[0] % len(ends[0]) + 1}: an end of the edge is missing; mend the row")
    ids = classes_of(cells)
    if all(cell.isdecimal() for cell in ids):
        ids = np.array(sorted(ids, key=int), dtype=object)
    codes = encode(cells, ids)
    if (floats := _spelled_as_floats(ids)) is not None:
        numbers, places = np.unique(floats, return_inverse=True)
        return as_texts(numbers), places[codes]
    return ids, codes


def _spelled_as_floats(ids: Texts) -> Floats | None:
    """Whole numbers written as `numpy.savetxt`, MATLAB and pandas write floats, such as 3.000e+00, 3E+00 and 3.0."""
    is_spelled = any("." in cell for cell in ids) or all("e+" in cell.lower() for cell in ids)
    try:
        numbers = np.array([float(cell) for cell in ids]) if is_spelled else None
    except ValueError:
        return None
    return numbers if numbers is not None and is_whole(numbers) else None
