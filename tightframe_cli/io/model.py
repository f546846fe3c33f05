"""What readers return and writers take, whatever the format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from tightframe_cli.arrays import Floats, Indices, Mask, Texts
from tightframe_cli.geometry import Geometry, Rows

# The fields of a result that a table may have beside each estimate, as NAME_field.
MASKS = ("outliers", "suspect", "suggested")
EXTRAS = ("error", "lower", "upper", "rate", "rate_error", "confidence", *MASKS)


@dataclass(frozen=True)
class Source:
    """An input, `FILE` or `FILE::selector`."""

    name: str  # the file as the user wrote it, for messages
    path: Path  # where its bytes are: a temporary copy if it came through a pipe
    selector: str | None = None
    coordinates: str | None = None  # GEOMETRY's selector, if that is the same file
    claimed: tuple[str, ...] = ()  # the selectors of the command's other inputs in the same file
    memo: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)  # parses that those inputs share

    def __str__(self) -> str:
        return self.name if self.selector is None else f"{self.name}::{self.selector}"


@dataclass(frozen=True)
class Output:
    """Where a writer puts a result."""

    name: str  # as the user wrote it
    format: str
    path: Path  # the temporary file that takes its place once it is whole
    template: Source | None  # the file of the values


@dataclass(frozen=True)
class Layout:
    """How a table of stations and times lay in its file, so that the result can lie the same way."""

    order: list[str]  # the names of its columns
    time_name: str | None
    value_name: str | None = None  # of a long table; a wide one has a row per time and a column per station
    places: dict[str, dict[str, float]] = field(default_factory=dict)  # a long table's coordinates, by name and id


@dataclass(frozen=True)
class Columns:
    """Values or labels, read a block of columns at a time.

    `read` gives (rows, width): float64 with NaN for not observed or, for labels, positions in `classes` with -1
    for no label.
    """

    rows: Rows
    count: int
    read: Callable[[slice], NDArray[Any]]
    names: Texts | None = None
    flat: bool = False  # the input was (n,), not (n, 1)
    classes: Floats | Texts | None = None  # sorted, over all columns
    labelled: Callable[[slice], Mask] | None = None  # in a result of `classify`: the rows whose label was given
    origin: str = "the values"  # for messages
    times: Floats | None = None  # (count,) increasing, where the columns are times; dates are in days since 1970
    unit: str | None = None  # of the values
    sparse: csc_array | None = None  # (rows, count): the values, where the file stores them sparse and they fit a panel
    depth: Floats | None = None  # (rows,) the totals over a whole matrix, of which these are only some columns
    layout: Layout | None = None
    taken: Indices | None = None  # after a join: for each row, its row in the file, or -1
    fields: Mapping[str, Callable[[slice], NDArray[Any]]] = field(default_factory=dict)  # of a result: error, rate, ...


@dataclass(frozen=True)
class ResultBlock:
    """The result for some consecutive columns. Each array's last axis runs over them, but for `scores`."""

    estimate: Floats | Indices  # (rows, width), coded as `Columns.read` codes its input
    sigma: Floats | None = None
    risk: Floats | None = None  # the estimated mean squared error
    filled: Mask | None = None  # this and the next six have the shape of the estimate
    outliers: Mask | None = None
    rate: Floats | None = None
    rate_error: Floats | None = None
    error: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    scores: Floats | None = None  # (rows, width, classes)
    labelled: Mask | None = None  # this and the next three have the shape of the estimate
    confidence: Floats | None = None
    suspect: Mask | None = None
    suggested: Mask | None = None
    coefficients: Floats | None = None  # (bands, rows, width), or (atoms, width) for a Haar frame
    values: Floats | None = None  # the input, kept with the coefficients
    digests: Indices | None = None  # a 64-bit hash of each input column, from which the fingerprint is made

    def having(self, fields: tuple[str, ...]) -> "ResultBlock":
        """With NaN, or an empty mask, for those of these fields that it lacks."""
        blanks: dict[str, Any] = {name: False if name in MASKS else np.nan for name in fields}
        lacking = {name: blank for name, blank in blanks.items() if getattr(self, name) is None}
        return replace(self, **{name: np.broadcast_to(blank, self.estimate.shape) for name, blank in lacking.items()})


@dataclass(frozen=True)
class ResultHeader:
    """What is known of a result before its first block."""

    rows: Rows
    count: int
    options: Mapping[str, Any]  # resolved: text, numbers and booleans, keyed by option name without the dashes
    frame_fingerprint: str  # of the frame, or of the graph for a method that needs no frame
    names: Texts | None = None
    flat: bool = False
    classes: Floats | Texts | None = None
    shown: tuple[str, ...] = ()  # the fields of a block that a table gets as further columns, NAME_field
    places: Geometry | None = None  # with --at or --grid: the rows are these places, and are written with them
    grid: tuple[int, ...] | None = None  # with --grid: its shape (y, x); x varies fastest, and both increase
    layout: Layout | None = None  # this and the next three are those of the `Columns`
    times: Floats | None = None
    unit: str | None = None
    taken: Indices | None = None
    geometry: Geometry | None = None  # GEOMETRY as it was read, for a result that is a copy of its file
    geometry_source: Source | None = None

    def column_names(self) -> list[str]:
        """The input's names, or else `estimate`, numbered from 1 if there are several."""
        if self.names is not None:
            return list(self.names)
        return ["estimate"] if self.count == 1 else [f"estimate_{number + 1}" for number in range(self.count)]

    def labelled_names(self) -> list[str]:
        """The columns that say, for each column of classes, which labels were given."""
        return ["labelled"] if self.count == 1 else [f"labelled_{name}" for name in self.column_names()]
