"""The user's own partition tree: a table with a column for each level, or a SciPy linkage matrix."""

import numpy as np

from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Rows
from tightframe_cli.io.classes import classes_of, encode, is_text
from tightframe_cli.io.matching import match_rows
from tightframe_cli.io.model import Columns, Source
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.readers.formats import open_item
from tightframe_cli.io.readings import choose
from tightframe_cli.io.selectors import some
from tightframe_cli.io.sheets import Request


def read_tree(source: Source, rows: Rows, options: InputOptions) -> Indices | Floats:
    """(n, levels) whole numbers that name each row's folders, or a float (n - 1, 4) linkage matrix.

    An empty cell is a folder like any other, so a branch may end early.
    """
    with open_item(source, "tree", options) as root:
        sheet = choose(root, Request(source, "tree", options, rows, classes=True), lambda s: s.rows.count == rows.count)
        if sheet.is_bare and sheet.rows.count != rows.count == sheet.count:
            sheet = sheet.transpose()
        sheet.tell()
        cells = sheet.cells(slice(None))
    if cells.shape == (rows.count - 1, 4) and not is_text(cells) and (sheet.rows.ids is None or not sheet.rows.id_name):
        if sorted(cells[:, :2].ravel()) != list(range(2 * rows.count - 2)):
            raise InputError(f"{source} has the shape of a linkage matrix, but does not join each cluster once, from 0")
        return cells
    codes = np.column_stack([encode(level, classes_of(level)) + 1 for level in cells.T])
    levels = Columns(sheet.rows, sheet.count, lambda part: codes[:, part], classes=np.empty(0), origin=str(source))
    levels, places = match_rows(rows, levels)
    folders = levels.read(slice(None))[places]
    if rows.ids is not None and (absent := folders[:, 0] < 0).any():
        raise InputError(f"{source} has no row for {some(rows.ids[absent])}; a tree must hold every point")
    return folders
