"""`tightframe plot`, with a subcommand for each picture."""

from collections.abc import Callable

import typer

from tightframe_cli.cli.plot.atoms import atoms, eigenvectors, filters, threshold
from tightframe_cli.cli.plot.checks import bands, scales, validation
from tightframe_cli.cli.plot.outcomes import classes, map_with_error, series, values

PANELS: dict[str, dict[str, Callable[..., None]]] = {
    "Results": {"values": values, "map": map_with_error, "series": series, "classes": classes},
    "Checks": {"validation": validation, "scales": scales, "bands": bands},
    "The frame": {"filters": filters, "atoms": atoms, "eigenvectors": eigenvectors, "threshold": threshold},
}

plot = typer.Typer(
    no_args_is_help=True,
    help="Draw values, maps, series, classes and frames, as PNG, SVG or PDF.\n\n"
    "Example: tightframe plot values points.h5 values.h5 clean.h5 -o clean.png",
)
for panel, commands in PANELS.items():
    for name, function in commands.items():
        plot.command(name, rich_help_panel=panel)(function)
