"""`plot series`: some rows of the values and of their result, over the columns."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.commands.comparison import BLOCK, column_names
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.commands.plot.drawing import (
    MOST_PANELS,
    as_dates,
    as_geometry,
    describe_column,
    find_row,
    open_pair,
    save,
)
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.geometry import Geometry, Rows
from tightframe_cli.io.model import Columns
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.io.spelling import is_date
from tightframe_cli.plots.stations import Series, draw_series
from tightframe_cli.plots.style import Colouring, Page

log = logging.getLogger(__name__)

FIELDS = "lower", "upper", "outliers"


def plot_series(
    texts: Sequence[str],
    at: Sequence[str],
    between: Sequence[str] | None,
    axis: Colouring,
    options: GeometryOptions,
    page: Page,
) -> None:
    """`texts` are the geometry, the values and the result. Of `axis`, the label, limits and period are used."""
    if axis.label is not None and page.ylabel is not None:
        raise InputError("--label and --ylabel name the same axis of a series; leave one out")
    if len(at) > MOST_PANELS:
        raise InputError(f"--at can be given up to {MOST_PANELS} times")
    with (
        open_geometry(page.output, options, *texts) as (start, sources),
        open_pair(sources, options.reading, start.rows) as (values, result),
    ):
        if result.count == 1:
            raise InputError(f"{sources[0]} has one column, and a series needs one per time; use plot values")
        times = _times(values)
        span = _span(times, between)
        rows = np.array([_find_station(as_geometry(start.content), result.rows, wanted) for wanted in at] or [0])
        readers = {"readings": values.read, "estimate": result.read}
        readers |= {name: read for name, read in result.fields.items() if name in FIELDS}
        tables = {name: _read_rows(read, rows, span, result.rows.count) for name, read in readers.items()}
    ids = result.rows.ids
    names = [f"row {row + 1}" if ids is None else str(ids[row]) for row in rows]
    if not at:
        log.info("Station: %s, the first of %s; --at picks another", names[0], f"{result.rows.count:,}")
    stations = [Series(name, **{key: table[n] for key, table in tables.items()}) for n, name in enumerate(names)]
    if axis.period:
        stations = [each.on_circle(axis.period, axis.limits[0] if axis.limits else 0) for each in stations]
    elif {"lower", "upper"} <= tables.keys() and (tables["lower"] > tables["upper"]).any():
        raise InputError(f"the intervals in {sources[1]} are those of angles; give their --period, such as 360")
    label = describe_column("", values) if axis.label is None else axis.label
    save(lambda figure: draw_series(figure, times[span], stations, label, axis.limits), page)


def _find_station(geometry: Geometry, rows: Rows, wanted: str) -> int:
    """Its position among `rows`. `X,Y` is the point nearest to there, unless it is an id."""
    points, own = geometry.points, geometry.rows.ids
    try:
        x, y = map(float, wanted.split(","))
    except ValueError:
        return find_row(rows, wanted)
    if points is None or points.shape[1] != 2 or not np.isfinite(x + y) or (own is not None and wanted in own):
        return find_row(rows, wanted)
    east, north = (points - (x, y)).T
    if geometry.lonlat:
        east = ((east + 180) % 360 - 180) * np.cos(np.radians(y))
    nearest = int(np.hypot(east, north).argmin())
    return nearest if own is None or rows.ids is None else find_row(rows, own[nearest])


def _times(columns: Columns) -> NDArray[Any]:
    """Dates or numbers where the columns are times, and otherwise the columns' names or their numbers from 1."""
    if columns.names is None:
        return np.arange(1.0, columns.count + 1) if columns.times is None else columns.times
    names = np.array(column_names(columns), object)
    if columns.times is None:
        return names
    return as_dates(columns.times) if is_date(names[0]) else columns.times


def _span(times: NDArray[Any], between: Sequence[str] | None) -> slice:
    """The columns from the first time to the second. A date includes its whole day, and a month its whole month."""
    if between is None:
        return slice(0, len(times))
    try:
        if times.dtype == object:
            first, last = map(times.tolist().index, between)
            span = slice(first, last + 1)
        elif times.dtype.kind == "M":
            start, end = np.datetime64(between[0]), np.datetime64(between[1])
            span = slice(np.count_nonzero(times < start), np.count_nonzero(times < end + 1))
        else:
            span = slice(np.count_nonzero(times < float(between[0])), np.count_nonzero(times <= float(between[1])))
    except ValueError:
        span = slice(0, 0)
    if span.start >= span.stop:
        first, last = np.datetime_as_string(times[[0, -1]], "auto") if times.dtype.kind == "M" else times[[0, -1]]
        raise InputError(f"--between takes two times in order, within {first},{last}; not {','.join(between)}")
    return span


def _read_rows(read: Callable[[slice], Floats], rows: Indices, span: slice, length: int) -> Floats:
    """(rows, times), from blocks of columns of this `length`."""
    blocks = parallel.slices(span.stop - span.start, BLOCK // length)
    return np.hstack([read(slice(span.start + part.start, span.start + part.stop))[rows] for part in blocks])
