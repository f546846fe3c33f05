"""Tables of stations and times: long ones, with a row per reading, and wide ones, with a column per station."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Indices
from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.classes import as_texts, is_present, is_text
from tightframe_cli.io.model import Layout
from tightframe_cli.io.stores import REMEDY, Dense
from tightframe_cli.io.table import Cells, Column, Table, array_table
from tightframe_cli.io.times import read_times


def stations_of(key: Column) -> tuple[Indices, Column]:
    """Each row's station, and the stations' ids in the order in which they first appear."""
    import pandas as pd

    codes, ids = pd.factorize(key.as_written())
    return codes, Column.of(key.name, as_texts(ids))


def place_key(coordinates: Sequence[Cells]) -> Column:
    """Ids for stations that have only their coordinates."""
    import pandas as pd

    codes = pd.DataFrame(dict(enumerate(coordinates))).groupby([*range(len(coordinates))], dropna=False).ngroup()
    distinct = np.column_stack(coordinates)[np.unique(codes, return_index=True)[1]]
    return Column.of("", np.array(list(map(" ".join, as_texts(distinct))), object)[codes])


def is_revisited(coordinates: Sequence[Cells], key: Column | None, times: Sequence[Column]) -> bool:
    """Whether there are at least twice as many rows as places, and hardly any repeats a station and a time."""
    import pandas as pd

    stations = [key.read()] if key else coordinates
    places, readings = (
        pd.DataFrame(dict(enumerate(part)))
        for part in (coordinates or stations, [*stations, *(c.read() for c in times)])
    )
    return bool(places.duplicated().mean() >= 0.5 and readings.duplicated().mean() < 0.25)


def gather(cells: Cells, places: Indices, size: int) -> tuple[Cells, Indices]:
    """Each cell in its place, and the rows that disagree with another row about a place."""
    gathered, rows = np.full(size, "", object) if is_text(cells) else np.full(size, np.nan), is_present(cells).nonzero()
    gathered[places[rows]] = cells[rows]
    return gathered, rows[0][gathered[places[rows]] != cells[rows]]


def per_station(table: Table, file: str) -> Table:
    """From a matrix with a row per reading to one with a row per station, for what does not change with time."""
    assert table.index
    codes, ids = stations_of(table.index)
    columns = []
    for column in table.split():
        cells, clashes = gather(column.read(), codes, len(ids.texts))
        if clashes.size:
            raise InputError(
                f"{file}, row {clashes[0] + 1}: {ids.texts[codes[clashes[0]]]} has another {column.name} in another "
                "row; mend it, or give a list with one row for each station, which as GEOMETRY comes first"
            )
        columns.append(cells)
    return array_table(np.column_stack(columns), index=ids, names=table.names, unit=table.unit, flat=table.flat)


def from_long(table: Table, times: Sequence[Column], places: Table | None, order: list[str], file: str) -> Table:
    """From one column with a row per reading to a row per station and a column per time."""
    assert table.index
    (stations, ids), (moments, numbers, names) = stations_of(table.index), read_times(times, file, regular=True)
    shape, [column] = (len(ids.texts), len(numbers)), table.split()
    require_memory(24.0 * shape[0] * shape[1], f"a table of {shape[0]:,} stations by {shape[1]:,} times", REMEDY)
    cells, clashes = gather(column.read(), stations * shape[1] + moments, shape[0] * shape[1])
    if clashes.size:
        raise InputError(
            f"{file}, row {clashes[0] + 1}: {ids.texts[stations[clashes[0]]]} has two different values at "
            f"{names[moments[clashes[0]]]}; keep one, or name the columns of ids and times with --id and --time"
        )
    coordinates = per_station(places, file).split() if places else []
    by_id = {axis.name: dict(zip(ids.texts, axis.read().tolist(), strict=True)) for axis in coordinates}
    layout = Layout(order, _time_name(times), "estimate" if table.names is None else column.name, by_id)
    return Table(shape[0], (), ids, Dense(cells.reshape(shape)), names, numbers, table.unit, layout=layout)


def from_wide(table: Table, times: Sequence[Column], order: list[str], file: str) -> Table:
    """From a row per time and a column per station to the reverse, with the times in order."""
    title = _time_name(times) if times else table.index.name if table.index else None
    turned = replace(table.turned(), unit=table.unit, layout=Layout(order, title))
    if not times:
        return turned
    moments, numbers, names = read_times(times, file, regular=False)
    if len(numbers) < table.length:
        repeated = names[np.bincount(moments).argmax()]
        raise InputError(f"{file} has several rows for {repeated}; keep one, or name the times with --time")
    cells = np.stack([column.read() for column in table.split()])[:, np.argsort(moments)]
    return replace(turned, matrix=Dense(cells), names=names, times=numbers, flat=False)


def _time_name(times: Sequence[Column]) -> str:
    return times[0].name if len(times) == 1 else "time"
