"""All that the pipeline needs to read users' files.

`readers` open each format as `items`; `selectors` find one; `readings` give it ids and names as one of `sheets`;
and `geometry`, `columns` and `hierarchy` read it for its purpose.
"""

from tightframe_cli.io.columns import Role, open_columns
from tightframe_cli.io.contents import describe
from tightframe_cli.io.geometry import read_geometry
from tightframe_cli.io.hierarchy import read_tree
from tightframe_cli.io.matching import describe_match, match_rows

__all__ = ["Role", "describe", "describe_match", "match_rows", "open_columns", "read_geometry", "read_tree"]
