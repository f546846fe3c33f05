"""A result as CSV or TSV."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tightframe_cli.arrays import Floats, Texts
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.classes import as_texts, decode
from tightframe_cli.io.formulas import defuse
from tightframe_cli.io.model import ResultBlock, ResultHeader

CELLS_AT_ONCE = 2**16
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]|^[\s#]|\s$')


def write_table(path: Path, header: ResultHeader, blocks: Iterable[ResultBlock], delimiter: str) -> None:
    """A header row, then ids if there are any, the estimates and, for labels, which of them were given."""
    rows = header.rows
    require_memory(9 * rows.count * header.count, "a table of all the columns", "write HDF5 (-o result.h5)")
    estimates, labelled = [], []
    for block in blocks:
        estimates.append(block.estimate)
        labelled += [] if block.labelled is None else [block.labelled]
    names = header.column_names() + (header.labelled_names() if labelled else [])
    classes = None if header.classes is None else _quoted(as_texts(header.classes))
    missing = "" if len(names) > 1 or rows.ids is not None else "NA"  # most readers skip an empty line

    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(delimiter.join(_quoted(names if rows.ids is None else [rows.id_name or "id", *names])) + "\n")
        step = max(1, CELLS_AT_ONCE // len(names))
        for start in range(0, rows.count, step):
            part = slice(start, start + step)
            cells = [] if rows.ids is None else [_quoted(rows.ids[part])[:, None]]
            cells += [_cells(estimate[part], classes, missing) for estimate in estimates]
            cells += [mask[part].astype(int) for mask in labelled]
            table = np.hstack(cells, dtype=object)
            line = delimiter.join(["%s"] * table.shape[1]) + "\n"
            file.write(line * len(table) % tuple(table.ravel().tolist()))


def _cells(estimate: Floats, classes: Texts | None, missing: str) -> Texts:
    cells = decode(estimate, classes).astype(object)
    cells[np.isnan(estimate) if classes is None else estimate < 0] = missing
    return cells


def _quoted(texts: Iterable[str]) -> Texts:
    cells = ['"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in map(defuse, texts)]
    return np.array(cells, dtype=object)
