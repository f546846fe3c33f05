"""What a file holds, for `tightframe info`."""

import shlex
from collections.abc import Iterator

import numpy as np

from tightframe_cli.io.classes import is_text
from tightframe_cli.io.damage import reading
from tightframe_cli.io.items import Column, Group, Matrix, Purpose, Table, Unreadable
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import GeometryKind, InputOptions
from tightframe_cli.io.readers.formats import open_item
from tightframe_cli.io.selectors import find, pick, some
from tightframe_cli.io.stores import Compressed

LISTED_COLUMNS = 40


def describe(source: Source, options: InputOptions) -> list[tuple[str, str]]:
    """Each part of a file: a selector that is ready to paste into a shell, and what it selects."""
    name = "-" if source.name == "standard input" else source.name
    purpose: Purpose = "edges" if options.as_ == GeometryKind.EDGES else "values"
    with open_item(source, purpose, options) as root, reading(source.name):
        items = dict(root.walk()) if isinstance(root, Group) else {"": root}
        prefix = (source.selector or "").strip("/")
        if prefix and (below := {path: item for path, item in items.items() if f"{path}/".startswith(f"{prefix}/")}):
            items = below
        elif prefix:
            found = find(root, source, "values")
            table = found.table()
            items = {found.path: Table(pick(table, found.columns or "*", source)[0], named=table.named)}
        lines = [line for path, item in items.items() for line in _lines(path, item)]
    return [(shlex.quote(f"{name}::{path}" if path else name), what) for path, what in lines]


def _lines(path: str, item: Matrix | Table | Unreadable) -> Iterator[tuple[str, str]]:
    if isinstance(item, Unreadable):
        yield path, item.problem.removeprefix("is ")
    elif isinstance(item, Matrix):
        store = item.store
        shape = f"({store.shape[0]},)" if item.flat else str(tuple(map(int, store.shape)))
        kind = "text" if store.dtype.kind in "OSU" else store.dtype.name
        yield (
            path,
            f"{shape} {kind}" + (f", sparse with {len(store.data):,} entries" if isinstance(store, Compressed) else ""),
        )
    elif item.columns:
        extras = (
            ", with row names" * bool(item.index) + ", with faces" * bool(item.sides) + ", no header" * (not item.named)
        )
        yield path, f"table of {item.length:,} rows and {len(item.columns):,} columns{extras}"
        prefix = f"{path}/" if path else ""
        for column in item.columns[:LISTED_COLUMNS]:
            yield prefix + column.name, _column(column)
        if rest := item.columns[LISTED_COLUMNS:]:
            yield prefix + "*", f"all columns: also {some((column.name for column in rest), 3)}"


def _column(column: Column) -> str:
    if column.problem:
        return column.problem.removeprefix("is ")
    cells = column.read()
    present = cells[cells != "" if is_text(cells) else ~np.isnan(cells)]
    missing = f", {len(cells) - len(present):,} missing" if len(present) < len(cells) else ""
    if not len(present):
        return "empty"
    if is_text(cells):
        return f"text: {some(dict.fromkeys(present.tolist()), 3)}{missing}"
    return f"numbers from {float(present.min()):g} to {float(present.max()):g}{missing}"
