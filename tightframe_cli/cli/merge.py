"""`tightframe merge`."""

from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.io.options import JobOptions

Parts = Annotated[list[str], typer.Argument(metavar="PART...", help="Every result written with --shard, in any order.")]
Values = Annotated[
    str | None,
    typer.Option(
        "--values",
        metavar="FILE",
        help="The VALUES or LABELS file, of which an AnnData or PLY output is a copy. Default: where the jobs read it.",
    ),
]
IgnoreTimes = Annotated[
    bool,
    typer.Option(
        "--ignore-times",
        help="Accept parts made from copies of a large values file that differ in their time of change.",
    ),
]


@command(without=("shard", "scheduler"))
def merge(parts: Parts, job: JobOptions, values: Values = None, ignore_times: IgnoreTimes = False) -> None:
    """Join the parts of a job array into the result that one job would have given.

    Example: tightframe merge part-*.h5 -o clean.h5
    """
    from tightframe_cli.commands.merge import merge_files

    merge_files(parts, job, values, ignore_times)
