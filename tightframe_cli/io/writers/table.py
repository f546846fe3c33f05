"""A result as a table in the layout of the values, and that table as CSV or TSV."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tightframe_cli.arrays import Indices, Texts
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
    classes, layout = header.classes, header.layout
    fields = dict.fromkeys(["estimate", "labelled", *header.shown, "scores"])
    arrays = 1 + len(header.shown) + (0 if classes is None else len(classes))
    require_memory(
        17.0 * header.rows.count * header.count * arrays, "a table of the result", "write HDF5 (-o result.h5)"
    )
    computed = [{field: array for field in fields if (array := getattr(b, field)) is not None} for b in blocks]
    groups, names, arrange = _frame(header)
    for field in list(computed[0]):
        array, titles = arrange(np.hstack([part.pop(field) for part in computed])), [f"{n}_{field}" for n in names]
        if field == "labelled":
            titles = ["labelled"] if len(names) == 1 else [f"labelled_{name}" for name in names]
        elif field == "scores":
            titles = [f"{name}_score_{label}" for name in names for label in as_texts(np.asarray(classes))]
        groups.append(
            Group(names, array, classes) if field == "estimate" else Group(titles, array.reshape(len(array), -1))
        )
        if field == "estimate" and layout and layout.value_name and {g.names[0] for g in groups} <= {*layout.order}:
            groups.sort(key=lambda group: layout.order.index(group.names[0]))
    return groups


def _frame(header: ResultHeader) -> tuple[list[Group], list[str], Callable[[NDArray[Any]], NDArray[Any]]]:
    """The columns that label the rows, the estimates' names, and how an array (points, columns) fills the rows."""
    rows, layout, stations = header.rows, header.layout, np.arange(header.rows.count)
    ids = [] if rows.ids is None else list(rows.ids)
    places = dict(zip(axis_names(header), np.asarray(header.places.points).T, strict=True)) if header.places else {}

    def labels(stations: Indices, keyed: bool = True) -> list[Group]:
        keys = [Group([rows.id_name or "id"], stations[:, None], rows.ids)] if ids and keyed else []
        return keys + [Group([axis], cells[stations, None]) for axis, cells in places.items()]

    if layout and layout.value_name:
        own = {axis: np.array([by_id.get(name, np.nan) for name in ids]) for axis, by_id in layout.places.items()}
        places, (stations, times) = places or own, np.divmod(np.arange(rows.count * header.count), header.count)
        groups = labels(stations, keyed=bool(rows.id_name or not own))
        groups.append(Group([layout.time_name or ""], times[:, None], header.names))
        return groups, [layout.value_name], lambda array: array.reshape(len(times), 1, *array.shape[2:])
    if layout and ids and not places:
        position = {name: number for number, name in enumerate(layout.order)}
        stations = np.argsort([position.get(name, len(position)) for name in ids], kind="stable")
        groups = [] if layout.time_name is None else [Group([layout.time_name], np.c_[: header.count], header.names)]
        return groups, [ids[number] for number in stations], lambda array: array[stations].swapaxes(0, 1)
    return labels(stations), header.column_names(), lambda array: array


def axis_names(header: ResultHeader) -> list[str]:
    assert header.places
    count = np.shape(np.asarray(header.places.points))[1]
    usual = list("xyz"[:count]) if count < 4 else [f"x{number + 1}" for number in range(count)]
    return list(header.places.axes) or (["lon", "lat"] if header.places.lonlat else usual)


def write_table(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock], delimiter: str) -> None:
    groups = tabulate(header, blocks)
    names = [name for group in groups for name in group.names]
    missing = "" if len(names) > 1 else "NA"  # most readers skip an empty line
    texts = [None if g.labels is None else np.append(_quoted(as_texts(g.labels)), missing) for g in groups]
    step, line = max(1, CELLS_AT_ONCE // len(names)), delimiter.join(["%s"] * len(names)) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(delimiter.join(_quoted(names)) + "\n")
        for start in range(0, len(groups[0].cells), step):
            parts = (group.cells[start : start + step] for group in groups)
            table = np.hstack([_cells(part, labels, missing) for part, labels in zip(parts, texts, strict=True)])
            file.write(line * len(table) % tuple(table.ravel().tolist()))


def _cells(part: NDArray[Any], labels: Texts | None, missing: str) -> Texts:
    if labels is not None:
        return np.asarray(labels[part])
    cells = np.array(part * 1, dtype=object)  # which makes numbers of a mask
    cells[np.isnan(part)] = missing
    return cells


def _quoted(texts: Iterable[str]) -> Texts:
    cells = ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in map(defuse, texts)]
    return np.array(cells, dtype=object)
