"""Matrix Market."""

import io

from scipy.io import mminfo, mmread

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.items import Item, array_item, sparse_item
from tightframe_cli.io.model import Source
from tightframe_cli.io.stores import REMEDY


def open_market(source: Source) -> Item:
    size = source.path.stat().st_size
    require_memory(8 * size, f"reading {source.name}", REMEDY)
    data = source.path.read_bytes() + b"\n"  # SciPy's parser runs past the end of a last line that is cut short
    if b"\0" in data:
        raise ValueError("it has a null byte")
    rows, columns, entries, layout, *_ = mminfo(io.BytesIO(data))
    if entries > size or min(rows, columns) < 1:
        raise ValueError(f"it declares {entries:,} entries in a matrix of shape ({rows}, {columns})")
    matrix = mmread(io.BytesIO(data), spmatrix=False)
    return sparse_item(matrix) if layout == "coordinate" else array_item(matrix[:, 0] if columns == 1 else matrix)
