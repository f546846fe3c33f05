"""What the writers share that add a result to a copy of an input, or put it on the geometry."""

import json
import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tightframe_cli.arrays import Indices
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.geometry import Geometry
from tightframe_cli.io.classes import as_texts, decode, is_text
from tightframe_cli.io.matching import positions
from tightframe_cli.io.model import ResultBlock, ResultHeader, Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.readers.registry import READERS, format_of, open_contents
from tightframe_cli.io.selectors import find, named, some
from tightframe_cli.io.table import Cells, Contents, Purpose, Request, Table

log = logging.getLogger(__name__)

MARKS = ("labelled", "confidence", "suspect", "suggested")  # which every result of `classify` gets
BESIDE = ("_error", "_lower", "_upper", "_rate", "_rate_error", "_outliers")  # what an estimate may come with


class Original(NamedTuple):
    """The input of which the output is a copy."""

    source: Source
    contents: Contents
    part: str  # the selector of the table in it
    table: Table
    order: Indices  # the result's row for each of the table's, or -1

    def geometry(self) -> Any:
        return self.table.geometry and self.table.geometry()


@contextmanager
def open_original(header: ResultHeader, template: Source | None, *formats: str) -> Iterator[Original | None]:
    """The values' file or else the geometry's, if it has one of these formats and the result is for its rows."""
    source = next((each for each in (template, header.geometry_source) if each and format_of(each) in formats), None)
    if source is None or header.places is not None:
        yield None
        return
    purpose: Purpose = "geometry" if source is not template else "values" if header.classes is None else "labels"
    request = Request(replace(source, claimed=()), purpose, InputOptions())
    with open_contents(request) as contents:
        found = find(contents, request)
        order = _order(found.table, header, source, is_values=source is template)
        yield Original(source, contents, found.path, found.table, order)


def _order(table: Table, header: ResultHeader, source: Source, is_values: bool) -> Indices:
    rows = header.rows
    if is_values and header.taken is not None:
        order = np.full(table.length + 1, -1)
        order[header.taken] = np.arange(rows.count)
        return order[:-1]
    for column in filter(None, (named(table.columns, rows.id_name), table.index) if rows.ids is not None else ()):
        order = positions(column.texts, np.asarray(rows.ids), "the result")
        if (order >= 0).sum() == min(table.length, rows.count):
            return order
    if table.length != rows.count:
        raise InputError(f"{source.name} has {table.length:,} rows and the result {rows.count:,}; write CSV instead")
    return np.arange(table.length)


def no_original(format: str, header: ResultHeader) -> InputError:
    what = f"{READERS[format].title} output is a copy of an input"
    cause = "has no room for other places" if header.places else f"must be {READERS[format].title}"
    return InputError(f"{what}, which {cause}; write CSV or HDF5 instead")


def places_of(header: ResultHeader, format: str) -> Geometry:
    """Where the result's rows lie, for an output that is no copy."""
    geometry = header.places or header.geometry
    if not geometry or geometry.points is None or geometry.points.shape not in [(header.rows.count, d) for d in (2, 3)]:
        raise InputError(f"{format} output needs two or three coordinates for each row; write CSV or HDF5 instead")
    return geometry


def layers(header: ResultHeader, block: ResultBlock, order: Indices | None, numeric: bool = False) -> dict[str, Cells]:
    """The block's (rows, width) arrays by their suffixes. In a copy, whose rows `order` gives, the estimate has one.

    Classes are codes. If `numeric`, only those that are text are, and NaN stands for none.
    """
    estimate: Cells = block.estimate
    classes = header.classes
    if numeric and classes is not None:
        estimate = decode(estimate, np.arange(float(len(classes))) if is_text(classes) else classes)
    arrays = {"" if order is None else "_denoised" if classes is None else "_predicted": estimate}
    arrays |= {f"_{name}": array for name in (*header.shown, *MARKS) if (array := getattr(block, name)) is not None}
    if block.scores is not None and classes is not None:
        arrays |= {f"_score_{name}": block.scores[:, :, n] for n, name in enumerate(as_texts(classes))}
    if order is not None and not np.array_equal(order, np.arange(len(estimate))):
        for suffix, array in arrays.items():
            arrays[suffix] = array[order]
            arrays[suffix][order < 0] = {"f": np.nan, "b": False}.get(array.dtype.kind, -1)
    return arrays


def text_classes(header: ResultHeader) -> list[str]:
    return list(header.classes) if header.classes is not None and is_text(header.classes) else []


def result_columns(header: ResultHeader, blocks: Iterable[ResultBlock], order: Indices | None) -> dict[str, Cells]:
    """Each column of the result by its name, with classes for their codes."""
    size = 16 * header.rows.count * header.count * (1 + len(header.shown))
    require_memory(size, "a table of all the columns", "write HDF5 (-o result.h5)")
    names, columns = iter(header.column_names()), dict[str, Cells]()
    for block in blocks:
        own = [next(names) for _ in block.estimate.T]
        for number, (suffix, array) in enumerate(layers(header, block, order).items()):
            cells = array if number else decode(array, header.classes)
            columns |= {name + suffix: column for name, column in zip(own, cells.T, strict=True)}
    return columns


def set_aside(written: Collection[str], present: Collection[str]) -> dict[str, str]:
    """New names for what lies beside an earlier estimate and is not written again, lest it pass for the new one's.

    Nothing is dropped, since such a column may be the user's own.
    """
    renamed = {}
    again = [name.removesuffix("_denoised") for name in written if name.endswith("_denoised") and name in present]
    for old in (name + suffix for name in again for suffix in BESIDE):
        if old in present and old not in written:
            renamed[old] = f"earlier_{old}"
            while renamed[old] in present:
                renamed[old] = f"earlier_{renamed[old]}"
    if renamed:
        log.warning("the input's estimate is replaced, so in the copy %s", some(map(" is ".join, renamed.items())))
    return renamed


def warn_of_replaced(names: Iterable[str]) -> None:
    if listed := ", ".join(names):
        log.warning("the copy's %s replaces the input's", listed)


def options_text(header: ResultHeader) -> str:
    return json.dumps(dict(header.options), sort_keys=True, default=str)
