"""What the writers that add a result to a copy of the input share."""

import numpy as np

from tightframe_cli.arrays import Indices
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.items import Table
from tightframe_cli.io.matching import positions
from tightframe_cli.io.model import Source
from tightframe_cli.io.selectors import named


def rows_in_copy(table: Table, rows: Rows, template: Source) -> Indices:
    """For each row of the template, the row of the result that belongs there."""
    for column in (named(table.columns, rows.id_name) if rows.id_name else None, table.index):
        if column is not None and rows.ids is not None:
            places = positions(as_texts(column.as_written()), rows.ids, "the result")
            if (places >= 0).all():
                return places
    if table.length != rows.count:
        raise InputError(
            f"{template.name} has {table.length:,} rows and the result {rows.count:,}; write HDF5 or CSV instead"
        )
    return np.arange(table.length)
