"""Matrix Market."""

import io
import re
from contextlib import ExitStack

from scipy.io import mminfo, mmread
from threadpoolctl import threadpool_limits

from tightframe_cli.execution import parallel
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Contents, Request, array_table


def read_market(request: Request, stack: ExitStack) -> Contents:
    source, size = request.source, request.source.path.stat().st_size
    if (key := ("market", source.path)) not in source.memo:
        require_memory(8 * size, f"reading {source.name}", REMEDY)
        banner, *_, body = re.split(rb"\n(?:[ \t\r]*(?:%.*)?\n)*", source.path.read_bytes() + b"\n", maxsplit=1)
        # SciPy's parser stops silently at a character that it does not expect, such as the D of Fortran's exponents.
        if odd := body.translate(None, b"0123456789+-.eEdD \t\r\nNanIifty"):
            raise ValueError(f"it has {odd[:1].decode('latin-1')!r} among its numbers")
        data = b"%s\n%s" % (banner.replace(b"integer", b"real"), body.translate(bytes.maketrans(b"dD", b"ee")))
        rows, columns, entries, layout, *_ = mminfo(io.BytesIO(data))
        if entries > size or min(rows, columns) < 1:
            raise ValueError(f"it declares {entries:,} entries in a matrix of shape ({rows}, {columns})")
        with threadpool_limits(parallel.thread_count(), user_api="scipy"):
            matrix = mmread(io.BytesIO(data), spmatrix=False)
        source.memo[key] = matrix[:, 0] if layout == "array" and columns == 1 else matrix
    return Contents({"": lambda: array_table(source.memo[key])})
