"""What a user's file holds, for `tightframe info`."""

import shlex
from collections.abc import Iterator

from tightframe_cli.io.classes import is_present, is_text
from tightframe_cli.io.damage import reading
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import GeometryKind, InputOptions
from tightframe_cli.io.readers.registry import open_contents
from tightframe_cli.io.selectors import find, opened, pick, some
from tightframe_cli.io.stores import Compressed
from tightframe_cli.io.table import Column, Request, Table, Unreadable

LISTED_COLUMNS = 40


def describe(source: Source, options: InputOptions) -> list[tuple[str, str]]:
    """Each part of a file: a selector that is ready to paste into a shell, and what it selects."""
    name = "-" if source.name == "standard input" else source.name
    request = Request(source, "edges" if options.as_ == GeometryKind.EDGES else "values", options)
    with open_contents(request) as contents, reading(source.name):
        parts = dict(opened(contents, f"{source.selector.strip('/')}/" if source.selector else ""))
        if source.selector and not parts:
            found = find(contents, request)
            columns, picked = found.table.split(), pick(found.table, found.columns or "*", source.name)
            parts = {found.path: Table(found.table.length, [columns[n] for n in picked], named=found.table.named)}
        lines = [line for path, part in parts.items() for line in _lines(path, part)]
    return [(shlex.quote(f"{name}::{path}" if path else name), what) for path, what in lines]


def _lines(path: str, table: Table | Unreadable) -> Iterator[tuple[str, str]]:
    if isinstance(table, Unreadable):
        yield path, str(table).removeprefix("is ")
    elif matrix := table.matrix:
        shape = f"({table.length},)" if table.flat else f"({table.length}, {table.count})"
        kind = "text" if matrix.dtype.kind in "OSU" else matrix.dtype.name
        entries = f", sparse with {len(matrix.data):,} entries" if isinstance(matrix, Compressed) else ""
        yield path, f"{shape} {kind}{entries}" + f", in {table.unit}" * bool(table.unit)
    elif table.columns or table.geometry:
        extras = {"with row names": table.index, "with a geometry": table.geometry, "no header": not table.named}
        size = f"table of {table.length:,} rows and {table.count:,} columns"
        yield path, ", ".join([size, *(words for words, holds in extras.items() if holds)])
        prefix = f"{path}/" if path else ""
        for column in table.columns[:LISTED_COLUMNS]:
            yield prefix + column.name, _column(column)
        if rest := table.columns[LISTED_COLUMNS:]:
            yield prefix + "*", f"all columns: also {some((column.name for column in rest), 3)}"


def _column(column: Column) -> str:
    if column.problem:
        return column.problem.removeprefix("is ")
    cells = column.read()
    present = cells[is_present(cells)]
    missing = f", {len(cells) - len(present):,} missing" if len(present) < len(cells) else ""
    if not len(present):
        return "empty"
    if is_text(cells):
        return f"text: {some(dict.fromkeys(present.tolist()), 3)}{missing}"
    return f"numbers from {float(present.min()):g} to {float(present.max()):g}{missing}"
