"""A result as Parquet."""

from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from tightframe_cli.io.model import Output, ResultBlock, ResultHeader
from tightframe_cli.io.readers.registry import format_of
from tightframe_cli.io.writers.table import tabulate


def write_parquet(output: Output, header: ResultHeader, blocks: Iterable[ResultBlock]) -> None:
    """Ids, times and classes are text, unless the values came from Parquet: then they get their type back."""
    template = output.template
    schema = pq.read_schema(template.path) if template and format_of(template) == "parquet" else pa.schema([])
    groups, columns = tabulate(header, blocks), []
    for names, cells, labels in groups:
        for name, column in zip(names, cells.T, strict=True):
            if labels is None:
                columns.append(pa.array(column, from_pandas=True))
                continue
            typed = pa.array(labels, pa.string() if labels.dtype == object else None)
            with suppress(KeyError, pa.ArrowException):
                typed = typed.cast(schema.field(name).type)
            columns.append(typed.take(pa.array(column, mask=column < 0)))
    pq.write_table(pa.table(columns, [name for group in groups for name in group.names]), output.path)
