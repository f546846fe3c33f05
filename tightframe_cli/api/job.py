"""Running a method over the caller's columns, block by block, and returning its results in the caller's row order."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from tightframe_cli.arrays import Floats, Indices, Texts
from tightframe_cli.denoising.method import Blocking, Denoised, Method
from tightframe_cli.denoising.observations import Observations
from tightframe_cli.execution import parallel
from tightframe_cli.geometry import Geometry


@dataclass(frozen=True)
class Values:
    """The caller's columns. `read` gives a block (rows, width) as float64, with NaN where nothing was observed."""

    rows: int
    count: int
    read: Callable[[slice], Floats]
    positions: Indices  # the row that belongs to each row of the geometry
    source: object = "values"  # for messages
    names: Texts | None = None
    times: Floats | None = None
    sparse: csc_array | None = None
    depth: Floats | None = None  # the rows' totals over a whole matrix, of which these are only some columns


@dataclass(frozen=True)
class Placement:
    """Where each vertex is among the caller's rows. Other rows are those that an edge list did not mention."""

    rows: Indices
    count: int

    def to_vertices(self, by_row: NDArray[Any], axis: int = 0) -> NDArray[Any]:
        return by_row.take(self.rows, axis=axis)

    def to_rows(self, by_vertex: NDArray[Any], others: NDArray[Any] | float) -> NDArray[Any]:
        """The inverse of `to_vertices`, with `others` for the rows that are no vertex."""
        by_row = np.empty((self.count, *by_vertex.shape[1:]), by_vertex.dtype)
        if self.count > len(self.rows):
            by_row[...] = others
        by_row[self.rows] = by_vertex
        return by_row


class Span(NamedTuple):
    """The columns that a task reads, and those among them whose results are kept."""

    read: slice
    kept: slice


def spans(columns: range, total: int, blocking: Blocking, workers: int) -> list[Span]:
    """The tasks that compute `columns`, out of so many in all.

    >>> spans(range(3, 6), 10, Blocking(4, margin=1), workers=1)[1]
    Span(read=slice(3, 9, None), kept=slice(1, 3, None))
    """
    width, margin = blocking.width, blocking.margin
    if not columns:
        return []
    if margin is None:  # any blocks will do, so their number is chosen to keep all workers busy to the end
        rounds = math.ceil(len(columns) / width / workers)
        blocks = parallel.slices(len(columns), math.ceil(len(columns) / rounds / workers))
        return [Span(slice(columns.start + b.start, columns.start + b.stop), slice(None)) for b in blocks]
    found = []
    for start in range(columns.start // width * width, columns.stop, width):
        first = max(start - margin, 0)
        kept = slice(max(start, columns.start) - first, min(start + width, columns.stop) - first)
        found.append(Span(slice(first, min(start + width + margin, total)), kept))
    return found


@dataclass(frozen=True)
class DenoisingTask:
    """All that a worker needs."""

    method: Method

    def __call__(self, item: tuple[Observations, slice]) -> Denoised:
        return self.method(item[0]).columns(item[1])


@dataclass(frozen=True)
class DenoisingJob:
    """A fitted method with the columns that it is to denoise."""

    method: Method
    values: Values
    observe: Callable[[Floats, int], Observations]  # from a block of values, and the number of its first column
    placement: Placement
    options: dict[str, Any]  # as they were resolved
    fingerprint: str  # of the frame, or of the graph if no frame was needed
    atoms_by_vertex: bool  # whether the frame has an atom per band and vertex
    places: Geometry | None = None
    grid: tuple[int, ...] | None = None

    def results(
        self,
        columns: range,
        workers: parallel.Workers | None = None,
        coefficients: Callable[[slice], Floats | None] = lambda _: None,
    ) -> Iterator[tuple[Floats, Denoised]]:
        """Each block's values and result, in order. `coefficients` reads those that an earlier result kept."""
        count = workers.count if workers else parallel.thread_count()
        tasks = spans(columns, self.values.count, self.method.blocking, count)
        waiting: deque[Floats] = deque()

        def read(span: Span) -> tuple[Observations, slice]:
            values, kept = self.values.read(span.read), coefficients(span.read)
            waiting.append(values[:, span.kept])
            if kept is not None and self.atoms_by_vertex:
                kept = self.placement.to_vertices(kept, axis=1).reshape(-1, values.shape[1])
            return replace(self.observe(values, span.read.start), coefficients=kept), span.kept

        for found in parallel.ordered_map(DenoisingTask(self.method), map(read, tasks), len(tasks), "Columns", workers):
            values = waiting.popleft()
            yield values, self._by_row(found, values)

    def _by_row(self, found: Denoised, values: Floats) -> Denoised:
        """A row that is no vertex keeps its value."""
        others: dict[str, Floats | float] = {"outliers": False}
        if self.places is None:
            others |= {"estimate": values} | dict.fromkeys(("rate", "rate_error", "error", "lower", "upper"), np.nan)
        moved = {
            name: self.placement.to_rows(array, other)
            for name, other in others.items()
            if (array := getattr(found, name)) is not None
        }
        if found.coefficients is not None and self.atoms_by_vertex:
            bands = found.coefficients.reshape(-1, len(self.placement.rows), values.shape[1])
            moved["coefficients"] = np.array([self.placement.to_rows(band, 0) for band in bands])
        return replace(found, **moved)
