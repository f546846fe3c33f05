"""All that the commands need to read users' files.

A reader turns a file into labelled tables, `selectors` finds one, `roles` tells its ids, times, coordinates and data
apart, `geometry`, `columns` and `hierarchy` read it for its purpose, and `matching` joins two of them.
"""

from tightframe_cli.io.columns import open_columns
from tightframe_cli.io.geometry import read_geometry
from tightframe_cli.io.hierarchy import read_tree
from tightframe_cli.io.matching import describe_match, match_rows

__all__ = ["describe_match", "match_rows", "open_columns", "read_geometry", "read_tree"]
