"""`tightframe info`."""

from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.report import print_report
from tightframe_cli.io.options import InputOptions

File = Annotated[str, typer.Argument(metavar="FILE", help="Any file that tightframe reads or writes.")]


@command(without={"as_", "id", "time", "keep", "transpose"})
def info(file: File, options: InputOptions) -> None:
    """Say what a file holds, with selectors ready to paste.

    A frame file also gets its frame bounds and energy per band, and trees their depth and balance.

    Example: tightframe info frame.h5
    """
    from tightframe_cli.commands.info import describe_file

    print_report(describe_file(file, options))
