"""What the commands do with files, in this process."""

from types import SimpleNamespace

import numpy as np
import pytest

from tightframe_cli.commands.inputs import open_geometry, result_header
from tightframe_cli.errors import InputError
from tightframe_cli.io.classes import decode
from tightframe_cli.io.inputs import match_rows, open_columns
from tightframe_cli.io.model import ResultBlock
from tightframe_cli.io.options import GeometryOptions, InputOptions
from tightframe_cli.io.results import output_format, write_result


def read(geometry, values=None, role="values", output=None, **options):
    """The geometry and the values joined to it. With `output`, the values plus one are written as the result."""
    reading = InputOptions(**options)
    with (
        open_geometry(output or "-", GeometryOptions(reading=reading), geometry, values or geometry) as (start, [file]),
        open_columns(file, role, reading, start.rows) as unmatched,
    ):
        columns, _ = match_rows(start.rows, unmatched)
        codes = columns.read(slice(0, columns.count))
        if output:
            header = result_header(start, columns, {"k": 7}, "frame")
            blocks = (_block(codes[:, at : at + 2], columns.classes) for at in range(0, columns.count, 2))
            write_result(output, output_format(output, None), header, blocks, file)
        fields = {name: field(slice(0, columns.count)) for name, field in columns.fields.items()}
    ids, names = (None if texts is None else list(texts) for texts in (columns.rows.ids, columns.names))
    cells = decode(codes, columns.classes)
    return SimpleNamespace(geometry=start.content, columns=columns, cells=cells, ids=ids, names=names, fields=fields)


def _block(codes, classes):
    if classes is None:
        return ResultBlock(codes + 1)
    given, estimate = codes >= 0, np.maximum(codes, 0)
    scores = 0.25 + 0.5 * np.eye(len(classes))[estimate]
    marks = {"labelled": given, "confidence": np.where(given, 1, 0.75), "suspect": codes == 1, "suggested": ~given}
    return ResultBlock(estimate, scores=scores, **marks)


def refusal(*arguments, **options):
    with pytest.raises(InputError) as caught:
        read(*arguments, **options)
    return str(caught.value)


def mse(estimate, truth):
    return np.mean((np.asarray(estimate) - truth) ** 2)
