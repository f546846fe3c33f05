"""A result beside its truth, with the rows joined and the columns paired."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.inputs import match_rows, open_columns
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.table import Cells

log = logging.getLogger(__name__)

BLOCK = 2**22  # numbers read at once


@dataclass(frozen=True)
class Comparison:
    """`truth` has the rows and the columns of `result`, which has these `numbers` among the columns of `source`."""

    source: Source
    result: Columns
    truth: Columns
    numbers: Indices

    def blocks(self, label: str) -> Iterator[slice]:
        blocks = parallel.slices(self.result.count, BLOCK // self.result.rows.count)
        return parallel.tracked(blocks, len(blocks), label)


@contextmanager
def open_comparison(
    result: Source, truth: Source, options: InputOptions, as_classes: bool = False
) -> Iterator[Comparison]:
    with (
        open_columns(result, "estimate", replace(options, transpose=False), None, as_classes) as found,
        open_columns(truth, "truth", timed(options, found), found.rows, found.classes is not None) as known,
    ):
        found, numbers = narrowed(found, known)
        yield Comparison(result, found, aligned(known, found), numbers)


def timed(options: InputOptions, model: Columns) -> InputOptions:
    """A table with the model's column of times is a long one, even if no station has two rows in it."""
    return replace(options, time=options.time or (model.layout.time_name if model.layout else None))


def narrowed(result: Columns, wanted: Columns) -> tuple[Columns, Indices]:
    """If `result` has all the names of `wanted`, and more, only those columns; and their numbers."""
    own, names = _numbers_by_name(result), _numbers_by_name(wanted)
    if not (names and names.keys() < own.keys()):
        return result, np.arange(result.count)
    numbers = np.array([own[name] for name in names])
    read, labelled = _picking(result.read, numbers), result.labelled and _picking(result.labelled, numbers)
    fields = {name: _picking(field, numbers) for name, field in result.fields.items()}
    result = replace(result, read=read, labelled=labelled, fields=fields, names=np.array([*names], object))
    return replace(result, count=len(numbers), times=None if result.times is None else result.times[numbers]), numbers


def aligned(columns: Columns, model: Columns) -> Columns:
    """`columns` in the shape of `model`. Of two series, times that `columns` lacks are missing."""
    if columns.times is not None and model.times is not None and np.isin(columns.times, model.times).any():
        places = np.searchsorted(columns.times, model.times).clip(max=columns.count - 1)
        known, picked = columns.times[places] == model.times, _picking(reader_by_row(model.rows, columns), places)
        if (unused := columns.count - known.sum()) > 0:
            log.warning("%s: %d of its times are not in %s, and are left out", columns.origin, unused, model.origin)
        absent = np.nan if columns.classes is None else -1
        return replace(
            model,
            classes=columns.classes,
            origin=columns.origin,
            read=lambda part: np.where(known[part], picked(part), absent),
        )
    read = _picking(reader_by_row(model.rows, columns), _paired(columns, model))
    return replace(columns, rows=model.rows, count=model.count, names=model.names, read=read)


def _paired(columns: Columns, model: Columns) -> Indices:
    """For each column of `model`, its partner: by name if all have one, else by position. A single one serves all."""
    theirs = _numbers_by_name(columns)
    ours = [] if model.names is None else column_names(model)
    shared = [name for name in ours if name in theirs]
    if ours and len(shared) == len(ours) == len(set(ours)):
        return np.array([theirs[name] for name in ours])
    if columns.count == 1:
        return np.zeros(model.count, int)
    are_times = columns.times is not None and model.times is not None  # and none is shared, or they would pair by it
    if columns.count == model.count and not are_times and all(theirs[name] == ours.index(name) for name in shared):
        return np.arange(model.count)
    raise InputError(
        f"the {columns.count:,} columns of {columns.origin} pair with the {model.count:,} of {model.origin} "
        "neither by name nor by position; pick the same ones from both with FILE::selector"
    )


def reader_by_row(rows: Rows, columns: Columns) -> Callable[[slice], Floats]:
    """Reads blocks of `columns` with exactly these rows, in their order."""
    matched, positions = match_rows(rows, columns)
    return lambda block: matched.read(block).take(positions, axis=0)


def column_names(columns: Columns) -> list[str]:
    """Their own, or else their numbers from 1."""
    return list(as_texts(np.arange(1, columns.count + 1) if columns.names is None else columns.names))


def _numbers_by_name(columns: Columns) -> dict[str, int]:
    return {} if columns.names is None else {name: number for number, name in enumerate(column_names(columns))}


def _picking(read: Callable[[slice], Cells], numbers: Indices) -> Callable[[slice], Cells]:
    """A reader whose column j is column `numbers[j]` of `read`."""

    def read_picked(block: slice) -> Cells:
        wanted, places = np.unique(numbers[block], return_inverse=True)
        runs = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1) + 1)
        return np.hstack([read(slice(int(run[0]), int(run[-1]) + 1)) for run in runs]).take(places, axis=1)

    return read_picked
