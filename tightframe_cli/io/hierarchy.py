"""The user's own partition tree: a table with a column for each level, or a SciPy linkage matrix."""

from dataclasses import replace

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import decode, is_text
from tightframe_cli.io.columns import open_columns
from tightframe_cli.io.matching import match_rows
from tightframe_cli.io.model import Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.selectors import some


def read_tree(source: Source, rows: Rows, options: InputOptions) -> Indices | Floats:
    """(n, levels) whole numbers that name each row's folders, or a float (n - 1, 4) linkage matrix.

    An empty cell is a folder like any other, so a branch may end early.
    """
    with open_columns(source, "tree", options, rows) as levels:
        own, cells = levels.rows, decode(codes := levels.read(slice(None)), levels.classes)
    if cells.shape == (rows.count - 1, 4) and not is_text(cells) and (own.ids is None or not own.id_name):
        if sorted(cells[:, :2].ravel()) != list(range(2 * rows.count - 2)):
            raise InputError(f"{source} has the shape of a linkage matrix, but does not join each cluster once, from 0")
        return cells
    codes = np.column_stack([np.unique(np.append(level, -1), return_inverse=True)[1][:-1] for level in codes.T])
    levels, places = match_rows(rows, replace(levels, read=lambda part: codes[:, part]))
    folders = levels.read(slice(None))[places]
    if rows.ids is not None and (absent := folders[:, 0] < 0).any():
        raise InputError(f"{source} has no row for {some(rows.ids[absent])}; a tree must hold every point")
    return folders
