"""Standard output for reports: aligned tables that never wrap, and strict JSON."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

from tightframe_cli.cli.terminal import printable

Json = Annotated[bool, typer.Option("--json", help="Print JSON, with every digit.")]
Item = str | list[Sequence[Any]]  # a line, or a table with its header


def print_report(items: Iterable[Item]) -> None:
    """Tables are set apart by empty lines."""
    text = "\n".join(printable(item) if isinstance(item, str) else f"\n{_table(item)}\n" for item in items)
    print(text.replace("\n\n\n", "\n\n").strip("\n"))


def print_json(report: Any) -> None:
    """A number that is not finite becomes null."""
    print(json.dumps(json.loads(json.dumps(report), parse_constant=lambda _: None), indent=1))


def _table(rows: list[Sequence[Any]]) -> str:
    from rich.cells import cell_len

    columns = []
    for column in zip(*rows, strict=True):
        cells = [_cell(value) for value in column]
        width = max(map(cell_len, cells))
        pads = [" " * (width - cell_len(cell)) for cell in cells]
        is_text = isinstance(column[-1], str) and not column[-1].endswith("%")
        columns.append([cell + pad if is_text else pad + cell for cell, pad in zip(cells, pads, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:#.4g}"
    return f"{value:,}" if isinstance(value, int) else printable(value)
