"""`tightframe sample`, and the options of a test bed."""

from enum import StrEnum
from typing import Annotated

import typer

from tightframe_cli.cli.command import command


class Sample(StrEnum):
    STATIONS = "stations"
    SOIL = "soil"
    DISEASE = "disease"
    CELLS = "cells"
    CLOUDS = "clouds"
    SWISS_ROLL = "swiss-roll"
    SPHERE = "sphere"


def _noise_level(sigma: float | None) -> float | None:
    if sigma is not None and not 0 <= sigma <= 1e100:
        raise typer.BadParameter(f"must be a number from 0 to 1e100, not {sigma}")
    return sigma


Size = Annotated[
    int | None, typer.Option("-n", "--n", min=1, max=10**12, metavar="POINTS", help="Default: 500 for a test bed.")
]
Sigma = Annotated[float, typer.Option("--sigma", callback=_noise_level, help="The standard deviation of the noise.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The seed of the points and the noise.")]


@command()
def sample(
    name: Annotated[
        Sample,
        typer.Argument(
            metavar="NAME",
            help="For the guides: stations, soil, disease, cells or clouds. Test beds: swiss-roll or sphere.",
        ),
    ],
    output: Annotated[str, typer.Option("-o", "--output", metavar="DIR", help="The folder to write to.")],
    n: Size = None,
    sigma: Annotated[
        float | None, typer.Option("--sigma", callback=_noise_level, help="The noise of a test bed. Default: 1.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write made-up data to try the commands on, with the truth beside them.

    Example: tightframe sample stations -o weather
    """
    from tightframe_cli.commands.sample import write_sample

    write_sample(name, n, sigma, seed, output)
