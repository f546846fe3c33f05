"""The library's arguments: keywords become options, and arrays and DataFrames become a geometry and values."""

import logging
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any, TypeVar, get_args

import numpy as np
import scipy.sparse as sp

from tightframe_cli import names
from tightframe_cli.api.built import BuiltGraph
from tightframe_cli.api.job import Values
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats, Indices, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Geometry, Rows, Stage
from tightframe_cli.options import BuildOptions, FrameOptions, GraphOptions, Options, flag

log = logging.getLogger(__name__)

Group = TypeVar("Group", bound=Options)


def take_options(group: type[Group], keywords: dict[str, Any]) -> Group:
    """Remove this group's options from `keywords`, with each word turned into the choice that it names."""
    given = {}
    for field in fields(group):
        if (value := keywords.pop(field.name, None)) is None:
            continue
        kinds = get_args(field.type) or (field.type,)
        choices = [choice for kind in kinds if isinstance(kind, type) and issubclass(kind, StrEnum) for choice in kind]
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, str) and value in choices:
            value = choices[choices.index(value)]  # type: ignore[arg-type]
        elif isinstance(value, int) and float in kinds:
            value = float(value)
        elif type(value) not in kinds:
            words = {int: "a whole number", float: "a number", bool: "True or False"}
            allowed = [*map(repr, map(str, choices)), *(words[kind] for kind in kinds if kind in words)]
            raise InputError(f"{flag(field.name)} must be {' or '.join(allowed)}, not {value!r}")
        given[field.name] = value
    return group(**given)


def builder_of(geometry: Any, keywords: dict[str, Any]) -> Builder:
    """A builder with the graph and frame options among `keywords`, which must hold nothing else."""
    tree, seed = keywords.pop("tree", None), keywords.pop("seed", None)
    graph, frame = take_options(GraphOptions, keywords), take_options(FrameOptions, keywords)
    if keywords:
        raise TypeError(f"unexpected keyword argument {next(iter(keywords))!r}")
    content = geometry_of(geometry)
    if tree is not None:
        frame, tree = FrameOptions(**frame.given(), tree="given"), _hierarchy(tree, content.rows)
    return Builder(content, BuildOptions(graph, frame, seed), tree=tree)


def geometry_of(geometry: Any) -> Geometry | Stage:
    if isinstance(geometry, BuiltGraph):
        return geometry.stage
    if hasattr(geometry, "obsm"):
        raise InputError("the geometry is a whole AnnData object; give one of its embeddings, such as .obsm['X_pca']")
    if not sp.issparse(geometry):
        return points_of(geometry, "geometry")
    adjacency = sp.coo_array(geometry, dtype=float)
    if adjacency.ndim != 2 or adjacency.shape[0] != adjacency.shape[1] or not adjacency.shape[0]:
        raise InputError(f"a sparse geometry is an adjacency matrix and must be square, not {adjacency.shape}")
    if not (np.isfinite(adjacency.data) & (adjacency.data >= 0)).all():
        raise InputError("the weights of an adjacency matrix must be finite and not negative")
    return Geometry(Rows(adjacency.shape[0]), adjacency=adjacency)


def points_of(table: Any, name: str) -> Geometry:
    """Points (n, d) or (n,). Of a DataFrame, the index names them, and the coordinates are found as in a file."""
    axes = tuple(map(str, getattr(table, "columns", ())))
    if plain := names.axes(axes):
        if len(plain) < len(axes):
            log.info("Coordinates: %s, and no other column", ", ".join(axes[column] for column in plain))
        table, axes = table.iloc[:, plain], tuple(axes[column] for column in plain)
    points = numbers(table, name)
    if (unplaced := ~np.isfinite(points).all(axis=1)).any():
        raise InputError(f"{name}: row {unplaced.argmax() + 1} has a coordinate that is not a finite number")
    return Geometry(Rows(len(points), _ids(table, name)), points, lonlat=bool(names.lon_lat(axes)), axes=axes)


def numbers(table: Any, name: str) -> Floats:
    """An array or a table as float64 (rows, columns), with NaN where it is masked or missing."""
    try:
        if is_pandas(table):
            table = table.to_numpy(float, na_value=np.nan)
        if np.iscomplexobj(table):
            raise TypeError("they are complex")
        array = np.ma.filled(table.astype(float), np.nan) if np.ma.isMA(table) else np.asarray(table, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers ({error})") from None
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} must have the shape (rows,) or (rows, columns), not {array.shape}")
    return array.reshape(len(array), -1)


def is_pandas(table: Any) -> bool:
    pandas = sys.modules.get("pandas")  # slow to import, and whoever has a DataFrame has imported it
    return pandas is not None and isinstance(table, pandas.Series | pandas.DataFrame)


@dataclass(frozen=True)
class Joined:
    """A table whose rows are paired with the geometry's, and the way back to its own layout."""

    table: Any  # with a row per point
    positions: Indices  # the row that belongs to each row of the geometry
    turned: bool = False  # the caller's table had a column per point

    @classmethod
    def of(cls, table: Any, rows: Rows, name: str) -> "Joined":
        """By index where both sides have one, and else in order. Points that the table lacks become empty rows."""
        if rows.ids is None or not is_pandas(table):
            if (count := np.shape(table)[0] if np.ndim(table) else 0) != rows.count:
                raise InputError(f"{name} has {count:,} rows, and the geometry {rows.count:,}; give one for each point")
            return cls(table, np.arange(count))
        known, pandas = set(map(str, rows.ids)), sys.modules["pandas"]
        turned = table.ndim == 2 and not known >= set(map(str, table.index)) and known >= set(map(str, table.columns))
        table = table.T if turned else table
        ids = pandas.Index(_ids(table, name)).map(str)
        if strangers := [each for each in ids if each not in known]:
            raise InputError(
                f"{name} has {len(strangers):,} index label(s) that the geometry lacks, such as {strangers[0]!r} "
                f"beside {str(rows.ids[0])!r}; give both the same index, or pass arrays to pair rows in order"
            )
        positions = ids.get_indexer(list(map(str, rows.ids)))
        if (absent := positions < 0).any():
            table = table.reindex(table.index.append(pandas.Index(rows.ids[absent].tolist(), name=table.index.name)))
            positions[absent] = len(ids) + np.arange(absent.sum())
        return cls(table, positions, turned)

    def restored(self, array: Any, index: Any = None) -> Any:
        """An array (rows, columns) in the layout that the table came in. `index` names other rows than its own."""
        table = self.table
        array = array[:, 0] if np.ndim(table) == 1 else array
        if not is_pandas(table):
            return array
        pandas = sys.modules["pandas"]
        index = table.index if index is None else index
        if table.ndim == 1:
            return pandas.Series(array, index, name=table.name)
        frame = pandas.DataFrame(array, index, table.columns)
        return frame.T if self.turned else frame

    def per_column(self, array: Any) -> Any:
        """A figure for each column, under the columns' names if they have any."""
        return sys.modules["pandas"].Series(array, self.table.columns) if hasattr(self.table, "columns") else array

    def values(self, time: Any = None) -> Values:
        """The table's numbers. The columns' times are `time`, or else their labels if those are dates."""
        table, labels = self.table, getattr(self.table, "columns", None)
        sparse = sp.csc_array(table.reshape(table.shape[0], -1)) if sp.issparse(table) else None
        matrix = numbers(table, "values") if sparse is None else sparse
        if np.isinf(matrix if sparse is None else sparse.data).any():
            raise InputError("values must be finite, or NaN where nothing was observed")
        read: Callable[[slice], Floats] = (
            (lambda block: matrix[:, block])
            if sparse is None
            else lambda block: sparse[:, block].toarray().astype(float)
        )
        if time is None and labels is not None and labels.dtype.kind == "M":
            time = labels.values
        titles = None if labels is None else np.array(list(map(str, labels)), object)
        times = None if time is None else _times(time, matrix.shape[1])
        return Values(matrix.shape[0], matrix.shape[1], read, self.positions, "values", titles, times, sparse)


def by_geometry(table: Any, rows: Rows, name: str) -> Floats:
    """Numbers (n, columns) in the order of the geometry's rows."""
    joined = Joined.of(table, rows, name)
    return numbers(joined.table, name)[joined.positions]


def covariates_of(tables: Mapping[str, tuple[Any, Rows]]) -> dict[str, Floats]:
    """Each table by its geometry's rows, with a column of 0 and 1 for each category that the first table has."""
    found, model = {}, None
    for name, (table, rows) in tables.items():
        if is_pandas(table):
            pandas = sys.modules["pandas"]
            table = pandas.DataFrame(table)
            unknown = table.isna().any(axis=1)
            table = pandas.get_dummies(table, dtype=float).mask(unknown, axis=0)
            model = table.columns if model is None else model
            if len(odd := table.columns.difference(model)):
                raise InputError(f"{flag(name)} has the column or category {odd[0]!r}, which --covariates lacks")
            if len(
                lacking := model.intersection(pandas.DataFrame(tables["covariates"][0]).columns).difference(
                    table.columns
                )
            ):
                raise InputError(f"{flag(name)} lacks the column {lacking[0]!r} of --covariates")
            table = table.reindex(columns=model, fill_value=0.0)
        found[name] = by_geometry(table, rows, flag(name))
    return found


def _ids(table: Any, name: str) -> Texts | None:
    if not is_pandas(table):
        return None
    if not table.index.is_unique:
        raise InputError(f"{name} has the index label {table.index[table.index.duplicated()][0]!r} more than once")
    return np.asarray(table.index.to_numpy(object))


def _times(time: Any, count: int) -> Floats:
    times = np.asarray(time)
    if times.dtype.kind == "M":
        times = (times - np.datetime64("1970")) / np.timedelta64(1, "D")
    times = numbers(times, "--time")[:, 0]
    if len(times) != count or not (np.diff(times) > 0).all():
        raise InputError(f"the times must increase, with one for each of the {count:,} columns; sort the table by time")
    return times


def _hierarchy(tree: Any, rows: Rows) -> Floats | Indices:
    """A SciPy linkage matrix as it is, or a table with a column per level as folder numbers."""
    if np.shape(tree) == (rows.count - 1, 4):
        return numbers(tree, "--tree")
    joined = Joined.of(tree, rows, "--tree")
    levels = np.asarray(joined.table).astype(str).reshape(rows.count, -1)[joined.positions]
    return np.column_stack([np.unique(level, return_inverse=True)[1] for level in levels.T])
