"""Workbooks. A sheet is laid out as freely as a text table, so its cells are read as one."""

import csv
import io
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from tightframe_cli.errors import InputError
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.damage import apart
from tightframe_cli.io.readers.text import Text, text_table
from tightframe_cli.io.table import Contents, Request, Table, Unreadable


def read_excel(request: Request, stack: ExitStack) -> Contents:
    source = request.source
    if "sheets" not in source.memo:
        require_memory(60 * source.path.stat().st_size, f"reading {source.name}", "save it as CSV")
        source.memo["sheets"] = {name: Text(data) for name, data in apart(_sheets, source.path).items()}

    def table(text: Text) -> Table:
        try:
            return text_table(text, request, "\t")
        except InputError as error:
            raise Unreadable(f"is no table: {error}") from None

    return Contents({name: partial(table, text) for name, text in source.memo["sheets"].items()})


def _sheets(path: Path) -> dict[str, bytes]:
    """The visible sheets that are not empty, as tab-separated text."""
    with path.open("rb") as file:
        workbook, texts = CalamineWorkbook.from_filelike(file), {}
    for sheet in workbook.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible and (rows := workbook.get_sheet_by_name(sheet.name).to_python()):
            cells = (
                [repr(c).removesuffix(".0") if type(c) is float else " ".join(str(c).split()) for c in r] for r in rows
            )
            csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(cells)
            texts[sheet.name] = text.getvalue().encode()
    return texts
