"""What the plot commands share: the scene of a geometry, the column and the row to show, and the file."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.comparison import aligned, column_names, narrowed
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Rows, Stage
from tightframe_cli.io.atomic import atomic_output
from tightframe_cli.io.inputs import open_columns
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.spelling import is_date
from tightframe_cli.options import Metric
from tightframe_cli.plots import canvas
from tightframe_cli.plots.scene import Scene, scene_of_geometry, scene_of_graph
from tightframe_cli.plots.style import Page, Viewpoint

log = logging.getLogger(__name__)

MOST_PANELS = 16


def save(draw: Callable[[canvas.Canvas], None], page: Page) -> None:
    with atomic_output(page.output) as path:
        canvas.save(draw, path, page)


def as_geometry(content: Geometry | Stage) -> Geometry:
    """Of a graph or frame file, the points that it keeps."""
    if isinstance(content, Geometry):
        return content
    graph = content.graph.content
    points = None if graph.points is None else graph.points.take(graph.vertex_of_row, axis=0)
    return Geometry(content.rows, points, None, graph.metric == Metric.HAVERSINE, content.axes, content.unit)


def find_scene(start: Builder, viewpoint: Viewpoint, stage: Stage | None = None) -> Scene:
    geometry = as_geometry(start.content)
    if geometry.points is not None and not viewpoint.unroll:
        if not geometry.axes and (key := re.search(r"::obsm/(?:X_)?(\w+)$", str(start.source))):
            geometry = replace(geometry, axes=(f"{key[1]} 1", f"{key[1]} 2"))
        return scene_of_geometry(geometry, viewpoint.view)
    if viewpoint.view:
        raise InputError("--view has no effect on the flat layout of a graph; leave it out")
    return scene_of_graph((stage or start.build((), "plot")).graph.content)


@contextmanager
def open_estimates(source: Source, options: InputOptions, rows: Rows) -> Iterator[Columns]:
    with open_columns(source, "estimate", options, rows) as result:
        if result.classes is not None:
            raise InputError(f"{source} holds classes; use plot classes")
        yield result


@contextmanager
def open_pair(sources: Sequence[Source], options: InputOptions, rows: Rows) -> Iterator[tuple[Columns, Columns]]:
    """The values and their result, with the same rows and columns."""
    with (
        open_columns(sources[0], "values", options, rows) as values,
        open_estimates(sources[1], options, rows) as result,
    ):
        if result.rows.count > max(rows.count, values.rows.count):
            raise InputError(
                f"{sources[1]} has {result.rows.count:,} rows, more than the geometry; "
                "if it is a result of --at or --grid, draw it with plot map"
            )
        result, _ = narrowed(result, values)
        if values.count == 1 < result.count:
            raise InputError(
                f"{sources[1]} has {result.count:,} columns, and none is named as {sources[0]} is; "
                "give the same values as to denoise, and pick one with --column"
            )
        named = values if values.count == result.count and (result.count == 1 or result.names is None) else result
        times = values.times if named.times is None and values.count == result.count else named.times
        yield replace(aligned(values, result), names=named.names, times=times), result


def choose_column(columns: Columns, wanted: str | None) -> tuple[str, slice]:
    """By name, by date, or else by number from 1. Returns its name, which is empty for a lone unnamed column."""
    names = column_names(columns)
    number = 0 if wanted is None else _find_column(names, columns.times, wanted)
    if number is None:
        folded = {name.casefold(): name for name in names}
        near = [folded[name] for name in get_close_matches(str(wanted).casefold(), folded)] or names[:5]
        known = ", ".join(near) + ", ..." * (len(names) > len(near))
        raise InputError(f"{columns.origin} has no column {wanted}; give --column one of {known}")
    if wanted is None and len(names) > 1:
        log.info("Column: %s, the first of %s; --column picks another", names[0], f"{len(names):,}")
    name = names[number] if columns.names is not None else f"column {number + 1}" * (len(names) > 1)
    return name, slice(number, number + 1)


def describe_column(name: str, columns: Columns) -> str:
    """What a column holds, with its unit. In a series the name is a time, and the quantity is named elsewhere."""
    if name and columns.times is None:
        return canvas.with_unit(name, columns.unit)
    selector = columns.origin.partition("::")[2]
    quantity = (columns.layout and columns.layout.value_name) or (selector if selector.isidentifier() else "value")
    return canvas.with_unit(quantity, columns.unit)


def dated(page: Page, name: str, columns: Columns) -> Page:
    """With the column's time as its title, unless it has another."""
    return replace(page, title=name) if name and columns.times is not None and page.title is None else page


def as_dates(days: Floats) -> NDArray[np.datetime64]:
    """From days since 1970."""
    return np.round(days * 86_400_000).astype("datetime64[ms]")


def find_row(rows: Rows, wanted: str) -> int:
    """By id where there are ids, and otherwise by number from 1."""
    if rows.ids is not None and wanted in (ids := rows.ids.tolist()):
        return int(ids.index(wanted))
    if rows.ids is None and (row := _from_one(wanted, rows.count)) is not None:
        return row
    allowed = f"a row from 1 to {rows.count:,}" if rows.ids is None else f"an id, such as {rows.ids[0]}"
    raise InputError(f"--at must be {allowed}, not {wanted}")


def within(numbers: Sequence[int], first: int, stop: int, option: str) -> Sequence[int]:
    """The numbers of the panels that an option asks for, if they exist."""
    if len(numbers) > MOST_PANELS or not first <= min(numbers) <= max(numbers) < stop:
        raise InputError(f"{option} takes up to {MOST_PANELS} numbers from {first} to {stop - 1:,}")
    return numbers


def _find_column(names: list[str], times: Floats | None, wanted: str) -> int | None:
    if wanted in names:
        return names.index(wanted)
    if times is not None and is_date(wanted) and is_date(names[0]):
        with suppress(ValueError):
            return int(np.flatnonzero(as_dates(times) == np.datetime64(wanted)).item())
    return _from_one(wanted, len(names))


def _from_one(text: str, count: int) -> int | None:
    return int(text) - 1 if text.isdecimal() and len(text) < 19 and 1 <= int(text) <= count else None
