"""`tightframe scales`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry, Values
from tightframe_cli.cli.report import Item, Json, print_json, print_report
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import Noise

if TYPE_CHECKING:
    from tightframe_cli.api.scales import Scales

NoiseOption = Annotated[
    Noise | None,
    typer.Option(
        "--noise",
        help="poisson judges counts after depth, and gaussian takes the values as they are. "
        "Default: auto, which is poisson for ten or more columns of counts.",
        show_default=False,
    ),
]
Exposure = Annotated[
    str | None,
    typer.Option("--exposure", metavar="FILE", help="The population or depth of each point, in place of its total."),
]


@command(without={"frame", "store_matrices", "trees", "tree"})
def scales(
    geometry: Geometry,
    options: GeometryOptions,
    values: Values = None,
    noise: NoiseOption = None,
    exposure: Exposure = None,
    json: Json = False,
) -> None:
    """Tell at what lengths each column varies beyond noise, and rank the columns by how sure that is.

    Example: tightframe scales points.h5 values.h5
    """
    from tightframe_cli.commands.scales import measure_files

    found = measure_files(geometry, values, options, noise, exposure)
    if json:
        print_json(list(_records(found)))
    else:
        print_report(_report(found))


def _records(found: "Scales") -> Iterator[dict[str, Any]]:
    figures = {name: getattr(found, name).tolist() for name in ("energy", "noise", "length", "p", "q")}
    bands = {"lengths": found.lengths.tolist(), "unit": found.unit}
    for column, name in enumerate(found.names):
        yield {"name": name} | {key: rows[column] for key, rows in figures.items()} | bands


def _report(found: "Scales") -> list[Item]:
    """The surest column comes first."""
    excess, length, p, q = found.excess, found.length.tolist(), found.p.tolist(), found.q.tolist()
    header = ["Signal", "p", "q", "Length", "Excess", *(f"{float(f'{each:.3g}'):g}" for each in found.lengths)]
    rows = [
        [
            found.names[column],
            p[column],
            q[column],
            length[column],
            *map(_percent, (sum(excess[column]), *excess[column])),
        ]
        for column in found.log_p.argsort(kind="stable")
    ]
    unit = found.unit or "the coordinates' unit"
    return [
        f"Variance beyond noise, in all and in each band. Bands and lengths are wavelengths in {unit}.",
        [header, *rows],
    ]


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0 else "0.0%"  # a constant column has no shares
