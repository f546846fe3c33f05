"""A result as a table in the layout of the values, and that table as CSV or TSV."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Texts
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.formulas import defuse
from tightframe_cli.io.model import ResultBlock, ResultHeader

CELLS_AT_ONCE = 2**16
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^[\s#]|\s$')


class Group(NamedTuple):
    """Adjacent columns of one type."""

    names: list[str]
    cells: NDArray[Any]  # (rows, columns): numbers, or positions among the labels with -1 for none
    labels: NDArray[Any] | None = None


def tabulate(header: ResultHeader, blocks: Iterable[ResultBlock]) -> list[Group]:
    """Ids, times and coordinates, then the estimates, then each further field as NAME_field."""
    rows, layout, classes = header.rows, header.layout, header.classes
    fields = ["estimate", *(["labelled"] * (classes is not None)), *header.shown, "scores"]
    size = 17.0 * rows.count * header.count * (len(fields) - 1 + (0 if classes is None else len(classes)))
    require_memory(size, "a table of all the columns", "write HDF5 (-o result.h5)")
    computed = [{field: getattr(block, field) for field in dict.fromkeys(fields)} for block in blocks]
    arrays = {
        field: np.hstack([b[field] for b in computed]) for field, first in computed[0].items() if first is not None
    }

    names, station, time = header.column_names(), np.arange(rows.count), np.arange(header.count)
    places = (
        {} if header.places is None else dict(zip(axis_names(header), np.transpose(header.places.points), strict=True))
    )
    times = Group([layout.time_name], time[:, None], header.names) if layout and layout.time_name is not None else None
    keyed = rows.ids is not None and not (layout and layout.places and not rows.id_name)
    if layout and layout.value_name:
        names, (station, time) = [layout.value_name], np.divmod(np.arange(rows.count * header.count), header.count)
        arrays = {field: array.reshape(-1, 1, *array.shape[2:]) for field, array in arrays.items()}
        times = times and times._replace(cells=time[:, None])
        for axis, by_id in layout.places.items() if not places and rows.ids is not None else ():
            places[axis] = np.array([by_id.get(name, np.nan) for name in rows.ids])
    elif layout and rows.ids is not None and not places:
        position = {name: number for number, name in enumerate(layout.order)}
        station = np.argsort([position.get(name, len(position)) for name in rows.ids], kind="stable")
        names, arrays, keyed = list(rows.ids[station]), {f: a[station].swapaxes(0, 1) for f, a in arrays.items()}, False
    else:
        times = None

    groups = [Group([rows.id_name or "id"], station[:, None], rows.ids)] * keyed + ([times] if times else [])
    groups += [Group([axis], cells[station, None]) for axis, cells in places.items()]
    groups.append(Group(names, arrays.pop("estimate"), classes))
    if layout and layout.value_name and {group.names[0] for group in groups} <= set(layout.order):
        groups.sort(key=lambda group: layout.order.index(group.names[0]))
    for field, array in arrays.items():
        titles = [f"{name}_{field}" for name in names]
        if field == "labelled":
            titles = ["labelled"] if len(names) == 1 else [f"labelled_{name}" for name in names]
        elif field == "scores" and classes is not None:
            titles = [f"{name}_score_{label}" for name in names for label in as_texts(classes)]
        groups.append(Group(titles, array.reshape(len(array), -1)))
    return groups


def axis_names(header: ResultHeader) -> list[str]:
    assert header.places and header.places.points is not None
    count = header.places.points.shape[1]
    usual = (
        ("lon", "lat") if header.places.lonlat else "xyz"[:count] if count < 4 else (f"x{n + 1}" for n in range(count))
    )
    return list(header.places.axes or usual)


def write_table(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock], delimiter: str) -> None:
    groups = tabulate(header, blocks)
    texts = [None if group.labels is None else _quoted(as_texts(group.labels)) for group in groups]
    names = [name for group in groups for name in group.names]
    missing = "" if len(names) > 1 else "NA"  # most readers skip an empty line
    step, line = max(1, CELLS_AT_ONCE // len(names)), delimiter.join(["%s"] * len(names)) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(delimiter.join(_quoted(names)) + "\n")
        for start in range(0, len(groups[0].cells), step):
            table = np.hstack(
                [
                    _cells(group.cells[start : start + step], own, missing)
                    for group, own in zip(groups, texts, strict=True)
                ]
            )
            file.write(line * len(table) % tuple(table.ravel().tolist()))


def _cells(part: NDArray[Any], labels: Texts | None, missing: str) -> Texts:
    cells, present = np.full(part.shape, missing, object), ~np.isnan(part) if labels is None else part >= 0
    cells[present] = part[present] * 1 if labels is None else labels[part[present]]  # `* 1` makes numbers of a mask
    return cells


def _quoted(texts: Iterable[str]) -> Texts:
    cells = ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in map(defuse, texts)]
    return np.array(cells, dtype=object)
