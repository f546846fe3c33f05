"""Parquet."""

from contextlib import ExitStack

from pyarrow.parquet import ParquetFile

from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.stores import REMEDY
from tightframe_cli.io.table import Request, Table, frame_table


def read_parquet(request: Request, stack: ExitStack) -> Table:
    source = request.source
    if "parquet" not in source.memo:
        with ParquetFile(source.path) as file:
            require_memory(24 * file.metadata.num_rows * file.metadata.num_columns, f"reading {source.name}", REMEDY)
            frame = file.read(use_threads=False).to_pandas(use_threads=False)
        source.memo["parquet"] = frame_table(frame.reset_index() if any(frame.index.names) else frame)
    table: Table = source.memo["parquet"]
    return table
